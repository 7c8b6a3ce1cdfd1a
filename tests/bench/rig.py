"""What the cases share: daemons that end with the case, clocks, and checks."""

import contextlib
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from harness import BUILD, Daemon, Server
from harness.commands import Word, environment
from harness.daemon import detach_mounts_under
from harness.rrdcached import Client, answers

from .report import Report

T = TypeVar("T")
PROGRAMS = BUILD / "tests/bench"


class LimitedDaemon(Daemon):
    def command(self) -> list[str]:
        return ["prlimit", "--nofile=1024", *super().command()]


class Rig(contextlib.ExitStack):
    def __init__(self, folder: Path, report: Report, quick: bool,
                 recording: Path | None) -> None:
        super().__init__()
        self.folder = folder
        self.report = report
        self.quick = quick
        self.recording = recording
        self._folders = 0
        self.callback(detach_mounts_under, folder)

    def size(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def new_folder(self) -> Path:
        self._folders += 1
        folder = self.folder / str(self._folders)
        folder.mkdir()
        return folder

    def rrdfs(self, config: str | None = None) -> Daemon:
        """With 1,024 descriptors, and defaults for all that is not given."""
        daemon = LimitedDaemon(self.new_folder(), config=config)
        self.callback(daemon.close)
        return daemon.start()

    def discard(self, daemon: Daemon) -> None:
        daemon.close()
        shutil.rmtree(daemon.home)

    def serve(self, *words: Word, ready: Callable[[], object]) -> Server:
        server = Server(words, self.new_folder() / "log", ready)
        self.callback(server.stop)
        return server.start()

    def rrdcached(self, base: Path, write_after: int) -> tuple[Server, Path]:
        """The real one, with its journal on; and its socket."""
        home = self.new_folder()
        address = home / "sock"
        return self.serve("rrdcached", "-g", "-l", f"unix:{address}",
                          "-b", base, "-B", "-j", self.new_folder(),
                          "-w", write_after, "-f", 2 * write_after,
                          "-p", home / "pid",
                          ready=lambda: answers(address)), address

    def connect(self, address: Path) -> Client:
        client = Client(address)
        self.callback(client.close)
        return client

    def file(self, lines: Iterable[str]) -> Path:
        path = self.folder / "input"
        with open(path, "w") as out:
            out.writelines(lines)
        return path

    def medians(self, *sides: Callable[[int], float],
                rounds: int = 5, warm_up: bool = True) -> list[float]:
        """Each side gets the number of the round, and returns its figure.
        The first may only warm up. The sides take turns at going first."""
        figures: list[list[float]] = [[] for _ in sides]
        for number in range(warm_up + self.size(rounds, 1)):
            for turn in range(len(sides)):
                index = (number + turn) % len(sides)
                figures[index].append(sides[index](number))
        return [statistics.median(each[warm_up:]) for each in figures]


class Clock:
    """`with Clock() as clock:`, and afterwards clock.seconds."""

    seconds = 0.0

    def __enter__(self) -> "Clock":
        self._began = time.perf_counter()
        return self

    def __exit__(self, *_: object) -> None:
        self.seconds = time.perf_counter() - self._began


def time_process(words: Sequence[Word], output: Path | str = os.devnull,
                 source: Path | str = os.devnull,
                 cwd: Path | None = None) -> float:
    """From its start to its exit, which must be clean."""
    env = environment()
    program = shutil.which(str(words[0]), path=env["PATH"])
    command = [str(word) for word in words]
    with open(source, "rb") as stdin, open(output, "wb") as stdout:
        with Clock() as clock:
            subprocess.run(command, executable=program, stdin=stdin,
                           stdout=stdout, cwd=cwd, env=env, check=True)
    return clock.seconds


def time_rrdtool(rig: Rig, folder: Path, commands: Iterable[str]) -> float:
    """One `rrdtool -` for all of them; each must succeed."""
    output = rig.folder / "output"
    taken = time_process(["rrdtool", "-"], output, rig.file(commands), folder)
    expect("ERROR" in output.read_text(), False, "an error from rrdtool")
    return taken


def time_lines(rig: Rig, how: str, where: Path,
               lines: Iterable[str]) -> list[float]:
    """The seconds that each took: see stopwatch.c."""
    output = rig.folder / "times"
    time_process([PROGRAMS / "stopwatch", how, where], output, rig.file(lines))
    return [int(line) / 1e9 for line in output.read_text().split()]


def written_bytes(pid: int) -> int:
    """What the process has sent, or made due to be sent, to a disk."""
    figures = dict(line.split(": ") for line in
                   Path(f"/proc/{pid}/io").read_text().splitlines())
    return int(figures["write_bytes"])


def expect(found: object, wanted: object, what: str) -> None:
    if found != wanted:
        raise AssertionError(f"{what}: {found!r:.300}, not {wanted!r:.300}")
