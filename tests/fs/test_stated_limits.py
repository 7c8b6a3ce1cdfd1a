"""Each limit that the manual states is a refusal that names it, from a server that has little
memory and CPU time to spend. Those on open files and on growth have tests of their own."""

import errno
import gzip
import json
import os
import re
import resource
import struct
from collections.abc import Callable
from pathlib import Path

from harness import FULL, wait_until
from harness import exporter as wire
from harness.listeners import ListenerTestCase, ask, listener, listening
from harness.rrdcached import Client
from harness.small import make_metric

MIB = 1 << 20
COUNT = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {}) "


def many(form: str, count: int, between: str = ",") -> str:
    return between.join(map(form.format, range(count)))


def defined(more: str) -> tuple[str, str]:
    return "definition.yaml", f"{{sources: [a], {more}}}\n"


# The file, what is written to it, and a part of the cause.
WRITES: list[tuple[str, str | bytes, str]] = [
    ("definition.yaml", f"sources: [{many('s{}', 1025)}]\n", "1024 sources"),
    ("definition.yaml", f"sources: [{'s' * 65}]\n", "1 to 64"),
    ("definition.yaml", f"sources: [a, {{name: b, type: compute, formula: 'a{',1,+' * 10}'}}]\n", "19 terms"),
    ("definition.yaml", f"sources: [{many('{{name: s{}, type: event}}', 11)}]\n", "10 sources"),
    (*defined(f"archives: [{many('{{rows: 1{}}}', 129)}]"), "128 archives"),
    (*defined(f"labels: {{{many('l{}: x', 65)}}}"), "64 labels"),
    (*defined(f"labels: {{l: {'x' * 1025}}}"), "1024 bytes"),
    (*defined(f"unit: {'x' * 4097}"), "4096 bytes"),
    (*defined(many("k{}: x", 129)), "128 keys"),
    (*defined("archives: [{rows: 100000001}]"), "limit is 100000000"),
    (*defined("archives: [{rows: 70000000}, {cf: max, rows: 70000000}]"), "limit is 1024"),
    (*defined("archives: [{cf: hwpredict, keep: 2y, period: 2y}]"), "64 MiB"),
    (*defined("samples: 17MiB"), "16MiB"),
    (*defined("step: 1000000001"), "1000000000 seconds"),
    ("alert.yaml", "match: " + "[" * 17 + "]" * 17 + "\n", "limit of 16"),
    ("alert.yaml", "#\n" * MIB, "32 KiB"),
    ("definition.yaml", "#\n" * MIB, "1024 KiB"),
    ("alert.yaml", f"sql: SELECT {'(' * 2000}1{')' * 2000}\n", "overflow"),
    ("view.sql", "SELECT 1" + " " * 16384, "16384 bytes"),
    ("view.sql", "SELECT " + "+".join("1" * 2000), "depth"),
    ("update", "N" + ":1" * 1025 + "\n", "1024 values"),
    ("update", "1" * MIB + "\n", "64 KiB"),
    ("../.rrdfs/graphite", "a." * 64 + "a 1 -1\n", "64 directories"),
    ("../.rrdfs/influx", f"a,{many('t{}=x', 65)} v=1\n", "64 tags"),
    ("../.rrdfs/influx", f"a,t={'x' * 1025} v=1\n", "1024 bytes"),
    ("../.rrdfs/influx", f"a {many('f{}=1', 1025)}\n", "1024 fields"),
    ("../.rrdfs/statsd", f"a:1|c|#{many('t{}:x', 65)}\n", "64 tags"),
    ("../.rrdfs/prometheus", "a{" + many('t{}="x"', 65) + "} 1\n", "64 tags"),
    ("data.csv", "time,a\n1700000000," + "1" * (MIB // 4 + 1), "256 KiB"),
    ("data.csv", f"time,{many('s{}', 1025)}\n1700000000{',1' * 1025}\n", "1024 columns"),
    ("data.csv", "time,name,value\n" + many("1700000000,s{},1\n", 1025, ""), "1024 names"),
    ("dump.xml", "<rrd>" + "<a>" * 100000, "<a>"),
    ("dump.xml", '<!DOCTYPE rrd [<!ENTITY a "aa">]><rrd>&a;</rrd>', "entit"),
    ("dump.xml", "<rrd><version>" + "0" * MIB, "2048 bytes"),
    ("dump.xml", "<rrd>" + " " * 2 * MIB, "1024 KiB without a tag"),
    ("archive.rrd", struct.pack(">IIfIIII", 1, 2 * 10**8, 0.5, 1, 28, 1, 2 * 10**8), "whisper"),
]

# The file, the SQL if it is a view's, and a part of the cause.
READS = [
    ("data,start=-6y,step=10s.csv", "", "16777216 cells"),
    ("graph,width=4097.svg", "", "4096 pixels"),
    ("graph,height=10001.png", "", "to 10000"),
    ("graph,width=1001.txt", "", "1000 characters"),
    ("all,top=1001.csv", "", "1 to 1000"),
    ("graph.svg", COUNT.format(10001) + "SELECT :end / :step * :step AS time, 't' || i, i FROM n", "10000 values"),
    ("data.csv", "SELECT zeroblob(65537)", "too big"),
]

SETTINGS = [
    (listening(*(listener("update", f"unix:/nowhere/{n}") for n in range(61))), "60 listeners"),
    (f"templates: [{many('{{match: t{}}}', 1001)}]", "1000 templates"),
    ("scrape: [" + many("{{url: 'http://127.0.0.1:1/', under: t{}}}", 1001) + "]", "1000 targets"),
]


class StatedLimits(ListenerTestCase):
    def setUp(self) -> None:
        super().setUp()
        self.listen(listener("http", self.port, write=True),
                    config=f"rrdcached: {{listen: 'unix:{self.tmp}/sock'}}\nview_timeout: 1h\n")
        self.server = self.fs.server_pid
        size, = re.findall(r"VmSize:\s*(\d+)", Path(f"/proc/{self.server}/status").read_text())
        room, seconds = (3072 * MIB, 600) if FULL else (1024 * MIB, 20)
        resource.prlimit(self.server, resource.RLIMIT_AS, ((int(size) << 10) + room, -1))
        resource.prlimit(self.server, resource.RLIMIT_CPU, (seconds, -1))

    def assertRefused(self, action: Callable[[], object], cause: str) -> None:
        with self.assertRaises(OSError) as caught:
            action()
        self.assertIn(caught.exception.errno, (errno.EFBIG, errno.EINVAL, errno.ENAMETOOLONG))
        self.assertIn(cause, self.errors().splitlines()[-1])
        self.assertEqual(self.fs.server_pid, self.server)

    def dot(self, *offsets: int) -> None:
        with open(self.mnt / "huge.rrd", "w+b", 0) as mapped:
            for offset in offsets:
                os.pwrite(mapped.fileno(), b"x", offset)

    def test_on_the_mount(self) -> None:
        for n, (name, text, cause) in enumerate(WRITES):
            with self.subTest(name=name, text=text[:60]):
                (self.mnt / f"w{n}").mkdir()
                self.assertRefused(lambda: (self.mnt / f"w{n}" / name).write_bytes(
                    text.encode() if isinstance(text, str) else text), cause)
        for n, (name, sql, cause) in enumerate(READS):
            with self.subTest(name=name, sql=sql):
                if sql:
                    (self.mnt / f"r{n}").mkdir()
                    (self.mnt / f"r{n}/view.sql").write_text(sql)
                else:
                    make_metric(self.mnt / f"r{n}")
                self.assertRefused((self.mnt / f"r{n}" / name).read_bytes, cause)
        self.assertRefused(lambda: self.dot(1025 * MIB), "hole of over 1 GiB")
        deepest = self.mnt / ("d/" * 64)
        deepest.mkdir(parents=True)
        with self.assertErrno(errno.ENAMETOOLONG):
            (deepest / "d").mkdir()
        with self.assertErrno(errno.ENAMETOOLONG):
            (self.mnt / "d").rename(self.mnt / "w0/d")

    def test_in_the_configuration_and_on_the_socket(self) -> None:
        for text, cause in SETTINGS:
            with self.subTest(text=text[:60]):
                before = self.errors()
                self.fs.reload(text)
                wait_until(lambda: self.errors() != before)
                self.assertIn(cause, self.errors().splitlines()[-1])
        make_metric(self.mnt / "m")
        for request, cause in (
                ("CREATE n.rrd" + " -r m.rrd" * 17 + " DS:a:GAUGE:9:U:U RRA:MAX:0:1:1", "most 16"),
                ("FETCH m.rrd AVERAGE 400000000 4000000000", "-1"),
                ("FETCH m.rrd AVERAGE 1700000000 1780000000", "128 MiB")):
            with self.subTest(request=request[:60]):
                client = Client(self.tmp / "sock")
                self.addCleanup(client.close)
                self.assertRegex(client.status(request), f"^(?=-1 ).*{cause}")
        self.assertEqual(self.fs.server_pid, self.server)

    if FULL:
        def test_of_many_megabytes(self) -> None:
            def flood(name: str, *parts: bytes) -> None:
                with open(self.mnt / "f0" / name, "wb") as file:
                    file.writelines(parts)

            (self.mnt / "f0").mkdir()
            self.assertRefused(lambda: flood(
                "data.csv", b"time,a\n1700000000,1\n", *[b"#" * 65535 + b"\n"] * 4096), "262144 KiB")
            self.assertRefused(lambda: self.dot(600 * MIB, 1600 * MIB), "1638400 KiB")
            head = b"".join((make_metric(self.mnt / "m") / "dump.xml").read_bytes().partition(b"<database>")[:2])
            self.assertRefused(lambda: flood(
                "dump.xml", head, *[b"<row><v>1</v></row>".ljust(MIB // 2)] * 32768), "16777216 KiB")
            self.assertRefused(lambda: flood("data.csv", f"time,{many('s{}', 1000)}\n".encode(), *(
                b"%d%s\n" % (1700000000 + i, b",1" * 1000) for i in range(10001))), "10000000 values")

            (self.mnt / "f0/view.sql").write_text(COUNT.format(5000) + "SELECT i, hex(zeroblob(500)) FROM n")
            with open(self.mnt / "f0/follow") as follow:
                self.assertIn("4194304 bytes", follow.readline())

            (self.mnt / ".rrdfs/update,type=state").write_text(many("m{0} -1y:1\nm{0} N:1\n", 100, ""))
            everything = wire.field(3, b"\x08\x02" + wire.field(2, b"path") + wire.field(3, b".+"))
            self.assertIn("96 MiB", ask(self.port, "/api/v1/read", wire.compress(wire.field(
                1, b"\x10" + wire.varint(4 * 10**12) + everything))).text)

            exporter = wire.Exporter(lambda _: gzip.compress(b"#\n" * 33 * MIB))
            self.addCleanup(exporter.close)
            self.fs.reload("scrape: " + json.dumps([{"url": exporter.url, "under": "far", "every": "5s"}]))
            wait_until(lambda: "64 MiB" in self.errors())
            self.assertEqual(self.fs.server_pid, self.server)
