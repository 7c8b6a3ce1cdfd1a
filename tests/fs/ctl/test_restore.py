"""rrdfsctl restore and merge, and backups that stay as they are."""

import os
import threading
import time
from pathlib import Path

from harness import ALICE, MountTestCase, RootTestCase, run, sh, wait_until
from harness.foreign import known_rows
from harness.gate import Gate, in_background
from harness.small import START, last, line, make_metric, trash_batches
from harness.stores import fingerprint, write_document

CONFIG = "rrd_directories: [site/rrd]\ntemplates: [{match: '*', archives: [rows: 50]}]\n"
SMALL = "step: 10s\narchives: [{rows: 50}, {cf: max, resolution: 1m, rows: 50}]\n"
TYPES = "gauge", "counter", "derive", "absolute", "level", "state", "meter", "event"


def fill(metric: Path, definition: str, numbers: range) -> None:
    metric.mkdir(parents=True, exist_ok=True)
    write_document(metric / "definition.yaml", definition.encode())
    (metric / "update").write_text("".join(
        f"{START + 10 * n}:{n * n % 1000 if 'meter' not in definition else n * n}\n"
        for n in numbers))


def contents(top: Path) -> dict[str, object]:
    """Of all that is listed, but for what depends on the clock."""
    found: dict[str, object] = {}
    for path in top, *top.rglob("*"):
        if path.name not in ("errors", "graph.svg", "data.json", "data.csv", "summary.json"):
            status = path.stat()
            found[str(path.relative_to(top))] = (
                status.st_uid, status.st_mode, path.is_file() and path.read_bytes())
    return found


class Drill(RootTestCase):
    def setUp(self) -> None:
        super().setUp()
        self.fs = self.mount(config=CONFIG, options="allow_other")
        self.site, self.backup = self.fs / "site", self.tmp / "backup"
        for kind in TYPES:
            fill(self.site / "kinds" / kind, f"sources: [{{name: v, type: {kind}}}]\n"
                 f"unit: ohm\nlabels: {{rack: r1}}\narchives: [rows: 50]\n", range(1, 30))
        make_metric(self.site / "rrd/wan")
        self.fs.remount_folded()
        sh(f"""echo site/young {START}:1 > ../.rrdfs/update; echo text > rrd/index.html
            echo {START + 300}:950 > kinds/level/update
            mkdir -m 750 view alert empty; mkdir unfed; echo 'sources: [v]' > unfed/definition.yaml
            echo 'SELECT path FROM metrics' > view/view.sql
            echo 'sql: SELECT 1 AS value' > alert/alert.yaml
            chown {ALICE} kinds/meter; chmod 700 kinds/meter""", cwd=self.site)
        wait_until(lambda: "firing" in (self.site / "alert/state.csv").read_text(), "the alert")

    def back_up_under_load(self) -> None:
        calm = threading.Event()

        def load() -> None:
            while not calm.is_set():
                (self.fs / ".rrdfs/update").write_text("busy N:1\n")

        loading = in_background(load)
        run("rrdfsctl", "backup", self.fs.mountpoint, self.backup)
        calm.set()
        loading.result()

    def test_all_comes_back_whole_and_the_backup_stays(self) -> None:
        before = contents(self.site)
        (self.fs.store / "database-0").write_text("telegraf")
        self.back_up_under_load()
        self.assertEqual((self.backup / "database-0").read_text(), "telegraf")
        untouched = fingerprint(self.backup)

        copy = self.mount(store=self.backup, options="ro", config=CONFIG)
        self.assertEqual(contents(copy / "site"), before)
        copy.restart()

        sh(f"echo start={START} > kinds/meter/erase; chmod 777 kinds/meter; rm -r kinds/level",
           cwd=self.site)
        for path in "site/kinds/meter", "/site/kinds/level/":
            run("rrdfsctl", "restore", self.backup, path, self.fs.mountpoint)
        self.assertEqual(contents(self.site), before)
        self.assertEqual(len(list(self.fs.mountpoint.glob(".rrdfs/trash/*/site/kinds/meter"))), 2)
        self.assertIn("has no directory site/none", run(
            "rrdfsctl", "restore", self.backup, "site/none", self.fs.mountpoint, check=False).stderr)
        copy.stop()
        self.assertEqual(fingerprint(self.backup), untouched)

        run("mount", "--bind", "-o", "ro", self.backup, self.backup)
        self.addCleanup(run, "umount", "-l", self.backup)
        self.assertEqual(last(self.mount(store=self.backup) / "site/rrd/wan"), line(3))
        other = self.mount(config=CONFIG)
        run("rrdfsctl", "restore", self.backup, ".", other.mountpoint)
        other.remount()
        self.assertEqual(contents(other / "site"), before)

    def test_a_metric_that_a_wrong_clock_has_emptied_can_still_be_wound_back(self) -> None:
        fs = self.mount(config="max_future: 10y\n")
        for name in "leapt", "rewritten":
            (make_metric(fs / name, 30) / "update").write_text(f"{int(time.time()) + 10**7}:1\n")
        with open(fs / "rewritten/definition.yaml", "a") as definition:
            definition.write("unit: ohm\n")
        (make_metric(fs / "paused", 30) / "update").write_text(line(10**4))
        run("rrdfsctl", "backup", fs.mountpoint, self.backup)
        other = self.mount()
        run("rrdfsctl", "restore", self.backup, ".", other.mountpoint)
        self.assertEqual({path.name for path in other.mountpoint.glob(".rrdfs/trash/*/*")},
                         {"leapt", "rewritten"})
        other.remount()
        for name in "leapt", "rewritten":
            write_document(other / name / "erase", f"after={START + 300}\n".encode())
            self.assertEqual(known_rows(other / name / f"data,start={START},end={START + 300}.csv"),
                             {START + 10 * n: n for n in range(1, 31)})

    def test_a_name_that_is_taken_keeps_no_other_metric_out(self) -> None:
        before = contents(self.site / "kinds/state")
        run("rrdfsctl", "backup", self.fs.mountpoint, self.backup)
        sh("rm -r kinds; mkdir -p kinds/gauge/update", cwd=self.site)
        self.assertIn("all is back but 1,", run(
            "rrdfsctl", "restore", self.backup, "site", self.fs.mountpoint, check=False).stderr)
        self.assertRegex((self.fs / ".rrdfs/errors").read_text(), 'site/kinds/gauge: restore: .*"update"')
        self.assertEqual(contents(self.site / "kinds/state"), before)

    def test_it_leaves_the_room_that_is_to_be_kept_free(self) -> None:
        run("rrdfsctl", "backup", self.fs.mountpoint, self.backup)
        self.fs.stop()
        fs = self.mount(store=self.fs.store, config=CONFIG + "keep_free: 1000TiB\n")
        self.assertIn("keep_free", run(
            "rrdfsctl", "restore", self.backup, "site/kinds/gauge", fs.mountpoint, check=False).stderr)
        self.assertEqual(trash_batches(fs.mountpoint), [])

    def test_a_backup_that_was_cut_off_never_passes_for_whole(self) -> None:
        gate = Gate(self)
        fs = self.mount(env=gate.env)
        for name in "a", "b":
            make_metric(fs / name)
        fs.remount_folded()
        with gate.holding(fs, "read", "b"):
            backup = in_background(lambda: run("rrdfsctl", "backup", fs.mountpoint, self.backup, check=False))
            gate.wait()
            fs.kill_server()
        self.assertIn("the server died", backup.result().stderr)
        for path in "a", ".":
            done = run("rrdfsctl", "restore", self.backup, path, fs.mountpoint, check=False)
            self.assertEqual(done.returncode, 1)
            self.assertIn("was cut off", done.stderr)


class Merge(MountTestCase):
    def rows(self, name: str) -> list[str]:
        return [(self.mnt / name / f"data,start={START},end={START + 360},{how}.csv").read_text()
                for how in ("step=10s", "step=1m,cf=max")]

    def test_it_is_as_if_one_metric_had_had_all_the_samples(self) -> None:
        kinds = {"level": "", "gauge": "", "meter": "", "event": "", "level,": "samples: 0\n"}
        for kind, more in kinds.items():
            definition = f"sources: [{{name: v, type: {kind}}}]\n{more}" + (
                SMALL.replace("cf: max, ", "") if kind == "event" else SMALL)
            for host, numbers in ("old", range(1, 19)), ("new", range(19, 45)), ("all", range(1, 45)):
                fill(self.mnt / host / kind, definition, numbers)
        make_metric(self.mnt / "old/only/here")
        run("rrdfsctl", "merge", self.mnt / "old", self.mnt / "new")
        for kind in kinds:
            self.assertEqual(self.rows(f"new/{kind}"), self.rows(f"all/{kind}"), kind)
            self.assertEqual(*((self.mnt / host / kind / "samples.csv").read_text()
                               for host in ("new", "all")))
        self.assertEqual(last(self.mnt / "new/only/here"), line(3))
        self.assertEqual(set(os.listdir(self.mnt)), {".rrdfs", "new", "all"})
        self.assertTrue(any((batch / "old/level").exists() for batch in trash_batches(self.mnt)))

    def test_neither_it_nor_an_import_renders_files_that_it_does_not_need(self) -> None:
        make_metric(self.mnt / "old/m")
        for command in "import", "merge":
            before = self.fs.stats()["rrdfs_renderings_total"]
            run("rrdfsctl", command, self.mnt / "old", self.mnt / "new")
            self.assertLess(self.fs.stats()["rrdfs_renderings_total"] - before, 8, command)

    def test_a_meter_keeps_its_growth_and_only_exact_samples_bridge_the_seam(self) -> None:
        start = START // 60 * 60
        for samples, sums in ("64KiB", [60, 360, 60, 60, 60]), ("0", [60, 40, 60, 60, 60]):
            for host, readings in (("old", {0: 100, 70: 170, 80: 180}),
                                   ("new", {100: 500, 120: 520, 240: 640, 250: 650})):
                metric = self.mnt / samples / host
                fill(metric, f"sources: [{{name: v, type: meter}}]\nsamples: {samples}\nstep: 10s\n"
                     "archives: [{rows: 50}, {resolution: 1m, rows: 50}]\n", range(0))
                (metric / "update").write_text(
                    "".join(f"{start + second}:{total}\n" for second, total in readings.items()))
            run("rrdfsctl", "merge", "old", "new", cwd=self.mnt / samples)
            (metric / "update").write_text(f"{start + 300}:700\n")
            for step in "10s", "1m":
                rows = known_rows(metric / f"data,start={start},end={start + 300},step={step},cf=sum.csv")
                self.assertEqual([sum(growth for end, growth in rows.items()
                                      if (end - start - 1) // 60 == minute)
                                  for minute in range(5)], sums, (samples, step))

    def test_a_plain_directory_gets_the_metric_that_it_lacks(self) -> None:
        make_metric(self.mnt / "old")
        make_metric(self.mnt / "new/beneath")
        run("rrdfsctl", "merge", "old", "new", cwd=self.mnt)
        self.assertEqual([last(self.mnt / name) for name in ("new", "new/beneath")], [line(3)] * 2)
        self.assertFalse((self.mnt / "old").exists())

    def test_what_would_lose_a_source_changes_nothing(self) -> None:
        fill(self.mnt / "a", f"sources: [v]\n{SMALL}", range(1, 3))
        make_metric(self.mnt / "b")
        for new, cause in ("b", "has the source v"), ("a", "within"):
            done = run("rrdfsctl", "merge", "a", new, cwd=self.mnt, check=False)
            self.assertEqual(done.returncode, 1)
            self.assertIn(cause, done.stderr)
        self.assertEqual(trash_batches(self.mnt), [])
