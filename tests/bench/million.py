"""A million small metrics, beside VictoriaMetrics."""

import itertools
import time
from collections.abc import Iterator

from . import reference
from .reference import START, STEP
from .report import seconds, size
from .rig import Clock, Rig, expect, time_process
from .scale import cpu_seconds, own_memory
from .writes import VictoriaMetrics

TEMPLATE = """
templates:
  - match: "*"
    step: 10s
    samples: 0
    sources: [{name: value, type: gauge, heartbeat: 1m}]
    archives: [{cf: average, rows: 60}]
"""
IN_A_GROUP = 1000


class Ours:
    def __init__(self, rig: Rig, count: int) -> None:
        self.rig = rig
        self.fs = rig.rrdfs(TEMPLATE)
        self.metrics = [f"h{n // IN_A_GROUP}/m{n % IN_A_GROUP}" for n in range(count)]
        self.clock = itertools.count(START, STEP)

    def turn(self) -> float:
        stamp = next(self.clock)
        taken = reference.pour(self.rig, self.fs / ".rrdfs/update",
                               (f"{name} {stamp}:0.5\n" for name in self.metrics),
                               self.fs / self.metrics[-1] / "last")
        reference.expect_last(self.fs, self.metrics[::9973], f"{stamp}:0.5")
        return taken

    def restart(self, kill: bool = False) -> tuple[float, float]:
        with Clock() as stop:
            if kill:
                self.fs.kill()
            else:
                self.fs.stop()
        with Clock() as start:
            self.fs.start()
        return stop.seconds, start.seconds


class Theirs(VictoriaMetrics):
    def __init__(self, rig: Rig, count: int) -> None:
        super().__init__(rig)
        self.count_wanted = count
        self.clock = itertools.count(START, STEP)

    def turn(self) -> float:
        stamp = next(self.clock)
        body = "".join(f"m{n % IN_A_GROUP},host=h{n // IN_A_GROUP} value=0.5 {stamp}\n"
                       for n in range(self.count_wanted)).encode()
        with Clock() as clock:
            self.ask("/write?precision=s", body)
            self.ask("/internal/force_flush")
        return clock.seconds

    def pid(self) -> int:
        assert self.server.process
        return self.server.process.pid

    def restart(self) -> float:
        with Clock() as clock:
            self.server.stop()
            self.server.start()
        return clock.seconds


def against_victoria(rig: Rig, ours: Ours) -> None:
    theirs, report = Theirs(rig, len(ours.metrics)), rig.report
    report.costs("making them, by a first sample each", ours.turn(), theirs.turn(), 2)
    mine, other = rig.medians(lambda _: ours.turn(), lambda _: theirs.turn(), rounds=3)
    report.costs("one more sample each", mine, other, 1)
    report.costs("own memory", own_memory(ours.fs.server_pid),
                 own_memory(theirs.pid()), 2, size)

    stop, start = ours.restart()
    first = ours.turn()
    report.costs("stop, start, and a sample each", stop + start + first,
                 theirs.restart() + theirs.turn(), 3)
    report.note(f"of which {seconds(stop)}, {seconds(start)} and {seconds(first)}")
    turns = next(theirs.clock) - START
    expect(theirs.count("m0_value"), turns // STEP * -(-len(ours.metrics) // IN_A_GROUP),
           "VictoriaMetrics")
    theirs.server.stop()
    report.costs("start after a kill, to stop and start", ours.restart(kill=True)[1],
                 stop + start, 2)


def pieces(ours: Ours, lines: int) -> Iterator[bytes]:
    for stamp in ours.clock:
        tail = f" {stamp}:0.5\n"
        for at in range(0, len(ours.metrics), lines):
            yield (tail.join(ours.metrics[at:at + lines]) + tail).encode()


def steady(rig: Rig, ours: Ours) -> None:
    """A turn of all metrics every 10 s, evenly, through three checkpoints."""
    fs, pause = ours.fs, rig.size(0.1, 0.001)
    fs.reload(TEMPLATE + f"checkpoint: {rig.size('30s', '50ms')}\n")
    lines = len(ours.metrics) // (STEP * 10)
    before, cpu = fs.stats(), cpu_seconds(fs.server_pid)
    began, behind = time.monotonic(), 0.0

    def since(name: str) -> float:
        return fs.stats()[f"rrdfs_{name}_total"] - before[f"rrdfs_{name}_total"]

    with open(fs / ".rrdfs/update", "wb", buffering=0) as stream:
        for number, piece in enumerate(pieces(ours, lines), 1):
            stream.write(piece)
            early = began + number * pause - time.monotonic()
            behind = max(behind, -early)
            time.sleep(max(early, 0))
            if number % (STEP * 10) == 0 and since("checkpoints") >= 3:
                break
    taken = time.monotonic() - began
    expect(since("samples"), number * lines, "samples")
    rig.report.at_most("writers that waited, in a steady flow", since("writer_waits"), 0,
                       "{:.0f}".format)
    rig.report.note(f"{number * lines / taken:,.0f} samples a second for {taken:.0f} s, through "
                    f"{since('checkpoints'):.0f} checkpoints, on "
                    f"{(cpu_seconds(fs.server_pid) - cpu) / taken:.0%} of a core and "
                    f"{size(own_memory(fs.server_pid))}; the writer was at most {behind:.2f} s behind")


def sweeps(rig: Rig, ours: Ours) -> dict[str, float]:
    """The seconds for each metric, of all that visits every one."""
    fs, count, output = ours.fs, len(ours.metrics), rig.folder / "output"
    taken = {}
    ours.turn()
    for name in "index.csv", "all.prom":
        taken[name] = time_process(["cat", fs / name], output)
        expect(output.read_bytes().count(b"\n") > count, True, name)
    last = next(ours.clock) - STEP
    taken["all.csv"] = time_process(["cat", fs / f"all,start={last - 20},end={last}.csv"], output)
    expect(output.read_bytes().partition(b"\n")[0].count(b","), count, "columns")
    copy = rig.new_folder() / "copy"
    taken["backup"] = time_process(["rrdfsctl", "backup", fs.mountpoint, copy])
    taken["check"] = time_process(["rrdfsctl", "check", copy])
    taken = {name: each / count for name, each in taken.items()}

    doomed = sorted({name.partition("/")[0] for name in ours.metrics[:10 * IN_A_GROUP]})
    taken["rm -rf"] = (time_process(["rm", "-rf", *doomed], cwd=fs.mountpoint)
                       / min(count, 10 * IN_A_GROUP))
    return taken


def million(rig: Rig) -> None:
    """a million small metrics; only when named, since it takes 10 minutes"""
    count = rig.size(1_000_000, 100)
    large = Ours(rig, count)
    against_victoria(rig, large)
    steady(rig, large)
    many = sweeps(rig, large)
    rig.discard(large.fs)

    small = Ours(rig, count // 10)
    for _ in range(3):
        small.turn()
    for name, few in sweeps(rig, small).items():
        rig.report.costs(f"{name}, for each: to a tenth as many", many[name], few, 1.5)
