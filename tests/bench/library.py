"""The store as a library, with no FUSE in the way."""

from harness import run

from .report import rate
from .rig import PROGRAMS, Rig


def stress(rig: Rig) -> None:
    """Netdata's dbengine load: 32 metrics × 128 sources, 64 threads"""
    seconds, longest_read = rig.size((10, 3600), (0.05, 5))
    ours, theirs = (
        [float(word) for word in run(PROGRAMS / "stress", end, rig.new_folder(),
                                     seconds, longest_read).stdout.split()]
        for end in ("store", "rrdtool"))
    for what, mine, other in zip(("written", "read"), ours, theirs):
        rig.report.faster(f"values {what}, against rrdtool -", mine, other, 10,
                          rate)
    rig.report.note(f"one round of at least {seconds} s; a write is one sample, "
                    "and a read checks all 128 sources")
    rig.report.note("Netdata publishes 43.0 M writes/s and 1.7 M reads/s, on 16 "
                    "cores and an SSD")
