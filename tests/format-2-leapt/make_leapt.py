"""Made store.tar.gz and expected/, with the program of rrdfs 1.1.0. As root, in tests/:

    python3 format-2-leapt/make_leapt.py PROGRAM

A clock has leapt from 2023 to 2105, and the server was killed. expected/ has the
rows that this program then brought back. They are wide enough to last until 2080.
Every later rrdfs must do the same, so neither is ever made again."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from harness import Daemon, run
from harness.stores import write_document
from store.disk.test_format import wound_back

STEP = 30 * 86400
RIGHT, WRONG = range(366, 650), range(1650, 1655)
ARCHIVES = "step: 30d\narchives: [{rows: 1000}, {resolution: 360d, rows: 100}]\n"
SOURCES = {"saved": "[v]\nsamples: 0", "waiting": "[v]\nsamples: 1KiB",
           "events": "[{name: v, type: event}]\nsamples: 0", "young": "[v]\nsamples: 0",
           "exact": "[v]\nsamples: 8KiB"}


def feed(fs: Daemon, names: list[str], rows: range) -> None:
    for name in names:
        (fs / name / "update").write_text("".join(f"{STEP * n}:{n % 23 + 0.5}\n" for n in rows))


def main() -> None:
    with tempfile.TemporaryDirectory() as home, closing(Daemon(
            Path(home), config="max_future: 100y\n", program=Path(sys.argv[1]).resolve())) as fs:
        fs.start()
        for name, sources in SOURCES.items():
            (fs / name).mkdir()
            write_document(fs / name / "definition.yaml", f"{ARCHIVES}sources: {sources}\n".encode())
        feed(fs, ["saved", "events", "exact"], RIGHT)
        feed(fs, ["waiting"], RIGHT[:200])
        fs.remount()
        feed(fs, ["saved", "events", "exact", "young"], WRONG)
        fs.remount()
        # The rest is in the journal alone.
        feed(fs, ["waiting"], RIGHT[200:])
        feed(fs, ["waiting"], WRONG)
        fs.kill()
        run("tar", "--sparse", "--sort=name", "--owner=0", "--group=0", "--numeric-owner",
            "--exclude=*-shm", "-czf", HERE / "store.tar.gz", "-C", home, "store")
        (HERE / "expected").mkdir()
        for name, text in wound_back(fs.start().mountpoint).items():
            (HERE / "expected" / name).write_text(text)


if __name__ == "__main__":
    main()
