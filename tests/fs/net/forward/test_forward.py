"""Forwarding, against a server that misbehaves on demand."""

import base64
import os
import shutil
import socket
import threading
from pathlib import Path
from typing import Any

from harness import (Daemon, RootTestCase, TestCase, free_port, run,
                     wait_until)
from harness.receiver import STALE, Answer, Receiver, Request

T = 1700000000


def put(fs: Daemon, *lines: str) -> None:
    (fs / ".rrdfs/update").write_text("".join(f"{line}\n" for line in lines))


def ramp(path: str, count: int, first: int = 0) -> list[str]:
    return [f"{path} {T + n}:{n}" for n in range(first, first + count)]


def tally(fs: Daemon, word: str) -> float:
    [value] = [value for name, value in fs.stats().items()
               if "forward" in name and word in name]
    return value


def await_all(fs: Daemon, count: int) -> None:
    wait_until(lambda: tally(fs, "sent") + tally(fs, "dropped") >= count,
               f"{count} samples to be sent or dropped")


class ForwardTestCase(TestCase):
    def receiver(self, certificate: Path | None = None) -> Receiver:
        receiver = Receiver(certificate)
        self.addCleanup(receiver.close)
        return receiver

    def forward(self, url: str, more: str = "", **how: Any) -> Daemon:
        return self.mount(config=f"forward: {{url: '{url}', {more}}}\n", **how)

    def await_report(self, fs: Daemon, text: str) -> None:
        wait_until(lambda: text in (fs / ".rrdfs/errors").read_text(), text)
        self.assertIn(text, fs.log())


class WhatIsSent(ForwardTestCase):
    def test_requests_and_labels_are_as_specified(self) -> None:
        remote = self.receiver()
        fs = self.forward(remote.url)
        (fs / "net").mkdir()
        (fs / "net/definition.yaml").write_text(
            "step: 10s\n"
            "sources: [{name: rx, type: counter}, {name: load}]\n"
            "archives: [{cf: average, resolution: 10s, keep: 1h}]\n"
            "labels: {env: prod, path: mine, instance: mine}\n")
        put(fs, f"net {T}.25:123456789012:0.1", f"net {T + 1}:5:U")
        await_all(fs, 4)

        self.assertEqual(remote.values("net", "rx"), [123456789012, 5])
        self.assertEqual(remote.values("net", "load"), [0.1, STALE])
        first = next(p for p in remote.taken if p.labels["source"] == "rx")
        self.assertEqual(first.milliseconds, T * 1000 + 250)
        self.assertLessEqual({("__name__", "rrdfs_count_total"),
                              ("instance", socket.gethostname()),
                              ("env", "prod")}, first.labels.items())
        self.assertEqual(list(first.labels.values()).count("mine"), 2)
        self.assertLessEqual({("Content-Encoding", "snappy"),
                              ("Content-Type", "application/x-protobuf"),
                              ("X-Prometheus-Remote-Write-Version", "0.1.0")},
                             remote.requests[0].headers.items())
        self.assertRegex(remote.requests[0].headers["User-Agent"], r"rrdfs/\d")

    def test_a_line_sends_only_the_levels_states_and_meters_that_it_names(self) -> None:
        remote = self.receiver()
        fs = self.forward(remote.url)
        (fs / "m").mkdir()
        (fs / "m/definition.yaml").write_text(
            "sources: [a, {name: b, type: state}, {name: c, type: meter}]")
        put(fs, f"m {T} a=1", f"m {T + 1} c=U", f"m {T + 2} b=2 c=3", f"m {T + 3} a=U")
        await_all(fs, 4)
        self.assertEqual([remote.values("m", name) for name in "abc"], [[1, STALE], [2], [3]])
        self.assertEqual({p.labels["source"]: p.labels["__name__"] for p in remote.taken},
                         {"a": "rrdfs_value", "b": "rrdfs_value", "c": "rrdfs_count_total"})

    def test_fields_that_come_apart_are_all_sent(self) -> None:
        remote = self.receiver()
        fs = self.forward(remote.url)
        (fs / "m").mkdir()
        (fs / "m/definition.yaml").write_text("sources: [a]")
        for lines in [f"m a=1 {T}\nm b=2 {T}\n", f"m c=3 {T}\n", f"m b=4 {T + 1}\n",
                      f"m a=5 {T + 1}\n", f"m a=5 {T + 1}\n", f"m c=6 {T + 2}\n"]:
            (fs / ".rrdfs/influx").write_text(lines)
        wait_until(lambda: 6 in remote.values("m", "c"), "the last field")
        self.assertEqual([remote.values("m", name) for name in "abc"], [[1, 5], [2, 4], [3, 6]])
        self.assertEqual(tally(fs, "dropped"), 0)

    def test_paths_never_collide_and_follow_a_rename(self) -> None:
        remote = self.receiver()
        fs = self.forward(remote.url)
        paths = ["a.b", "a_b", "a/b", "a%FFb", "a%FEb", "a%25FFb", "a%0Ab", "é"]
        put(fs, *(f"{path} {T}:1" for path in paths))
        (fs / "a.b").rename(fs / "moved")
        put(fs, f"moved {T + 1}:2")
        await_all(fs, 9)
        self.assertEqual(len({p.labels["path"] for p in remote.taken}), 9)
        self.assertEqual(remote.values("moved"), [2])

    def test_a_series_has_one_sample_in_a_millisecond(self) -> None:
        remote = self.receiver()
        fs = self.forward(remote.url)
        put(fs, f"m {T}.0001:1", f"m {T}.0002:2", f"m {T}.001:3")
        await_all(fs, 3)
        put(fs, f"m {T}.001:3", f"m {T}.0015:4", f"m {T}.002:5")
        await_all(fs, 5)
        self.assertEqual(remote.values("m"), [1, 3, 5])
        self.assertEqual(tally(fs, "dropped"), 2)
        self.await_report(fs, "in each millisecond")

    def test_it_is_off_until_configured_and_follows_a_reload(self) -> None:
        first, second = self.receiver(), self.receiver()
        fs = self.mount(config="sync: 1s\n")
        put(fs, *ramp("m", 1))
        self.assertFalse((fs.store / "forward").exists())

        first.answer = lambda _: Answer(503)
        fs.reload(f"forward: {{url: '{first.url}'}}\n")
        probes = iter(ramp("probe", 10000))

        def probe() -> bool:
            put(fs, next(probes))
            return bool(first.requests)

        wait_until(probe)
        put(fs, *ramp("m", 2, 1))
        fs.reload(f"forward: {{url: '{second.url}'}}\n")
        wait_until(lambda: second.values("m") == [1, 2])

        fs.reload(f"forward: {{url: '{first.url}', ca_file: /nowhere}}\n")
        wait_until(lambda: "/nowhere" in fs.log())
        fs.reload(f"forward: {{url: '{first.url}', ca_file: {fs / 'ca'}}}\n")
        wait_until(lambda: "is inside the mount point" in fs.log())
        put(fs, *ramp("m", 1, 3))
        wait_until(lambda: second.values("m") == [1, 2, 3])
        self.assertNotIn(first.url, (fs / ".rrdfs/config.yaml").read_text())


class Refusals(ForwardTestCase):
    def test_5xx_429_and_redirections_are_retried_ever_more_slowly(self) -> None:
        remote, elsewhere = self.receiver(), self.receiver()
        answers = [Answer(429, header=("Retry-After", "1")), Answer(500),
                   Answer(307, header=("Location", elsewhere.url)), Answer(503)]
        remote.answer = lambda _: answers.pop(0) if answers else Answer()
        fs = self.forward(remote.url)
        put(fs, *ramp("m", 3))
        await_all(fs, 3)
        self.assertEqual(remote.values("m"), [0, 1, 2])
        self.assertEqual(tally(fs, "retries"), 4)
        self.assertEqual(elsewhere.requests, [])
        times = [request.arrived for request in remote.requests]
        for n, least in enumerate([1, 0.15, 0.3, 0.6]):
            self.assertGreaterEqual(times[n + 1] - times[n], least)

    def test_other_4xx_are_dropped_counted_and_reported(self) -> None:
        remote = self.receiver()
        answers = [Answer(404, "no such \x1b[2J place")]
        remote.answer = lambda _: answers.pop() if answers else Answer()
        fs = self.forward(remote.url)
        put(fs, *ramp("m", 1))
        self.await_report(fs, "dropped 1 sample: the server answered 404: no")
        put(fs, *ramp("m", 1, 1))
        await_all(fs, 2)
        self.assertEqual((len(remote.requests), remote.values("m")), (2, [1]))
        self.assertNotIn("\x1b", fs.log())

    def test_a_refused_series_takes_no_other_with_it(self) -> None:
        def judge(request: Request) -> Answer:
            bad = any(p.labels["path"].startswith("bad") or p.value == -1
                      for p in request.points)
            return Answer(400 if bad else 204)

        remote = self.receiver()
        remote.answer = judge
        fs = self.forward(remote.url)
        good = [line for n in range(20) for line in ramp(f"good{n}", 5)]
        put(fs, f"good0 {T - 1}:-1", *good)
        await_all(fs, 101)
        put(fs, *ramp("bad1", 500), *ramp("good20", 5), *ramp("bad2", 500))
        await_all(fs, 1106)
        for n in range(21):
            self.assertEqual(remote.values(f"good{n}"), [0, 1, 2, 3, 4])
        self.assertEqual(tally(fs, "dropped"), 1001)
        bodies = [request.body for request in remote.requests]
        self.assertEqual(len(bodies), len(set(bodies)))


class Outages(ForwardTestCase):
    def test_a_hung_server_holds_up_no_write_and_no_stop(self) -> None:
        remote = self.receiver()
        release = threading.Event()
        self.addCleanup(release.set)

        def hang(_: Request) -> Answer:
            release.wait()
            return Answer(503)

        remote.answer = hang
        fs = self.forward(remote.url, "timeout: 1h")
        put(fs, *ramp("m", 1))
        wait_until(lambda: remote.requests)
        put(fs, *ramp("m", 5000, 1))
        fs.stop()
        remote.answer = lambda _: Answer()
        await_all(fs.start(), 5001)
        self.assertEqual(remote.values("m"), list(range(5001)))

    def test_a_reload_leaves_a_hung_server_and_loses_nothing(self) -> None:
        hung, sound = self.receiver(), self.receiver()
        release = threading.Event()
        self.addCleanup(release.set)

        def hang(_: Request) -> Answer:
            release.wait()
            return Answer(503)

        hung.answer = hang
        fs = self.forward(hung.url, "timeout: 1h")
        put(fs, *ramp("m", 2))
        wait_until(lambda: hung.requests)
        fs.reload(f"forward: {{url: '{sound.url}'}}\n")
        await_all(fs, 2)
        self.assertEqual(sound.values("m"), [0, 1])

    def test_a_full_queue_keeps_the_newest_and_counts_the_rest(self) -> None:
        remote = self.receiver()
        fs = self.forward(f"http://127.0.0.1:{free_port()}/", "queue: 1MiB")
        path = "x" * 200
        put(fs, *ramp(path, 10000))
        self.await_report(fs, "the oldest gave way")
        files = (fs.store / "forward").glob("0*")
        self.assertLessEqual(sum(f.stat().st_size for f in files), 1 << 20)

        fs.reload(f"forward: {{url: '{remote.url}', queue: 1MiB}}\n")
        await_all(fs, 10000)
        values = [float(value) for value in remote.values(path)]
        self.assertEqual(values, sorted(set(values)))
        self.assertEqual(values[-3000:], list(range(7000, 10000)))
        self.assertEqual(len(values) + tally(fs, "dropped"), 10000)
        wait_until(lambda: tally(fs, "queue") == 0)


class FullDisk(ForwardTestCase, RootTestCase):
    def test_writes_go_on_and_so_does_forwarding_once_there_is_room(self) -> None:
        remote = self.receiver()
        fs = self.forward(remote.url)
        fs.stop()
        queue = fs.store / "forward"
        shutil.rmtree(queue)
        queue.mkdir()
        run("mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", queue)
        self.addCleanup(run, "umount", "--lazy", queue)

        put(fs.start(), *ramp("m", 100))
        self.assertEqual((fs / "m/last").read_text(), f"{T + 99}:99\n")
        self.await_report(fs, "is its disk full?")
        await_all(fs, 100)
        self.assertEqual(tally(fs, "dropped"), 100)

        run("mount", "-o", "remount,size=1m", queue)
        lines = iter(ramp("m", 10000, 100))

        def arrives() -> bool:
            put(fs, next(lines))
            return bool(remote.taken)

        wait_until(arrives)


class Secrets(ForwardTestCase):
    def certificate(self, name: str, address: str) -> Path:
        path = self.tmp / name
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
            "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}",
            "-addext", f"subjectAltName=IP:{address}", "-keyout", path,
            "-out", path)
        return path

    def test_tls_is_verified(self) -> None:
        right = self.certificate("right", "127.0.0.1")
        misnamed = self.certificate("misnamed", "127.0.0.2")
        remote, impostor = self.receiver(right), self.receiver(misnamed)
        fs = self.forward(remote.url)
        put(fs, *ramp("m", 1))
        self.await_report(fs, "will retry: SSL certificate problem")

        fs.stop()
        fs.reload(f"forward: {{url: '{impostor.url}', ca_file: {misnamed}}}\n")
        self.await_report(fs.start(), "no alternative certificate subject name")
        self.assertEqual(remote.requests + impostor.requests, [])

        fs.reload(f"forward: {{url: '{remote.url}', ca_file: {right}}}\n")
        wait_until(lambda: remote.values("m") == [0])

    def test_secrets_are_sent_may_change_and_show_nowhere(self) -> None:
        secret = self.tmp / "secret"
        basic = base64.b64encode(b"me:hunter2").decode()
        for keys, header in (("bearer_token_file", "Bearer hunter2"),
                             ("username: me, password_file", f"Basic {basic}")):
            remote = self.receiver()
            remote.answer = lambda request: Answer(
                400, f"bad {request.headers['Authorization']}")
            secret.write_bytes(b"\xef\xbb\xbfhunter2\r\n")
            fs = self.forward(remote.url, f"{keys}: {secret}")
            put(fs, *ramp("m", 1))
            self.await_report(fs, "answered 400")
            self.assertEqual(remote.requests[0].headers["Authorization"], header)
            shown = fs.log() + "".join((fs / ".rrdfs" / name).read_text() for
                                       name in ("errors", "stats", "config.yaml"))
            self.assertNotRegex(shown, f"hunter2|{basic}")

            secret.write_text("another\n")
            put(fs, *ramp("m", 1, 1))
            await_all(fs, 2)
            self.assertNotEqual(remote.requests[1].headers["Authorization"],
                                header)

    def test_a_configuration_that_cannot_work_is_refused_at_once(self) -> None:
        url = f"http://127.0.0.1:{free_port()}/"
        (self.tmp / "two").write_text("hunter2\nX-More: 1\n")
        for keys, cause in (
                (f"url: '{url}', bearer_token_file: /nowhere", "/nowhere"),
                (f"url: '{url}', bearer_token_file: {os.devnull}", "one line"),
                (f"url: '{url}', bearer_token_file: {self.tmp}/two", "one line"),
                (f"url: '{url.replace('//', '//me:hunter2@')}'", "password_file"),
                ("url: 'http://127.0.0.1:port/'", "HOST:PORT"),
                (f"url: 'file://{self.tmp}/out'", "http")):
            fs = self.daemon(config=f"forward: {{{keys}}}\n")
            done = run(*fs.command(), check=False)
            self.assertNotEqual(done.returncode, 0)
            self.assertIn(cause, done.stderr)
            self.assertNotIn("hunter2", done.stderr)
