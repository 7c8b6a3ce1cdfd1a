"""Stores of earlier formats open, and those of later ones are left alone."""

import ctypes
import struct
from pathlib import Path

from harness import PROJECT, TestCase, run
from harness.stores import START, fed, fingerprint, rows, write_document

FORMAT_1 = PROJECT / "tests/format-1"
FORMAT_2 = PROJECT / "tests/format-2"
FORMAT_3 = PROJECT / "tests/format-3"
TOO_NEW = "written in format 4 by a newer rrdfs; this one reads format 3"


def contents(root: Path) -> dict[str, str]:
    """What a mount holds, as the files of expected/."""
    found = {"directories": ""}
    tops = [path for path in root.iterdir() if path.name != ".rrdfs"]
    for top in sorted(tops + list(root.glob(".rrdfs/trash/*"))):
        for directory in sorted(top.glob("**/")):
            path, status = directory.relative_to(root), directory.stat()
            found["directories"] += (f"{path} {status.st_uid}:{status.st_gid} "
                                     f"{status.st_mode & 0o7777:o}\n")
            if (directory / "last").exists():
                for name in "definition.yaml", "dump.xml", "samples.csv":
                    found[f"{path.name}-{name}"] = (directory / name).read_text()
            elif (directory / "view.sql").exists():
                found[f"{path.name}-view.sql"] = (directory / "view.sql").read_text()
    return found


def wound_back(root: Path) -> dict[str, str]:
    """Cures the wrong clock of format-2-leapt, and gives the files of its expected/."""
    found = {}
    for name in "saved", "waiting", "events", "exact":
        write_document(root / name / "erase", b"after=now\n")
        for step in "30d", "360d":
            found[f"{name}-{step}.csv"] = (
                root / name / f"data,start=964224000,end=1679616000,step={step}.csv").read_text()
    return found


def raise_version(file: Path, offset: int, size: int) -> None:
    """Of the sealed block there."""
    checksum = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    checksum.argtypes, checksum.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64
    data = bytearray(file.read_bytes())
    end = offset + size - 8
    struct.pack_into("<I", data, offset + 8, 4)
    struct.pack_into("<Q", data, end, checksum(bytes(data[offset:end]), end - offset))
    file.write_bytes(data)


class Fixture(TestCase):
    fixture: Path

    def setUp(self) -> None:
        super().setUp()
        run("tar", "--no-same-owner", "-xzf", self.fixture / "store.tar.gz", "-C", self.tmp)
        self.store = self.tmp / "store"
        self.fs = self.daemon(store=self.store, config="trash: 100y\n")

    def assert_reads_as_it_did(self) -> None:
        expected = {file.name: file.read_text() for file in self.fixture.glob("expected/*")}
        for _ in "as it was killed", "after a clean stop":
            run("rrdfsctl", "check", self.store)
            self.assertEqual(contents(self.fs.start().mountpoint), expected)
            self.fs.stop()


class Format1(Fixture):
    fixture = FORMAT_1

    def test_it_reads_as_it_did(self) -> None:
        self.assert_reads_as_it_did()

    def test_its_metrics_take_corrections_and_gaps(self) -> None:
        metric = self.fs.start() / "every/forecast"
        before = (metric / "data.csv").read_text().splitlines()[-8:]
        (metric / "update,old=replace").write_text(f"{START + 210}:100\n")
        corrected = (metric / "data.csv").read_text()
        self.assertEqual([a != b for a, b in zip(before, corrected.splitlines()[-8:])],
                         [False] * 6 + [True, False])
        self.fs.kill()
        self.fs.start()
        self.assertEqual((metric / "data.csv").read_text(), corrected)
        (metric / "update").write_text(f"{START + 10**7}:1\n")
        self.fs.stop()
        run("rrdfsctl", "check", self.store)
        for upgraded in self.store / "names-a", self.store / "names-b":
            self.assertEqual(struct.unpack_from("<I", upgraded.read_bytes(), 8), (3,))


class Format2(Fixture):
    fixture = FORMAT_2

    def test_it_reads_as_it_did(self) -> None:
        self.assert_reads_as_it_did()

    def test_a_copy_of_events_is_restored_as_it_was(self) -> None:
        metric = self.mount() / "events"
        metric.mkdir()
        write_document(metric / "dump.xml", (FORMAT_2 / "expected/events-dump.xml").read_bytes())
        for name in "definition.yaml", "dump.xml":
            self.assertEqual((metric / name).read_text(),
                             (FORMAT_2 / f"expected/events-{name}").read_text())


class Format2AfterAWrongClock(Fixture):
    fixture = PROJECT / "tests/format-2-leapt"

    def test_the_rows_that_it_hid_come_back(self) -> None:
        self.fs.start().remount()
        self.assertEqual(len(list(self.fs.mountpoint.glob(".rrdfs/trash/wrong-clock/*/last"))), 4)
        self.assertIn(str(1654 * 30 * 86400), (self.fs / "saved/last").read_text())
        self.assertEqual(wound_back(self.fs.mountpoint),
                         {file.name: file.read_text() for file in self.fixture.glob("expected/*")})
        self.fs.stop()
        run("rrdfsctl", "check", self.store)


class Format3(Fixture):
    fixture = FORMAT_3

    def test_it_reads_as_it_did(self) -> None:
        self.assert_reads_as_it_did()

    def test_its_leap_can_be_taken_back(self) -> None:
        metric = self.fs.start() / "leapt"
        write_document(metric / "erase", f"after={START + 405}\n".encode())
        self.assertEqual(rows(metric, 1, 40), fed(1, 40))

    def assert_refused_untouched(self) -> None:
        before = fingerprint(self.store)
        for words in (self.fs.command(), ["rrdfsctl", "check", str(self.store)],
                      ["rrdfsctl", "check", "--repair", str(self.store)]):
            done = run(*words, check=False, timeout=60)
            self.assertEqual(done.returncode, 1)
            self.assertIn(TOO_NEW, done.stderr)
        self.assertEqual(fingerprint(self.store), before)

    def test_newer_names_are_refused(self) -> None:
        raise_version(self.store / "names-b", 0, 512)
        self.assert_refused_untouched()

    def test_a_newer_journal_is_refused(self) -> None:
        raise_version(self.store / "journal-0", 0, 48)
        self.assert_refused_untouched()
