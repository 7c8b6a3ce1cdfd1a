"""The streams for other people's lines, and the rule that names tagged series."""

import errno
import os
import re

from harness import MountTestCase

T = 1700000000


class DialectCase(MountTestCase):
    config = 'templates: [{match: "*", archives: [{keep: 10m}], samples: 1KiB}]'
    stream = ""

    def send(self, text: str, options: str = "") -> None:
        with open(self.mnt / ".rrdfs" / (self.stream + options), "wb", 0) as file:
            file.write(text.encode())

    def lasts(self) -> dict[str, str]:
        return {str(file.parent.relative_to(self.mnt)): file.read_text().strip()
                for file in self.mnt.rglob("last") if ".rrdfs" not in file.parts}

    def definition(self, name: str) -> str:
        return (self.mnt / name / "definition.yaml").read_text()

    def errors(self) -> str:
        return (self.mnt / ".rrdfs/errors").read_text()

    def assertRefuses(self, cases: dict[str, str]) -> None:
        before = sorted(os.listdir(self.mnt))
        for line, cause in cases.items():
            with self.subTest(line), self.assertErrno(errno.EINVAL):
                self.send(line + "\n")
            self.assertIn(cause, self.errors().splitlines()[-1], line)
        self.assertEqual(sorted(os.listdir(self.mnt)), before)


class Graphite(DialectCase):
    stream = "graphite"

    def test_tags_in_any_order_are_one_metric_and_its_labels(self) -> None:
        self.send(f"a.t;b=2;a=1 5 {T}\na.t;a=1;b=2 6 {T + 1}\n")
        self.assertEqual(self.lasts(), {"a/t;a=1;b=2": f"{T + 1}:6"})
        self.assertIn("a/t;a=1;b=2", (self.mnt / "index,label=b:2.csv").read_text())

    def test_a_tag_makes_no_directory(self) -> None:
        self.send(f"df;dev=/dev/vda;q=a=b%3B;use=9%;z=%2F 1 {T}\n")
        self.assertEqual(list(self.lasts()),
                         ["df;dev=%2Fdev%2Fvda;q=a%3Db%3B;use=9%25;z=%2F"])
        self.assertIn("/dev/vda", self.definition(*self.lasts()))

    def test_a_metric_under_its_released_spelling_keeps_its_lines(self) -> None:
        (self.mnt / ".rrdfs/update").write_text(
            f"t;b=2;a=1 {T}:1\ndf;dev=/dev/vda {T}:1\n")
        self.send(f"t;b=2;a=1 2 {T + 1}\ndf;dev=/dev/vda 3 {T + 1}\n")
        self.assertEqual(self.lasts(), {"t;b=2;a=1": f"{T + 1}:2",
                                        "df;dev=/dev/vda": f"{T + 1}:3"})

    def test_what_is_no_tag_stays_in_the_name(self) -> None:
        names = ["t;x", "t;", "t;a=1;a=2", "t;a="]
        self.send("".join(f"{name} 1 {T}\n" for name in names))
        self.assertEqual(sorted(self.lasts()), sorted(names))

    def test_long_names_are_cut_and_stay_apart(self) -> None:
        for n in 1, 2, 1:
            self.send(f"t;a={'é' * 200}{n} {n} {T}\n")
        self.assertEqual(sorted(self.lasts().values()), [f"{T}:1", f"{T}:2"])
        for name in self.lasts():
            self.assertRegex(name, "^t;a=é{117}~[0-9a-f]{16}$")
            self.assertIn("é" * 200, self.definition(name))


class Influx(DialectCase):
    stream = "influx"

    def test_fields_are_sources_and_tags_name_the_metric(self) -> None:
        self.send(f"cpu,host=a,core=0 user=0.5,n=-12i,big=18446744073709551615u,"
                  f"up=t,down=FALSE,e=1e3 {T}000000000\n")
        self.assertEqual(self.lasts(), {
            "cpu;core=0;host=a": f"{T}:0.5:-12:18446744073709551615:1:0:1000"})
        self.assertEqual(re.findall(r"name: (\w+)", self.definition(*self.lasts())),
                         ["user", "n", "big", "up", "down", "e"])

    def test_escapes_and_odd_names(self) -> None:
        self.send(f"a\\ b\\,c/d,k\\=1=x\\ y\\,z,p=C:\\tmp %\\ used=1,b\\=c=2 {T}\n"
                  f".. v=1 {T}\n.rrdfs v=2 {T}\n")
        name = "a b,c%2Fd;k%3D1=x y,z;p=C:\\tmp"
        self.assertEqual(self.lasts(), {
            name: f"{T}:1:2", "%2E.": f"{T}:1", "%2Errdfs": f"{T}:2"})
        self.assertEqual(re.findall(r"name: (\w+)", self.definition(name)),
                         ["used", "b_c"])

    def test_times_of_any_precision(self) -> None:
        self.send(f"s v=1 {T}\nms v=1 {T}250\nus v=1 {T}000001\n"
                  f"ns v=1 {T}000001999\nold v=1 {9 * 10**17}\n")
        self.assertEqual(self.lasts(), {
            "s": f"{T}:1", "ms": f"{T}.25:1", "us": f"{T}.000001:1",
            "ns": f"{T}.000001:1", "old": "900000000:1"})

    def test_a_new_field_adds_a_source_and_keeps_the_history(self) -> None:
        self.send(f"m a=1 {T}\nm a=2 {T + 10}\nm b=7,a=3 {T + 20}\n")
        self.send(f"m c=9 {T + 30}")
        self.assertEqual((self.mnt / "m/samples.csv").read_text().split(), [
            "time,a,b,c", f"{T},1,,", f"{T + 10},2,,", f"{T + 20},3,7,",
            f"{T + 30},,,9"])
        self.assertEqual(os.listdir(self.mnt / ".rrdfs/trash"), [])

    def test_text_is_left_out_with_a_warning(self) -> None:
        self.send(f'm a=1,note="x, \\"y=2\\" 5",b=2 {T}\nonly say="hi" {T}\n')
        self.assertEqual(self.lasts(), {"m": f"{T}:1:2"})
        self.assertRegex(self.errors(), r'warning.*"note" is text.*\n.*"say" is text')

    def test_mistakes_are_named(self) -> None:
        self.assertRefuses({
            "cpu": "NAME=VALUE", "cpu 5": "NAME=VALUE", "cpu a=1,": "NAME=VALUE",
            ",t=1 a=1": "no measurement", "cpu,t a=1": "a name and a value",
            "cpu,t=1,t=2 a=1": "twice", "cpu a=1,a=2": "two sources",
            "cpu a=": "empty", "cpu a=1x": "1x", 'cpu a="b': "closing quote",
            "cpu a=1 b=2": "no time", f"cpu a=1 {T} 5": str(T), "cpu %=1": "letter"})


class Prometheus(DialectCase):
    stream = "prometheus"

    def type_of(self, name: str) -> str:
        return str(re.findall(r"type: (\w+)", self.definition(name))[0])

    def test_the_type_comment_picks_the_type(self) -> None:
        types = {"up": "gauge", "req_total": "dderive", "req_totals": "gauge",
                 "gc;quantile=0.5": "gauge", "gc_sum": "dderive",
                 "h_bucket;le=+Inf": "dderive", "h_count": "dderive",
                 "om_total": "dderive", "om_created": "gauge"}
        self.send("# HELP up TYPE counter\nup 1\n# TYPE req_total counter\n"
                  "req_total 5\nreq_totals 1\n# TYPE gc summary\n"
                  'gc{quantile="0.5"} NaN\ngc_sum 1e-3\n# TYPE h histogram\n'
                  'h_bucket{le="+Inf"} 3 # {id="a"} 1\nh_count 3\n'
                  "# TYPE om counter\nom_total 1\nom_created 1.7e9\n# EOF\n")
        self.assertEqual({name: self.type_of(name) for name in self.lasts()}, types)

    def test_a_counter_gives_rates_and_a_reset_no_spike(self) -> None:
        for n, count in enumerate((100, 150.5, 0, 20)):
            self.send(f"# TYPE c counter\nc {count} {T + 10 * n}000\n")
        rows = (self.mnt / f"c/data,start={T},end={T + 30}.csv").read_text()
        self.assertEqual([row.split(",")[1] for row in rows.split()[1:]],
                         ["5.05", "", "2"])

    def test_labels_keep_their_text(self) -> None:
        self.send(f'm{{b="x}} #\\"y\\"\\\\\\n", a = "/dev/vda",none="",}} +Inf {T}.5\n'
                  f"e{{}}\t2\t{T}000\n")
        self.assertEqual(self.lasts(), {
            'm;a=%2Fdev%2Fvda;b=x} #"y"\\\n': f"{T}.5:inf", "e": f"{T}:2"})

    def test_mistakes_are_named(self) -> None:
        self.assertRefuses({
            "404 page not found": "text format", "<html>": "text format",
            'm{a="b" 1': "text format", "m{a=b} 1": "text format",
            "m{ 1": "text format", "m{": "text format", "m": "empty",
            "m one": "one", 'm{a="1",a="2"} 1': "twice", "m 1 -5": "no time"})
