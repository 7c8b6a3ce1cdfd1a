"""Alerts on a real mount: their rules, their files, and whom they tell."""

import csv
import errno
import json
import os
import signal
import threading
import time
import urllib.request
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from harness import (ALICE, BOB, Daemon, RootTestCase, TestCase, free_port, port_answers,
                     run, sh, wait_until)

DISK = "match: hosts/*/disk\nabove: 90\n"


class Mounted(TestCase):
    fs: Daemon
    now = int(time.time())

    def alert(self, name: str, rule: str) -> Path:
        folder = self.fs / "alerts" / name
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "alert.yaml").write_text(f"every: 100ms\n{rule}")
        self.settle()
        return folder

    def settle(self) -> None:
        """Until a whole pass has begun and ended."""
        def count() -> float:
            return self.fs.stats()["rrdfs_alert_evaluations_total"]
        enough = count() + 3 * len(list(self.fs.mountpoint.glob("alerts/*/alert.yaml")))
        wait_until(lambda: count() >= enough, "evaluations")

    def send(self, host: str, *samples: tuple[int, object]) -> None:
        """Each is some minutes ago, and a value."""
        (self.fs / ".rrdfs/update").write_text("".join(
            f"hosts/{host}/disk {self.now - 60 * ago}:{value}\n" for ago, value in samples))

    def read(self, value: int) -> None:
        (self.fs / ".rrdfs/update").write_text(f"hosts/a/disk {time.time():.6f}:{value}\n")

    def rows(self, file: Path) -> list[list[str]]:
        return list(csv.reader(file.read_text().splitlines()))[1:]

    def story(self, file: Path) -> list[tuple[int, str, str]]:
        return [((self.now - int(at)) // 60, path.split("/")[1], state)
                for at, path, _, state, _ in self.rows(file)]

    def states(self, alert: Path) -> dict[str, str]:
        return {row[0]: row[2] for row in self.rows(alert / "state.csv")}


class Rules(Mounted):
    def setUp(self) -> None:
        super().setUp()
        self.fs = self.mount(config="view_timeout: 300ms\n")

    def test_for_counts_data_whatever_the_polling(self) -> None:
        disk = self.alert("disk", DISK + "for: 5m\n")
        self.assertIn("matches nothing", (disk / "errors").read_text())
        self.send("slow", *((ago, 95) for ago in range(40, -1, -5)))
        self.send("back", *((ago, 50) for ago in range(20, 8, -1)), (8, 95), (0, 95))
        self.send("gone", *((ago, 95) for ago in range(30, 20, -1)))
        self.send("hand", *((ago, 95) for ago in (26, 21, 16, 11, 6, 5)))
        self.send("lost", *((ago, 95) for ago in range(9, 1, -1)), (1, "U"), (0, "U"))
        self.send("dips", *((ago, 50 if ago == 3 else 95) for ago in range(7, -1, -1)))
        self.settle()
        self.assertEqual(self.story(disk / "history.csv"), [
            (40, "slow", "pending"), (35, "slow", "firing"), (30, "gone", "pending"),
            (26, "hand", "pending"), (25, "gone", "firing"), (21, "hand", "firing"),
            (9, "lost", "pending"), (8, "back", "pending"),
            (7, "dips", "pending"), (4, "lost", "firing"), (3, "dips", "resolved"),
            (2, "dips", "pending")])
        self.assertEqual((disk / "state.csv").read_text(), f"""\
path,source,state,since,value
hosts/slow/disk,value,firing,{self.now - 35 * 60},95
hosts/gone/disk,value,firing,{self.now - 25 * 60},no data since {self.now - 21 * 60}
hosts/hand/disk,value,firing,{self.now - 21 * 60},95
hosts/back/disk,value,pending,{self.now - 8 * 60},95
hosts/lost/disk,value,firing,{self.now - 4 * 60},no data since {self.now - 2 * 60}
hosts/dips/disk,value,pending,{self.now - 2 * 60},95
""")
        self.assertEqual((disk / "trial.csv").read_text(), (disk / "history.csv").read_text())
        self.assertEqual(
            self.story(disk / f"history,start={self.now - 2160},end={self.now - 1800}.csv"),
            [(35, "slow", "firing"), (30, "gone", "pending")])

    def test_a_new_rule_tells_only_of_the_present_and_a_trial_of_the_past(self) -> None:
        self.send("a", (50, 95), (49, 87), (48, 85), (1, 50), (0, 99))
        disk = self.alert("disk", DISK + "clear: 85\nlabels: {team: ops}\n")
        self.assertEqual(self.story(disk / "history.csv"), [(0, "a", "firing")])
        self.assertEqual(self.story(disk / "trial,start=-1d.csv"),
                         [(50, "a", "firing"), (48, "a", "resolved"), (0, "a", "firing")])
        quiet = self.alert("quiet", "match: hosts/*\nsilent: 10m\n")
        self.assertEqual(self.story(quiet / "trial.csv"),
                         [(38, "a", "firing"), (1, "a", "resolved")])

        (self.fs / "other").mkdir()
        for place, count in (".", 1), ("alerts", 1), ("hosts/a", 1), ("other", 0):
            self.assertEqual(
                self.rows(self.fs / place / "alerts.csv"),
                count * [["alerts/disk", "hosts/a/disk", "value", "firing", str(self.now), "99"]])
        self.assertIn('ALERTS{alert="alerts/disk",alertname="disk",path="hosts/a/disk",'
                      'source="value",team="ops",alertstate="firing"} 1\n',
                      (self.fs / "all.prom").read_text())
        self.assertIn("firing: alerts/disk: hosts/a/disk value: 99",
                      (self.fs / "hosts/index.html").read_text())
        self.assertRegex((self.fs / "hosts/alerts.js").read_text(),
                         '"alerts/disk".*"hosts/a/disk".*"value".*"firing","value":"99"')

        self.alert("disk", "match: hosts/*/disk\nabove: 99.5\n")
        self.assertEqual(self.states(disk), {})

    def test_each_type_is_judged_by_what_it_means(self) -> None:
        for name, kind in ("door", "state"), ("net", "meter"), ("latency", "event"):
            (self.fs / name).mkdir()
            (self.fs / name / "definition.yaml").write_text(
                f"step: 1s\nlabels: {{kind: {kind}}}\nsources: [{{name: x, type: {kind}}}, "
                f"{{name: y, type: {kind}}}]\narchives: [{{cf: average, resolution: 1s, keep: 2h}}]\n")
        door = self.alert("door", "label: kind:state\nsource: x\nabove: 0\nfor: 500ms\n")
        rest = self.alert("rest", "match: '[nl]*'\nbelow: 5\n")
        (self.fs / "door/update").write_text("N:1:1\n")
        (self.fs / "net/update").write_text(f"{self.now - 20}:100:100\n{self.now - 10}:120:900\n")
        (self.fs / "latency/update").write_text("N:9:3\n")
        wait_until(lambda: self.states(door) == {"door": "firing"})
        wait_until(lambda: len(self.states(rest)) == 2)
        self.assertEqual([row[1:] for row in self.rows(rest / "history.csv")],
                         [["net", "x", "firing", "2"], ["latency", "y", "firing", "3"]])
        run("rm", "-r", self.fs / "net")
        wait_until(lambda: list(self.states(rest)) == ["latency"])

    def test_for_counts_samples_that_are_not_kept(self) -> None:
        (self.fs / "hosts/a/disk").mkdir(parents=True)
        (self.fs / "hosts/a/disk/definition.yaml").write_text("mode: none\nsources: [value]\n")
        disk = self.alert("disk", DISK + "for: 5m\n")
        for ago, state in (14, "pending"), (12, "pending"), (4, "pending"), (2, "pending"), (1, "firing"):
            self.send("a", (ago, 95))
            self.settle()
            self.assertEqual(self.states(disk), {"hosts/a/disk": state})

    def test_silence_fires_but_not_for_the_daemons_own(self) -> None:
        self.read(1)
        quiet = self.alert("quiet", "match: hosts/*\nsilent: 1500ms\n")
        self.fs.stop()
        time.sleep(1.5)
        began = time.time()
        self.fs.start()
        wait_until(lambda: self.states(quiet) == {"hosts/a": "firing"})
        self.assertGreater(time.time() - began, 1.5)
        self.fs.restart()
        self.settle()
        self.assertEqual(self.states(quiet), {"hosts/a": "firing"})
        (self.fs / ".rrdfs/update").write_text("hosts/a/load N:1\n")
        wait_until(lambda: len(self.rows(quiet / "history.csv")) > 1)
        self.assertEqual([row[3] for row in self.rows(quiet / "history.csv")][:2],
                         ["firing", "resolved"])

    def test_sql_has_a_row_for_each_wrong_and_a_failure_fires(self) -> None:
        self.send("a", (0, -5))
        rule = self.alert("sql", "sql: SELECT path, min(value) FROM samples GROUP BY path\n"
                                 "for: 200ms\n")
        wait_until(lambda: self.states(rule) == {"hosts/a/disk": "firing"})
        self.assertEqual(self.rows(rule / "state.csv")[0][4], "-5")
        self.alert("sql", "sql: WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x FROM n)\n"
                          "  SELECT count(*) FROM n\n")
        self.assertEqual(self.states(rule), {"hosts/a/disk": "firing", "alerts/sql": "firing"})
        self.assertIn("view_timeout", self.rows(rule / "state.csv")[1][4])
        self.alert("sql", "sql: SELECT 1 WHERE 0\n")
        self.assertEqual(self.states(rule), {})

    def test_a_bad_rule_is_refused_with_its_line_and_the_old_one_stays(self) -> None:
        disk = self.alert("disk", DISK)
        for text, cause in (("match: a\nabov: 1\n", 'line 2: .*"above"'),
                            ("above: 1\nfor: soon\n", "line 2: for"),
                            ("match: a\n", "line 1: an alert needs one of"),
                            ("above: 1\nsilent: 1m\n", "line 1: an alert needs only one"),
                            ("above: 1\nclear: 2\n", "line 2: clear"),
                            ("above: 1\nlabels: {a-b: c}\n", "line 2: a-b"),
                            ("above: 1\nnotify: [nobody]\n", 'line 2: notify: .*"nobody"'),
                            ("for: 1m\nsql: SELECT * FROM none\n", "line 2: sql: no such table")):
            with self.assertErrno(errno.EINVAL):
                (disk / "alert.yaml").write_text(text)
            self.assertRegex((disk / "errors").read_text().splitlines()[-1], cause)
            self.assertEqual((disk / "alert.yaml").read_text(), f"every: 100ms\n{DISK}")
        self.read(1)
        for file in disk / "update", disk / "view.sql", self.fs / "hosts/a/disk/alert.yaml":
            with self.assertErrno(errno.EPERM):
                file.write_text("above: 1\n")

    def test_state_and_history_survive(self) -> None:
        disk = self.alert("disk", DISK)
        self.send("a", (3, 95), (2, 50), (1, 95))
        self.settle()
        history = (disk / "history.csv").read_text()
        self.assertEqual(len(history.splitlines()), 1 + 3)

        def kill() -> None:
            self.fs.kill()
            self.fs.start()

        def trash() -> None:
            sh("mv alerts/disk alerts/moved; rm -r alerts/moved;"
               "mv .rrdfs/trash/*/alerts/moved alerts/disk", cwd=self.fs.mountpoint)

        def restore() -> None:
            run("rrdfsctl", "backup", self.fs.mountpoint, self.tmp / "copy")
            self.fs.stop()
            run("rrdfsctl", "check", self.fs.store)
            self.fs.store = self.tmp / "copy"
            self.fs.start()

        upsets: list[Callable[[], object]] = [
            kill, self.fs.remount, self.fs.kill_server, self.fs.restart, trash, restore,
            lambda: sh("sed -i s/90/91/ alert.yaml", cwd=disk)]
        for upset in upsets:
            upset()
            self.settle()
            self.assertEqual((disk / "history.csv").read_text(), history)
            self.assertEqual(self.states(disk), {"hosts/a/disk": "firing"})

        sh(f"cp -r alerts {self.tmp}/plain; rrdfsctl import {self.tmp}/plain again",
           cwd=self.fs.mountpoint)
        self.assertEqual((self.fs / "again/disk/alert.yaml").read_text(),
                         (disk / "alert.yaml").read_text())

    def test_an_alert_that_is_restored_goes_on_from_the_backup(self) -> None:
        disk = self.alert("disk", DISK)
        self.read(95)
        self.settle()
        run("rrdfsctl", "backup", self.fs.mountpoint, self.tmp / "copy")
        self.read(50)
        self.settle()
        run("rrdfsctl", "restore", self.tmp / "copy", "alerts", self.fs.mountpoint)
        self.settle()
        self.assertEqual(self.states(disk), {})
        self.assertEqual([row[3] for row in self.rows(disk / "history.csv")],
                         ["firing", "resolved"])


class Threads(Mounted):
    def test_a_slow_rule_holds_up_no_other(self) -> None:
        self.fs = self.mount(config="view_timeout: 10m\n")
        endless = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x FROM n) SELECT max(x) FROM n"
        quick = [self.fs / f"quick{n}" for n in range(6)]
        for folder in self.fs / "slow", *quick:
            folder.mkdir()
            sql = "SELECT path FROM metrics" if folder in quick else endless
            (folder / "alert.yaml").write_text(f"every: 100ms\nsql: {sql}\n")
        self.read(95)
        wait_until(lambda: all(self.states(one) == {"hosts/a/disk": "firing"} for one in quick))
        self.assertEqual(self.states(self.fs / "slow"), {})


class Rights(RootTestCase, Mounted):
    def test_a_rule_sees_what_its_owner_does_and_a_reader_no_more_than_before(self) -> None:
        self.fs = self.mount(options="allow_other")
        self.send("open", (0, 95))
        self.send("shut", (0, 95))
        (self.fs / "hosts/shut").chmod(0o700)
        roots, hers = self.alert("roots", DISK), self.fs / "alerts/hers"
        hers.mkdir()
        hers.chmod(0o777)
        os.chown(hers, ALICE, ALICE)
        self.assertNotEqual(run("tee", hers / "alert.yaml", stdin=DISK, uid=BOB,
                                check=False).returncode, 0)
        run("tee", hers / "alert.yaml", stdin=f"{DISK}every: 100ms\n", uid=ALICE)
        self.settle()
        self.assertEqual(list(self.states(hers)), ["hosts/open/disk"])
        self.assertEqual(len(self.states(roots)), 2)
        for file in "state.csv", "history.csv", "trial.csv", "alerts.csv":
            text = run("cat", roots / file, uid=BOB).stdout
            self.assertIn("open", text)
            self.assertNotIn("shut", text)


class Hook(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), HookHandler)
        self.status = 200
        self.taken: list[dict[str, Any]] = []
        self.tokens: set[str] = set()
        self.may_answer = threading.Event()
        self.may_answer.set()
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    def close(self) -> None:
        self.may_answer.set()
        self.shutdown()
        self.server_close()

    def changes(self) -> list[tuple[str, float]]:
        """Less the repeats."""
        return list({change["key"]: (change["state"], change["value"])
                     for change in self.taken}.values())


class HookHandler(BaseHTTPRequestHandler):
    server: Hook

    def do_POST(self) -> None:
        change = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.status
        self.server.tokens.add(self.headers.get("Authorization", ""))
        if status == 200:
            self.server.taken.append(change)
        self.server.may_answer.wait()
        try:
            self.send_response(status)
            self.end_headers()
        except ConnectionError:
            pass  # the daemon was killed

    def log_message(self, *_: object) -> None:
        pass


class Receivers(Mounted):
    def test_a_webhook_gets_each_change_in_order_and_waits_for_no_other(self) -> None:
        chat, slow = Hook(), Hook()
        self.addCleanup(chat.close)
        self.addCleanup(slow.close)
        (self.tmp / "token").write_text("secret\n")
        (self.tmp / "token").chmod(0o600)
        self.fs = self.mount(config=f"""notify:
  chat: {{webhook: "http://127.0.0.1:{chat.server_port}/", bearer_token_file: {self.tmp}/token}}
  slow: {{webhook: "http://127.0.0.1:{slow.server_port}/hush"}}
""")
        self.assertNotIn("hush", (self.fs / ".rrdfs/config.yaml").read_text())
        self.alert("disk", DISK)
        for value in 99, 9, 91:
            self.read(value)
        self.settle()
        slow.may_answer.clear()
        self.alert("disk", DISK + "notify: [slow, chat]\nsummary: Full\n")
        wait_until(lambda: chat.taken and slow.taken)
        self.read(1)
        wait_until(lambda: len(chat.taken) == 2)
        self.assertEqual(self.fs.stats()['rrdfs_notify_waiting{receiver="slow"}'], 1)
        self.assertEqual(chat.tokens, {"Bearer secret"})
        self.assertEqual({name: chat.taken[0][name] for name in ("alert", "path", "was", "summary")},
                         {"alert": "alerts/disk", "path": "hosts/a/disk", "was": "resolved",
                          "summary": "Full"})

        chat.status = 401
        self.read(92)
        wait_until(lambda: "chat: will retry" in (self.fs / ".rrdfs/errors").read_text())
        self.read(2)
        self.fs.kill_server()
        self.read(93)
        self.fs.kill()
        chat.status = 200
        slow.may_answer.set()
        self.fs.start()
        expected = [("firing", 91), ("resolved", 1), ("firing", 92), ("resolved", 2), ("firing", 93)]
        wait_until(lambda: len(chat.changes()) >= 5 <= len(slow.changes()))
        wait_until(lambda: self.fs.stats()['rrdfs_notify_waiting{receiver="slow"}'] == 0)
        self.assertEqual((chat.changes(), slow.changes()), (expected, expected))
        self.assertEqual(len(chat.taken), 5)

    def test_a_receiver_hears_that_it_is_resolved_when_it_will_hear_no_more(self) -> None:
        chat = Hook()
        self.addCleanup(chat.close)
        self.fs = self.mount(
            config=f'notify: {{chat: {{webhook: "http://127.0.0.1:{chat.server_port}/"}}}}\n')
        self.read(95)
        rule = DISK + "notify: chat\n"
        steps: list[Callable[[], object]] = [
            lambda: self.alert("disk", rule),
            lambda: self.alert("disk", DISK),
            lambda: self.alert("disk", rule),
            lambda: run("rm", "-r", self.fs / "alerts/disk"),
            lambda: sh("mv .rrdfs/trash/*/alerts/disk alerts", cwd=self.fs.mountpoint),
            lambda: sh("mv alerts .rrdfs/trash", cwd=self.fs.mountpoint)]
        for step in steps:
            count = len(chat.taken)
            step()
            wait_until(lambda: len(chat.taken) > count)
        self.assertEqual([(change["alert"], change["state"]) for change in chat.taken],
                         3 * [("alerts/disk", "firing"), ("alerts/disk", "resolved")])
        self.assertEqual(len(chat.changes()), len(steps))

    def test_a_receiver_that_is_back_before_it_has_heard_the_end_is_told_anew(self) -> None:
        chat = Hook()
        self.addCleanup(chat.close)
        self.fs = self.mount(
            config=f'notify: {{chat: {{webhook: "http://127.0.0.1:{chat.server_port}/"}}}}\n')
        self.send("a", (0, 95))
        self.send("b", (0, 96))
        self.alert("disk", DISK + "notify: chat\n")
        wait_until(lambda: len(chat.taken) == 2
                   and self.fs.stats()['rrdfs_notify_waiting{receiver="chat"}'] == 0)
        chat.may_answer.clear()
        self.alert("disk", DISK)
        wait_until(lambda: len(chat.taken) == 3)
        chat.status = 503
        chat.may_answer.set()
        wait_until(lambda: "chat: will retry" in (self.fs / ".rrdfs/errors").read_text())
        self.alert("disk", DISK + "notify: chat\n")
        chat.status = 200
        wait_until(lambda: len(chat.taken) >= 5)
        self.assertEqual(chat.changes(), [("firing", 95), ("firing", 96), ("resolved", None),
                                          ("firing", 95), ("firing", 96)])

    def test_alertmanager_has_it_firing_until_it_resolves(self) -> None:
        port = free_port()
        (self.tmp / "manager.yml").write_text(
            "global: {resolve_timeout: 1s}\nroute: {receiver: none}\nreceivers: [{name: none}]\n")
        manager = self.serve(
            "prometheus-alertmanager", f"--config.file={self.tmp}/manager.yml",
            f"--storage.path={self.tmp}/manager", f"--web.listen-address=127.0.0.1:{port}",
            "--cluster.listen-address=", ready=lambda: port_answers(port))

        def firing() -> list[dict[str, str]]:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(f"http://127.0.0.1:{port}/api/v2/alerts") as answer:
                return [alert["labels"] for alert in json.load(answer)]

        self.fs = self.mount(config=f'notify: {{oncall: {{alertmanager: "http://127.0.0.1:{port}"}}}}\n')
        disk = self.alert("disk", DISK + "labels: {severity: page}\nnotify: oncall\n")
        self.read(95)
        expected = [{"alertname": "disk", "alert": "alerts/disk", "path": "hosts/a/disk",
                     "source": "value", "severity": "page"}]
        self.assertEqual(wait_until(firing), expected)
        self.fs.kill()
        time.sleep(1.5)
        self.assertEqual(firing(), expected)
        self.fs.start()
        manager.signal(signal.SIGKILL)
        manager.stop()
        manager.start()
        self.assertEqual(wait_until(firing), expected)
        self.read(50)
        wait_until(lambda: not firing())
        self.read(95)
        wait_until(firing)
        run("rm", "-r", disk)
        wait_until(lambda: not firing())

    def test_watch_hears_of_an_alert_that_goes_and_comes(self) -> None:
        self.fs = self.mount()
        self.alert("disk", DISK)
        self.read(91)
        log = self.tmp / "told"
        watcher = self.serve(
            "rrdfsctl", "watch", self.fs / "alerts", "sh", "-c", f'echo "$RRDFS_WAS $1 $2" >> {log}', "sh",
            ready=lambda: list(self.tmp.glob("rrdfs/*.open")), env={"XDG_STATE_HOME": str(self.tmp)})
        expected = ["resolved firing alerts/disk"]
        for step, news, unwatched in [
                ("rm -r alerts/disk", ["firing resolved alerts/disk"], False),
                ("mv .rrdfs/trash/*/alerts/disk alerts", ["resolved firing alerts/disk"], False),
                ("mv alerts/disk alerts/b", ["firing resolved alerts/disk", "resolved firing alerts/b"], True),
                ("rm -r alerts/b", ["firing resolved alerts/b"], True)]:
            if unwatched:
                watcher.stop()
            saved, = self.tmp.glob("rrdfs/*.open")
            before = saved.read_text()
            sh(step, cwd=self.fs.mountpoint)
            if unwatched:
                watcher.start()
            wait_until(lambda: saved.read_text() != before, step)
            expected += news
            self.assertEqual(log.read_text().splitlines(), expected)

    def test_watch_goes_on_where_it_left_off(self) -> None:
        self.fs = self.mount()
        self.alert("disk", DISK)
        log = self.tmp / "told"
        log.touch()

        def told() -> list[str]:
            return list(dict(line.split(" ", 1) for line in log.read_text().splitlines()).values())

        self.read(91)
        self.settle()
        watcher = self.serve(
            "rrdfsctl", "watch", self.fs / "alerts", "sh", "-c",
            f'test ! -e {self.tmp}/fail && echo "$RRDFS_KEY $*" >> {log}', "sh",
            ready=lambda: list(self.tmp.glob("rrdfs/watch-" + 16 * "?")),
            env={"XDG_STATE_HOME": str(self.tmp)})
        watcher.signal(signal.SIGKILL)
        watcher.stop()
        self.read(1)
        self.read(92)
        (self.tmp / "fail").touch()
        watcher.start()
        wait_until(lambda: "sh has failed" in watcher.log())
        self.fs.kill()
        (self.tmp / "fail").unlink()
        self.fs.start()
        self.read(2)
        wait_until(lambda: len(told()) >= 4)
        self.assertEqual(told(), [f"{state} alerts/disk hosts/a/disk value {value}" for state, value
                                  in (("firing", 91), ("resolved", 1), ("firing", 92), ("resolved", 2))])
        self.assertIn("no directory of an rrdfs mount",
                      run("rrdfsctl", "watch", self.tmp, "true", check=False,
                          env={"XDG_STATE_HOME": str(self.tmp)}).stderr)
