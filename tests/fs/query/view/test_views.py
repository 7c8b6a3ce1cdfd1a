"""Views: their tables and files, their rights and their limits."""

import csv
import errno
import json
import os
import select
import signal
import subprocess
from pathlib import Path

from harness import (ALICE, BOB, FULL, Daemon, MountTestCase, RootTestCase, bash, run,
                     sh, wait_until)
from harness.commands import identity
from harness.fleet import FleetTestCase
from harness.small import START, make_metric, trash_batches
from harness.stores import file_of
from harness.tables import cells_of, rows_of
from harness.tables import make_metric as define
from fs.net.http.test_http import HttpTestCase

RANGE = f"start={START},end={START + 30},step=10"
TOTAL = "SELECT time, sum(value) AS total FROM data GROUP BY time\n"
ENDLESS = ("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
           "SELECT max(i) FROM n")


def make_view(path: Path, sql: str) -> Path:
    path.mkdir(exist_ok=True)
    (path / "view.sql").write_text(sql)
    return path


def last_error(directory: Path) -> str:
    return (directory / "errors").read_text().splitlines()[-1]


class AgainstXport(FleetTestCase):
    def test_sums_averages_and_extremes(self) -> None:
        for seed in range(100 if FULL else 3):
            fleet = self.make_fleet(seed)
            for how, function in (("sum", "sum"), ("average", "avg"),
                                  ("min", "min"), ("max", "max")):
                window = fleet.some_window()
                shift = fleet.dice.choice([1, 7]) * window.step
                view = make_view(self.mnt / "view", f"""
                    SELECT time, {function}(value * 8) FROM data('shift={shift}')
                    WHERE path GLOB 'fleet{seed}/*/net' AND source = 'rx'
                    GROUP BY time""")
                self.assertRows(rows_of(view / f"data,{window}.csv"),
                                self.xport(fleet, window, how, shift, 8),
                                f"seed {seed}: {how}, {window}")


class Tables(MountTestCase):
    def setUp(self) -> None:
        super().setUp()
        for path, base in ("a/x", 0), ("a/y", 100), ("a-b", 200):
            define(self.mnt / path,
                   f"step: 10s\nstart: {START}\nunit: B\nlabels: {{at: {path}}}\n"
                   "sources: [{name: rx, type: gauge}, {name: tx, type: gauge}]",
                   [f"{START + 10}:{base + 1}:U", f"{START + 20}:{base + 2}:7",
                    f"{START + 30}.5:{base + 3}:7"])

    def ask(self, sql: str, options: str = RANGE) -> list[list[str]]:
        return list(csv.reader(
            run("rrdfsctl", "sql", self.mnt, sql, options).stdout.splitlines()))[1:]

    def refusal(self, sql: str, options: str = RANGE) -> str:
        done = run("rrdfsctl", "sql", self.mnt, sql, options, check=False)
        self.assertEqual((done.returncode, done.stdout), (1, ""), sql)
        return done.stderr

    def test_each_table(self) -> None:
        self.assertEqual(
            self.ask(f"SELECT * FROM data WHERE path = 'a/y' AND time = {START + 10}"),
            [[str(START + 10), "a/y", "rx", "101"], [str(START + 10), "a/y", "tx", ""]])
        self.assertEqual(
            self.ask(f"SELECT * FROM samples('start={START + 10},end={START + 40}')"
                     "WHERE path = 'a/x' AND source = 'rx'"),
            [[str(START + 20), "a/x", "rx", "2"], [f"{START + 30}.5", "a/x", "rx", "3"]])
        self.assertEqual(
            self.ask("SELECT * FROM summary WHERE path = 'a/x' AND source = 'rx'"),
            [f"a/x,rx,1,3,2,3,60,0,,,,B,10,10,{START + 10},{START + 30}".split(",")])
        self.assertEqual(self.ask("SELECT * FROM metrics WHERE path = 'a-b'"),
                         [["a-b", "10", "B", f"{START + 30}.5", '{"at":"a-b"}']])
        self.assertEqual(
            self.ask("SELECT key, value FROM metrics('match=y'), json_each(labels)"),
            [["at", "a/y"]])

    def test_what_the_tables_do_for_sqlite_changes_no_answer(self) -> None:
        """SQLite does all the work itself on a copy of a table."""
        for table in "data", "samples":
            for query in (
                    "* FROM {0} WHERE path GLOB 'a/*' OR path GLOB '*x' ORDER BY 1, 2, 3",
                    "* FROM {0} WHERE path GLOB 'a-*' ORDER BY 1, 2, 3",
                    "* FROM {0} WHERE path GLOB 'a*' AND path >= 'a/x' AND source < 'tx' "
                    "ORDER BY 1, 2",
                    "* FROM {0} WHERE path = 'a-b' OR source = 'tx' ORDER BY 1, 2, 3",
                    "* FROM {0} WHERE path IN ('a/y', 'a', 'a//x', 'a-b') "
                    "AND source LIKE 'R_' ORDER BY time, path",
                    "* FROM {0} WHERE source = 'rx' ORDER BY path, time",
                    "* FROM {0} WHERE source = 'rx' ORDER BY time DESC, path",
                    "* FROM {0} WHERE path = 'A/X' COLLATE NOCASE ORDER BY 1, 3",
                    f"* FROM {{0}} WHERE time IN ('{START + 20}', {START + 11}, NULL) "
                    "ORDER BY 2, 3",
                    "DISTINCT time FROM {0} ORDER BY 1",
                    "path, sum(value) FROM {0} GROUP BY path",
                    "time, count(value) FROM {0} GROUP BY time",
                    "* FROM {0} a JOIN {0} b USING (time, path) ORDER BY 1, 2, 3, 5",
                    "a.path, b.path, b.value FROM {0} a LEFT JOIN {0} b ON b.time = "
                    "a.time - 10 AND b.source = a.source ORDER BY 1, 2, 3",
                    "path, (SELECT max(value) FROM {0} WHERE path = a.path) "
                    "FROM {0} a ORDER BY 1"):
                source = f"{table}('shift=10')"
                answer = self.ask("SELECT " + query.format(source))
                self.assertTrue(answer, query)
                self.assertEqual(answer, self.ask(
                    f"WITH copy AS MATERIALIZED (SELECT * FROM {source} LIMIT 999) "
                    "SELECT " + query.format("copy")), f"{table}: {query}")

    def test_rows_too_many_to_hold_come_in_batches(self) -> None:
        """With a thousand sources, the first batch has 8,381 rows."""
        define(self.mnt / "wide", f"--start {START} --step 10 RRA:AVERAGE:0.5:1:9 "
               + " ".join(f"DS:s{n}:GAUGE:60:U:U" for n in range(1000)),
               [f"{START + 10 * n} s7={n}" for n in range(1, 7)])
        for order in "time", "path":
            self.assertEqual(self.ask(
                "SELECT count(*), group_concat((time - :end) || ':' || value, ' ') FROM "
                "(SELECT * FROM data WHERE path = 'wide' AND source = 's7' "
                f"ORDER BY {order} LIMIT 99999)",
                f"start={START + 30 - 83810},end={START + 60},step=10"),
                [["8384", "'-50:1.0 -40:2.0 -30:3.0 -20:4.0 -10:5.0 0:6.0"]])

    def test_a_damaged_metric_fails_a_total(self) -> None:
        self.fs.remount_folded()
        file_of(self.fs.store, "a/y").unlink()
        self.assertIn("a/y: ", self.refusal(TOTAL))
        for option in "combine=sum", "top=1":
            with self.assertErrno(errno.EIO):
                (self.mnt / f"all,{option}.csv").read_text()

    def test_events_show_at_once(self) -> None:
        (self.mnt / "api").mkdir()
        (self.mnt / "api/event").write_text("N 5\nN 5\nN 8\n")
        self.assertEqual(
            self.ask("SELECT sum(value) FROM data('cf=count') WHERE path = 'api'", ""),
            [["3"]])
        self.assertEqual(
            self.ask("SELECT count, total, round(p50) FROM summary WHERE path = 'api'", ""),
            [["3", "18", "5"]])
        for tables, total in ("data('cf=count') a", 3), (
                "data('cf=count') a JOIN data USING (time, path)", None), ("data a", None):
            view = make_view(self.mnt / "view",
                             f"SELECT time, a.value FROM {tables} WHERE path = 'api'")
            self.assertEqual(json.loads((view / "summary.json").read_text())
                             ["sources"]["value"]["total"], total)

    def test_events_show_in_the_first_second_of_their_row(self) -> None:
        api = define(self.mnt / "api", "step: 1s\nsources: [{name: value, type: event}]\n"
                                       "archives: [{rows: 999}]", [])
        view = make_view(self.mnt / "view", """
            SELECT sum(value), (SELECT count FROM summary WHERE path = 'api')
            FROM data('cf=count') WHERE path = 'api'""")
        for n in 1, 2, 3:
            (api / "event").write_text("N 5\n")
            for end in "", ",end=now":
                self.assertEqual((view / f"data,start=-5m,step=1{end}.csv").read_text().split()[-1],
                                 f"{n},{n}")
            self.assertEqual(json.loads((api / "summary,start=-5m,end=now.json").read_text())
                             ["sources"]["value"]["count"], n)

    def test_no_start_is_advised_that_has_yet_to_come(self) -> None:
        api = define(self.mnt / "api", "sources: [{name: value, type: event}]",
                     [f"{START}:1"])
        name = f"data,zone=Asia%2FKolkata,end={START},step={{}}.csv"
        with self.assertErrno(errno.EINVAL):
            rows_of(api / name.format("year"))
        self.assertRegex(last_error(api), "use step=1d .* follow UTC$")
        self.assertTrue(rows_of(api / name.format("1d")))

    def test_the_start_that_a_refusal_advises_works(self) -> None:
        for options in "step=day,zone=Asia%2FTokyo", "step=1h,shift=1d":
            metric = define(self.mnt / options, f"--start {START} --step 3600 "
                            "DS:a:GAUGE:9999:U:U RRA:AVERAGE:0.5:1:99 "
                            "RRA:AVERAGE:0.5:24:99", [])
            name = f"data,{options},end={START},start={{}}.csv"
            with self.assertErrno(errno.EINVAL):
                rows_of(metric / name.format(START - 999999))
            advised = last_error(metric).split("or start=")[1].split()[0]
            self.assertTrue(rows_of(metric / name.format(advised)))

    def test_functions(self) -> None:
        self.assertEqual(
            self.ask("SELECT part('a/b', 2), part('a/b', 3), label('a/x', 'at'), "
                     "label('a/x', 'no'), label('no', 'at'), percentile(value, 50), "
                     "percentile(value, 0), regr_slope(value, time), "
                     "regr_intercept(value, time - :start) FROM data "
                     "WHERE path = 'a/y' AND source = 'rx'"),
            [["b", "", "a/x", "", "", "102", "101", "0.1", "100"]])
        self.assertIn("from 0 to 100", self.refusal("SELECT percentile(1, 101)"))
        self.assertIn("only numbers", self.refusal("SELECT percentile('x', 5)"))

    def test_a_plain_total_is_what_sqlite_would_make_of_the_rows(self) -> None:
        for function in "sum", "avg":
            for where in ("", "WHERE path GLOB 'a/*'", "WHERE source = 'tx'",
                          "where path like 'A%' and source glob 'r*'", "WHERE path = 'no'"):
                sql = (f"SELECT time, {function}(value) * 8 AS x FROM data('shift=10s') "
                       f"{where} GROUP BY time")
                self.assertEqual(self.ask(sql), self.ask(sql.replace("value", "+value")))

    def test_levels_states_and_meters(self) -> None:
        define(self.mnt / "own", "sources: [{name: l, type: level}, {name: m, type: meter},"
               " {name: s, type: state}]",
               [f"{START} l=10 m=100 s=1", f"{START + 15} s=3", f"{START + 20} l=30 m=160"])
        mine = "WHERE path = 'own' AND source"
        self.assertEqual(self.ask(f"SELECT value FROM data {mine} = 's'"),
                         [["1"], ["2"], ["3"]])
        self.assertEqual(self.ask("SELECT source FROM samples WHERE path = 'own'"),
                         [["s"], ["l"], ["m"]])
        for sql, total in ((f"sum(value) FROM data('cf=sum') {mine} = 'm'", "60"),
                           (f"total FROM summary {mine} = 'm'", "60"),
                           (f"sum(value) FROM data('cf=sum,type=meter') {mine} = 'l'", "20")):
            self.assertEqual(self.ask("SELECT " + sql), [[total]], sql)

    def test_the_step_follows_the_range(self) -> None:
        for options, expected in (("", (86400, 300)), ("start=-16h", (57600, 60)),
                                  ("start=-7d", (604800, 3600)),
                                  ("start=-50d", (4320000, 86400)),
                                  ("start=-1h,step=7", (3600, 7))):
            self.assertEqual(self.ask("SELECT :end - :start, :step", options),
                             [list(map(str, expected))])

    def test_only_a_metric_that_is_named_can_be_too_coarse(self) -> None:
        define(self.mnt / "slow", f"--start {START} --step 3600 "
               "DS:rx:GAUGE:9999:U:U RRA:AVERAGE:0.5:1:9", [])
        self.assertRegex(self.refusal(TOTAL), "slow: .*use step=1h or more")
        for condition in "path GLOB 'a*'", "path LIKE 'a%'", "source = 'tx'":
            self.assertEqual(self.ask(
                f"SELECT count(DISTINCT path) FROM data WHERE {condition}"), [["3"]])

    def test_nothing_but_a_select_is_run(self) -> None:
        target = self.tmp / "made"
        for sql in (f"ATTACH '{target}' AS x", f"VACUUM INTO '{target}'",
                    "PRAGMA database_list", "SELECT * FROM pragma_database_list",
                    "CREATE TABLE t(x)", "CREATE TEMP TABLE t(x)", "BEGIN",
                    "DELETE FROM data", "UPDATE sqlite_master SET name = 1",
                    "SELECT load_extension('x')", "SELECT fts3_tokenizer('simple')",
                    "SELECT * FROM dbstat", "EXPLAIN SELECT 1", "SELECT 1; SELECT 2",
                    "-- nothing\n"):
            self.assertRegex(self.refusal(sql), "one SELECT|not be modified|no such",
                             sql)
        self.assertFalse(target.exists())
        self.assertIn("no such column: vlaue",
                      self.refusal('SELECT sum("vlaue") FROM data'))
        self.assertIn(":start, :end and :step", self.refusal("SELECT :stop"))
        self.assertIn("'strat' is not an option", self.refusal("SELECT 1", "strat=-1d"))


class Files(MountTestCase):
    def setUp(self) -> None:
        super().setUp()
        make_metric(self.mnt / "a")
        make_metric(self.mnt / "b")
        self.view = make_view(self.mnt / "view", TOTAL)

    def totals(self, view: Path) -> list[float | None]:
        return [cells[0] for _, cells in rows_of(view / f"data,{RANGE}.csv")]

    def test_the_answer_in_each_form(self) -> None:
        self.assertEqual(self.totals(self.view), [2, 4, 6])
        self.assertEqual(
            json.loads((self.view / f"data,{RANGE},time=iso,scale=2.json").read_text()),
            {"step": 10, "columns": ["time", "total"], "rows": [
                ["2023-11-14T22:13:30Z", 4], ["2023-11-14T22:13:40Z", 8],
                ["2023-11-14T22:13:50Z", 12]]})
        figures = json.loads((self.view / f"summary,{RANGE}.json").read_text())
        self.assertEqual(figures["sources"], {"total": {
            "min": 2, "max": 6, "average": 4, "p95": 6, "total": 120, "unknown": 0,
            "min_time": 1700000010, "max_time": 1700000030}})
        self.assertEqual((self.view / f"value,{RANGE}").read_text(), "6\n")
        self.assertEqual((self.view / "value").read_text(), "U\n")
        self.assertRegex((self.view / f"graph,{RANGE}.txt").read_text(), "total +last 6")

    def test_text_makes_a_line_for_each_of_its_values(self) -> None:
        make_view(self.view, "SELECT time, path, value, -value AS minus FROM data")
        figures = json.loads((self.view / f"summary,{RANGE}.json").read_text())
        self.assertEqual({name: f["max"] for name, f in figures["sources"].items()},
                         {"a:value": 3, "a:minus": -1, "b:value": 3, "b:minus": -1})
        for sql, cause in (("SELECT time, value FROM data", "GROUP BY time"),
                           ("SELECT path FROM metrics", "first column is `time`"),
                           ("SELECT 'x' AS time, 1", "number of seconds")):
            make_view(self.view, sql)
            with self.assertErrno(errno.EINVAL):
                (self.view / f"graph,{RANGE}.svg").read_text()
            self.assertIn(cause, last_error(self.view))

    def test_text_stays_text(self) -> None:
        make_view(self.view, """SELECT '=1+1' AS "@a", 'x,"' || char(10, 27), -1""")
        self.assertEqual(cells_of(self.view / "data.csv")[1], ["'=1+1", 'x,"\n\\x1b', "-1"])
        self.assertEqual(json.loads((self.view / "data.json").read_text())["rows"],
                         [["=1+1", 'x,"\n\x1b', -1]])
        with open(self.view / "follow") as lines:
            self.assertEqual(lines.readline(), '+ \'=1+1,"x,""\\x0a\\x1b",-1\n')

    def test_the_answer_follows_the_metrics(self) -> None:
        self.assertEqual(self.totals(self.view), [2, 4, 6])
        make_metric(self.mnt / "new/c", samples=2)
        self.assertEqual(self.totals(self.view), [3, 6, 6])
        (self.mnt / "new/c/update").write_text(f"{START + 30}:10\n")
        self.assertEqual(self.totals(self.view), [3, 6, 16])
        run("rm", "-r", self.mnt / "a")
        self.assertEqual(self.totals(self.view), [2, 4, 13])
        make_view(self.view, TOTAL.replace("sum", "count"))
        self.assertEqual(self.totals(self.view), [2, 2, 2])

    def test_a_mistake_changes_nothing(self) -> None:
        for sql, cause in (("SELECT FROM data", 'near "FROM": syntax error'),
                           ("SELECT vlaue FROM data\n", "no such column: vlaue"),
                           ("SELECT 1 FROM view\n", "no such table: view"),
                           ("SELECT 1 FROM data('shfit=1w')", "'shfit' is not an option"),
                           ("SELECT 1\0", "NUL")):
            with self.assertErrno(errno.EINVAL):
                make_view(self.view, sql)
            self.assertIn(cause, last_error(self.view))
            self.assertEqual((self.view / "view.sql").read_text(), TOTAL)
        bash("! echo 'SELEKT 1' > view.sql", cwd=self.view)

    def test_sql_as_editors_and_shells_write_it(self) -> None:
        sql = "-- für alle\nSELECT time,\nmax(value)\nFROM data\nGROUP BY time;\n"
        for n, saved in enumerate((sql.replace("\n", "\r\n").encode("utf-8-sig"),
                                   sql.encode("utf-16"))):
            (self.mnt / f"v{n}").mkdir()
            (self.mnt / f"v{n}/view.sql").write_bytes(saved)
            self.assertEqual((self.mnt / f"v{n}/view.sql").read_text(), sql)
        with open(self.view / "view.sql", "w", buffering=1) as file:
            for line in sql.splitlines(keepends=True):
                file.write(line)
        self.assertEqual(self.totals(self.view), [1, 2, 3])
        sh("sed -i s/max/count/ view.sql", cwd=self.view)
        self.assertEqual(self.totals(self.view), [2, 2, 2])

    def test_no_break_spaces_are_spaces_outside_of_quotes(self) -> None:
        make_view(self.view, "/* it's */ SELECT~count(*) AS \"a~b\", -- isn't\n~~'c''~d'~e\n"
                             "FROM~metrics".replace("~", "\xa0"))
        self.assertEqual(cells_of(self.view / "data.csv"), [["a\xa0b", "e"], ["2", "c'\xa0d"]])

    def test_a_view_is_no_metric_and_a_metric_no_view(self) -> None:
        for name in "view/update", "view/definition.yaml", "view/dump.xml", "a/view.sql":
            with self.assertErrno(errno.EPERM):
                (self.mnt / name).write_text("SELECT 1\n")
        with self.assertErrno(errno.EPERM):
            (self.mnt / ".rrdfs/update").write_text("view 1\n")
        self.assertEqual(sorted(os.listdir(self.view)), ["errors", "view.sql"])
        self.assertFalse((self.mnt / "view.rrd").exists())
        self.assertEqual([line[0] for line in cells_of(self.mnt / "index.csv")],
                         ["path", "a", "b"])

    def test_it_is_kept_as_a_metric_is(self) -> None:
        with self.assertErrno(errno.ENOTEMPTY):
            self.view.rmdir()
        sh("chmod 750 view; mv view moved; rm -r moved", cwd=self.mnt)
        [batch] = trash_batches(self.mnt)
        (batch / "moved").rename(self.view)
        self.fs.kill()
        self.fs.start()
        self.assertEqual(self.totals(self.view), [2, 4, 6])

        run("rrdfsctl", "backup", self.mnt, self.tmp / "backup")
        run("rrdfsctl", "check", self.tmp / "backup")
        sh(f"mkdir copy; tar -C {self.mnt} -c a b view | tar -C copy -xp", cwd=self.tmp)
        imported = self.mount().mountpoint
        for said in "3 imported, 0 already", "0 imported, 3 already":
            self.assertIn(said, run("rrdfsctl", "import", "--verify", self.tmp / "copy",
                                    imported).stdout)
        for mount in self.mount(store=self.tmp / "backup").mountpoint, imported:
            self.assertEqual(self.totals(mount / "view"), [2, 4, 6])
            self.assertEqual((mount / "view").stat().st_mode & 0o777, 0o750)

    def test_follow_tells_what_comes_and_goes(self) -> None:
        make_view(self.view, "SELECT path, step FROM metrics")
        with open(self.view / "follow,every=1s") as lines:
            self.assertEqual([lines.readline(), lines.readline()],
                             ["+ a,10\n", "+ b,10\n"])
            make_view(self.view, "SELECT json(path) FROM metrics")
            self.assertEqual(lines.readline(), "# malformed JSON\n")
            (self.mnt / "a").rename(self.mnt / "c")
            make_view(self.view, "SELECT path, 1 FROM metrics")
            self.assertEqual([lines.readline(), lines.readline()],
                             ["- a,10\n", "+ c,1\n"])
            run("rm", "-r", self.view)
            self.assertEqual(lines.read(), "")

    def test_a_restart_does_not_take_its_follow_for_a_metrics(self) -> None:
        make_view(self.view, "SELECT path FROM metrics")
        with open(self.view / "follow", "rb", buffering=0) as lines:
            self.assertEqual(lines.read(4), b"+ a\n")
            self.fs.restart()
            self.assertEqual(lines.read(99), b"+ b\n")

    def test_follow_goes_on_through_a_restart(self) -> None:
        make_view(self.view, "SELECT path FROM metrics")
        with open(self.view / "follow,every=1s", "rb", buffering=0) as lines:
            self.assertEqual(lines.read(4), b"+ a\n")
            run("rrdfsctl", "restart", self.mnt)
            (self.mnt / "a").rename(self.mnt / "c")
            self.assertEqual([lines.readline() for _ in range(3)],
                             [b"+ b\n", b"- a\n", b"+ c\n"])
            (self.mnt / "b").rename(self.mnt / "d")
            self.assertEqual(select.select([lines], [], [], 60)[0], [lines])
            self.assertEqual(lines.read(99), b"- b\n+ d\n")
            os.kill(server_of(self.fs), signal.SIGKILL)
            self.assertEqual([lines.readline() for _ in range(3)], [
                b"# the server died; all rows are told anew\n", b"+ c\n", b"+ d\n"])


class Listeners(HttpTestCase):
    def test_a_view_sees_nothing_outside_the_listeners_directory(self) -> None:
        self.serve_http(under="site")
        define(self.mnt / "outside", "sources: [name: x]\nlabels: {a: b}", [])
        view = make_view(self.mnt / "site/view",
                         "SELECT path, label('outside', 'a') AS a FROM metrics")
        self.assertEqual((view / "data.csv").read_text(),
                         "path,a\noutside,b\nsite/web/load,b\n")
        self.assertEqual(self.ask("/view/data.csv").text, "path,a\nsite/web/load,\n")

        (view / "view.sql").write_text("SELECT json_extract('{}', min(path)) FROM metrics\n")
        with self.assertRaises(OSError):
            (view / "data.csv").read_text()
        self.assertIn("outside", (view / "errors").read_text())
        self.assertEqual(self.ask("/view/errors").text, "")


def server_of(fs: Daemon) -> int:
    return int(fs.stats()["rrdfs_server_pid"])


def is_running_sql(pid: int) -> bool:
    for thread in Path(f"/proc/{pid}/task").iterdir():
        try:
            if "view) R" in (thread / "stat").read_text():
                return True
        except OSError:
            pass
    return False


class Limits(MountTestCase):
    config = "view_timeout: 300ms\n"

    def test_an_endless_query_ends(self) -> None:
        view = make_view(self.mnt / "view", ENDLESS)
        with self.assertErrno(errno.ETIMEDOUT):
            (view / "data.csv").read_text()
        self.assertIn("ran past view_timeout, 300ms", last_error(view))

    def test_a_huge_query_ends(self) -> None:
        self.fs.reload("view_timeout: 1h\n")
        wait_until(lambda: "1h" in (self.mnt / ".rrdfs/config.yaml").read_text()
                   .partition("view_timeout")[2][:5])
        rows = ENDLESS.replace("max(i)", "zeroblob(60000), i")
        for sql, code, cause in (
                (rows + " ORDER BY i DESC", errno.EFBIG, "more than 256 MiB"),
                (ENDLESS.replace("max(i)", "(SELECT hex(zeroblob(30000)))"), errno.EFBIG,
                 "more than 256 MiB"),
                ("SELECT zeroblob(1e9)", errno.EINVAL, "too big")):
            view = make_view(self.mnt / "view", sql)
            with self.assertErrno(code):
                (view / "data.csv").read_text()
            self.assertIn(cause, last_error(view))


class Users(RootTestCase):
    def setUp(self) -> None:
        super().setUp()
        self.fs = self.mount(options="allow_other", config="view_timeout: 1h\n")
        self.mnt = self.fs.mountpoint
        self.mnt.chmod(0o1777)
        make_metric(self.mnt / "open")
        secret = make_metric(self.mnt / "alice/secret")
        with open(secret / "definition.yaml", "a") as file:
            file.write("labels: {word: hush}\n")
        os.chown(self.mnt / "alice", ALICE, ALICE)
        (self.mnt / "alice").chmod(0o700)

    def do(self, uid: int, script: str) -> str:
        return bash(script, uid=uid, cwd=self.mnt).stdout

    def test_a_reader_gets_only_what_they_could_read(self) -> None:
        for sql in ("SELECT time, path, value FROM data",
                    "SELECT path FROM data WHERE path = 'alice/secret'",
                    "SELECT path FROM samples WHERE path GLOB 'alice/secret/../*' OR "
                    "path GLOB 'alice/*'",
                    "SELECT path FROM summary", "SELECT path FROM metrics",
                    "SELECT replace(label('alice/secret', 'word'), 'hush', 'secret')"):
            make_view(self.mnt / "view", sql)
            name = f"view/data,{RANGE}.csv"
            for uid in ALICE, BOB, ALICE, BOB:
                size, text = self.do(uid, f"stat -c %s {name}; cat {name}").split("\n", 1)
                rows = text.partition("\n")[2]
                self.assertEqual("secret" in rows, uid == ALICE, sql)
                self.assertEqual(int(size), len(text))
            self.assertEqual(run("rrdfsctl", "sql", self.mnt, sql, RANGE, uid=BOB).stdout,
                             text)

    def test_a_right_that_is_taken_away_is_gone_at_once(self) -> None:
        make_view(self.mnt / "view", "SELECT path FROM metrics")
        self.assertEqual(self.do(BOB, "cat view/data.csv"), "path\nopen\n")
        (self.mnt / "open").chmod(0o700)
        self.assertEqual(self.do(BOB, "cat view/data.csv"), "path\n")
        (self.mnt / "view").chmod(0o700)
        self.do(BOB, "! cat view/data.csv; ! cat view/follow")

    def test_the_error_of_a_run_shows_only_to_its_reader(self) -> None:
        make_view(self.mnt / "view", "SELECT json_extract('{}', path) FROM metrics")
        self.do(ALICE, "! cat view/data.csv && ! cat view/value && "
                       "! rrdfsctl sql . \"$(cat view/view.sql)\"")
        for name in "view/errors", ".rrdfs/errors":
            self.assertIn("alice/secret", self.do(ALICE, f"cat {name}"))
            self.assertEqual(self.do(BOB, f"cat {name}"), "")

    def test_endless_runs_hold_up_nobody_and_end_with_their_readers(self) -> None:
        make_view(self.mnt / "endless", ENDLESS)
        make_view(self.mnt / "quick", "SELECT 1 AS one")
        commands = [["cat", f"endless/data,step={n}.csv"] for n in range(1, 11)]
        commands += [["cat", "endless/follow"],
                     ["sh", "-c", f'exec 3<>.rrdfs/sql; echo "{ENDLESS}" >&3; exec cat <&3']]
        pid = server_of(self.fs)
        readers = [subprocess.Popen(words, cwd=self.mnt, **identity(BOB))
                   for words in commands]
        try:
            wait_until(lambda: is_running_sql(pid))
            self.assertEqual(self.do(ALICE, "cat quick/data.csv"), "one\n1\n")
            self.do(0, f"echo {START + 40}:4 > open/update; cat open/data.csv all.csv;"
                       "ls -l endless; tar -c endless | wc -c")
            self.assertEqual([reader.poll() for reader in readers], [None] * 12)
        finally:
            for reader in readers:
                reader.terminate()
            for reader in readers:
                reader.wait()
        wait_until(lambda: not is_running_sql(pid))
        self.assertEqual(self.do(BOB, "cat quick/data.csv"), "one\n1\n")

    def test_a_run_does_not_keep_the_daemon_from_stopping(self) -> None:
        make_view(self.mnt / "endless", ENDLESS)
        pid = server_of(self.fs)
        readers = [subprocess.Popen(["cat", self.mnt / "endless" / name],
                                    stderr=subprocess.DEVNULL)
                   for name in ("data.csv", "follow")]
        wait_until(lambda: is_running_sql(pid))
        self.fs.stop()
        for reader in readers:
            reader.wait()
