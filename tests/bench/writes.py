"""Getting samples in through the mount."""

import http.client
import json
import shutil

from harness import free_port, is_mounted, port_answers

from . import reference
from .reference import STEP, names, sample, times
from .rig import PROGRAMS, Clock, Rig, expect, time_process, time_rrdtool

LOOP = """
began=$EPOCHREALTIME
for ((t = {0.start}; t < {0.stop}; t += {0.step})); do {1} || exit; done
echo $began $EPOCHREALTIME
"""


def echo(rig: Rig) -> None:
    """a bash loop of `echo > update`"""
    count, slow_count = rig.size((20000, 200), (50, 2))
    fs, null, files = rig.rrdfs(), rig.new_folder(), rig.new_folder()
    reference.create_in_rrdfs(fs, ["m"])
    reference.create_in_rrdtool(rig, files, ["m"])
    floor = rig.serve(PROGRAMS / "null_fuse", null,
                      ready=lambda: is_mounted(null))

    def loop(command: str, stamps: range) -> float:
        output = rig.folder / "output"
        time_process(["bash", "-c", LOOP.format(stamps, command)], output)
        began, ended = map(float, output.read_text().split())
        return (ended - began) / len(stamps)

    def to_rrdfs(number: int) -> float:
        stamps = times(number * count, count)
        taken = loop(f"echo $t:0.42:$t > {fs / 'm/update'}", stamps)
        reference.expect_last(fs, ["m"], f"{stamps[-1]}:0.42:{stamps[-1]}")
        return taken

    ours, nothing, rrdtool = rig.medians(
        to_rrdfs,
        lambda n: loop(f"echo $t:0.42:$t > {null}/update", times(0, count)),
        lambda n: loop(f"rrdtool update {files}/m.rrd $t:0.42:$t",
                       times(n * slow_count, slow_count)))
    floor.stop()
    expect(int(floor.log()), fs.stats()["rrdfs_samples_total"]
           * len("1700000000:0.42:1700000000\n"), "bytes to the idle daemon")
    rig.report.faster("against rrdtool update", ours, rrdtool, 100)
    rig.report.costs("against a daemon that does nothing", ours, nothing, 1.25)


class VictoriaMetrics:
    def __init__(self, rig: Rig, *flags: str) -> None:
        self.port = free_port()
        self.server = rig.serve(
            "victoria-metrics", f"-httpListenAddr=127.0.0.1:{self.port}",
            f"-storageDataPath={rig.new_folder()}", "-retentionPeriod=100y",
            *flags, ready=lambda: port_answers(self.port))

    def ask(self, path: str, body: bytes | None = None) -> bytes:
        link = http.client.HTTPConnection("127.0.0.1", self.port)
        try:
            link.request("POST" if body else "GET", path, body)
            reply = link.getresponse()
            expect(reply.status // 100, 2, f"the status of {path}")
            return reply.read()
        finally:
            link.close()

    def load(self, metrics: list[str], stamps: range) -> float:
        """The seconds until Influx lines are readable."""
        tails = [" load={1},bytes={2} {0}\n".format(*sample(time).split(":"))
                 for time in stamps]
        body = "".join(name + tail
                       for tail in tails for name in metrics).encode()
        with Clock() as clock:
            self.ask("/write?precision=s", body)
            self.ask("/internal/force_flush")
        return clock.seconds

    def count(self, series: str) -> int:
        return sum(len(json.loads(line)["values"]) for line in
                   self.ask(f"/api/v1/export?match[]={series}").splitlines())


def ingest(rig: Rig) -> None:
    """500,000 lines over 500 metrics into .rrdfs/update, until readable"""
    metrics, steps = names(rig.size(500, 5)), rig.size(1000, 20)
    fs, files = rig.rrdfs(), rig.new_folder()
    reference.create_in_rrdfs(fs, metrics)
    reference.create_in_rrdtool(rig, files, metrics)
    client = rig.connect(rig.rrdcached(files, write_after=3600)[1])
    victoria = VictoriaMetrics(rig)

    def samples(number: int) -> list[str]:
        return [sample(time) for time in times(number * steps, steps)]

    ours, rrdcached, theirs = (
        taken / (len(metrics) * steps) for taken in rig.medians(
            lambda n: reference.pour(
                rig, fs / ".rrdfs/update",
                (f"{name} {each}\n" for each in samples(n) for name in metrics),
                fs / metrics[-1] / "last"),
            lambda n: reference.send_batch(client, metrics, samples(n)),
            lambda n: victoria.load(metrics, times(n * steps, steps))))
    each_has = int(fs.stats()["rrdfs_samples_total"]) // len(metrics)
    reference.expect_last(fs, metrics, sample(reference.START + each_has * STEP))
    reference.expect_same_rows(fs / "m0.rrd", files / "m0.rrd")
    expect(victoria.count(f"{metrics[-1]}_bytes"), each_has, "VictoriaMetrics")
    rig.report.faster("against rrdcached -j, BATCH and flush", ours, rrdcached, 8)
    rig.report.faster("against VictoriaMetrics line import", ours, theirs, 3)


def backfill(rig: Rig) -> None:
    """500,000 samples into one metric"""
    count = rig.size(500000, 400)
    fs, files = rig.rrdfs(), rig.new_folder()
    reference.create_in_rrdfs(fs, ["m"])
    reference.create_in_rrdtool(rig, files, ["m"])

    def samples(number: int) -> list[str]:
        return [sample(time) for time in times(number * count, count)]

    ours, theirs = rig.medians(
        lambda n: reference.pour(rig, fs / "m/update",
                                 (each + "\n" for each in samples(n)),
                                 fs / "m/last"),
        lambda n: time_rrdtool(rig, files, reference.updates("m", samples(n))))
    reference.expect_same_rows(fs / "m.rrd", files / "m.rrd")
    rig.report.faster("against rrdtool -, 200 to a command", ours / count,
                      theirs / count, 6)


def create(rig: Rig) -> None:
    """making 1,000 reference metrics"""
    metrics = names(rig.size(1000, 5))

    def in_rrdfs(_: int) -> float:
        fs = rig.rrdfs()
        taken = reference.create_in_rrdfs(fs, metrics)
        expect(fs.stats()["rrdfs_metrics"], len(metrics), "metrics")
        rig.discard(fs)
        return taken / len(metrics)

    def in_rrdtool(_: int) -> float:
        files = rig.new_folder()
        taken = reference.create_in_rrdtool(rig, files, metrics)
        expect(len(list(files.iterdir())), len(metrics), "files")
        shutil.rmtree(files)
        return taken / len(metrics)

    ours, theirs = rig.medians(in_rrdfs, in_rrdtool, rounds=3)
    rig.report.faster("against rrdtool -", ours, theirs, 2)
