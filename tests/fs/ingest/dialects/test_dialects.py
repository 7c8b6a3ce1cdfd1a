"""The streams for other people's lines, and the rule that names tagged series."""

import errno
import json
import os
import re
import urllib.request

from harness import MountTestCase, free_port, port_answers, run

T = 1700000000


class DialectCase(MountTestCase):
    config = """
        templates:
          - {match: bare, archives: [{keep: 10m}], samples: 0}
          - {match: "*", archives: [{keep: 10m}], samples: 1KiB}
    """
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

    def test_tags_have_one_spelling_whatever_metrics_there_are(self) -> None:
        (self.mnt / ".rrdfs/update").write_text(f"t;b=2;a=1 {T}:1\n")
        self.send(f"t;b=2;a=1 2 {T + 1}\n")
        self.assertEqual(self.lasts(), {"t;b=2;a=1": f"{T}:1", "t;a=1;b=2": f"{T + 1}:2"})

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
        self.assertRegex(self.definition(name), r"name: used_\w{8},.*\n.*name: b_c_\w{8},")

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

    def test_lines_of_one_series_and_time_make_one_sample(self) -> None:
        for name, options in ("m", ""), ("r", ",old=replace"), ("bare", ""):
            for t, n in (T, 1), (T + 10, 2):
                self.send(f"{name} a={n} {t}\nother v=1 {T}\n{name} b={n}0 {t}\n", options)
                self.send(f"{name} c={n}00 {t}\n{name} a={n} {t}\n", options)
            self.assertEqual(self.lasts()[name], f"{T + 10}:2:20:200")
            rows = (self.mnt / name / f"data,start={T},end={T + 10}.csv").read_text()
            self.assertEqual(rows.split()[1:], [f"{T + 10},2,20,200"], name)
        self.assertEqual((self.mnt / "m/samples.csv").read_text().split()[1:],
                         [f"{T},1,10,100", f"{T + 10},2,20,200"])
        for line, options in (f"m b=21 {T + 10}\n", ""), (f"m b=1 {T + 5}\n", ",old=refuse"):
            with self.assertErrno(errno.ETIME):
                self.send(line, options)

    def test_a_line_for_each_field_is_as_one_line_with_all(self) -> None:
        for name, between in ("joined", " {t}\n{name} "), ("one", ","):
            self.send("".join(
                f"{name} " + between.format(name=name, t=t).join(
                    f"f{n}={n + t % 100}" for n in range(count)) + f" {t}\n"
                for t, count in ((T, 3), (T + 10, 300), (T + 20, 2), (T + 30, 400))))
        for file in "samples.csv", f"data,start={T},end={T + 30}.csv":
            self.assertEqual((self.mnt / "joined" / file).read_text(),
                             (self.mnt / "one" / file).read_text())
        self.assertEqual(self.lasts()["joined"].split(":")[-2:], ["428", "429"])

    def test_a_bad_part_takes_no_other_with_it(self) -> None:
        self.send(f"m a=1,b=1,c=1 {T}\n")
        with self.assertErrno(errno.ETIME):
            self.send(f"m a=2 {T + 10}\nm a=3 {T + 10}\nm b=4 {T + 10}\nm d=5 {T + 10}\n")
        self.assertEqual(self.lasts(), {"m": f"{T + 10}:2:4:1:5"})
        self.assertRegex(self.errors(), r'\A.*"m a=3 .*\n\Z')

    def test_a_second_line_inside_a_step_keeps_the_mean(self) -> None:
        for t in 2, 5, 12, 18, 25, 41:
            self.send("".join(f"{name} {field}={t} {T + t}\n"
                              for name in ("m", "bare") for field in "ab"))
        for name, field in ("m", "a"), ("m", "b"), ("bare", "a"):
            rows = self.mnt / name / f"data,source={field},start={T},end={T + 40}.csv"
            self.assertEqual([row.split(",")[1] for row in rows.read_text().split()[1:]],
                             ["3.5", "13.2", "25", "25"], name)

    def test_so_do_lines_of_one_write_that_mean_now(self) -> None:
        for _ in range(2):
            self.send("m a=1\nm b=2\nm a=3\n")
        samples = (self.mnt / "m/samples.csv").read_text().split()[1:]
        self.assertEqual([line.partition(",")[2] for line in samples], ["1,2", "3,"] * 2)

    def test_text_is_left_out_with_a_warning(self) -> None:
        self.send(f'm a=1,note="x, \\"y=2\\" 5",b=2 {T}\nonly say="hi" {T}\n')
        self.assertEqual(self.lasts(), {"m": f"{T}:1:2"})
        self.assertRegex(self.errors(), r'warning.*"note" is text.*\n.*"say" is text')
        told = self.errors()
        self.send(f'm a=1,note="z" {T + 1}\nonly say="hi" {T + 1}\n')
        self.assertEqual(self.errors(), told)

    def test_mistakes_are_named(self) -> None:
        self.assertRefuses({
            "cpu": "NAME=VALUE", "cpu 5": "NAME=VALUE", "cpu a=1,": "NAME=VALUE",
            ",t=1 a=1": "no measurement", "cpu,t a=1": "a name and a value",
            "cpu,t=1,t=2 a=1": "twice", "cpu a=1,a=2": "two sources",
            "cpu a=": "empty", "cpu a=1x": "1x", 'cpu a="b': "closing quote",
            "cpu a=1 b=2": "no time", f"cpu a=1 {T} 5": str(T)})


class Statsd(DialectCase):
    stream = "statsd"

    def figures(self, name: str, *keys: str) -> list[float]:
        summary = json.loads((self.mnt / name / "summary,start=-1h.json").read_text())
        return [summary["sources"]["value"][key] for key in keys]

    def test_counters_add_up_with_their_sample_rates(self) -> None:
        self.send("a.hits:1|c\na.hits:1|c\na.hits:5|c|@0.1\na.hits:-2|c")
        self.assertEqual(self.figures("a/hits", "count", "total"), [13, 50])
        self.assertIn("percentiles: false", self.definition("a/hits"))

    def test_timers_have_percentiles(self) -> None:
        self.send("".join(f"t:10|{type}\n" for type in ("ms", "h", "d")) +
                  "t:500|ms|@0.25\n")
        count, low, high, median = self.figures("t", "count", "min", "max", "p50")
        self.assertEqual([count, low, high], [7, 10, 500])
        self.assertAlmostEqual(median, 500, delta=25)

    def test_a_sign_changes_a_gauge(self) -> None:
        self.send("g:+2|g\ng:10|g\ng:+5|g\ng:+5|g\ng:+0|g\n")
        self.fs.remount()
        self.send("g:-20.5|g\n")
        samples = (self.mnt / "g/samples.csv").read_text().split()[1:]
        self.assertEqual([line.partition(",")[2] for line in samples],
                         ["2", "10", "15", "20", "20", "-0.5"])

    def test_tags_of_any_style_name_one_metric(self) -> None:
        self.send(f"g:1|g|#url:http://a/b,canary|T{T}\n"
                  f"g,canary=true:+1|g|T{T + 1}|c:abc|#url:http://a/b\n"
                  f"g;url=http%3A//a/b;canary=true:+1|g|T{T + 2}\n")
        self.assertEqual(self.lasts(),
                         {"g;canary=true;url=http:%2F%2Fa%2Fb": f"{T + 2}:3"})

    def test_mistakes_are_named(self) -> None:
        self.assertRefuses({
            "a": "NAME:VALUE|TYPE", "a:1": "NAME:VALUE|TYPE", "a:1|x": "the type",
            "a:x:y|h": '"y"', "a:|s": "empty",
            ":1|c": "no name", "a:|c": "empty", "a:1|c|@0": "above 0",
            "a:1|c|@2": "at most 1", "a:1|c|0.1": "@RATE"})


class Prometheus(DialectCase):
    stream = "prometheus"

    def type_of(self, name: str) -> str:
        return str(re.findall(r"type: (\w+)", self.definition(name))[0])

    def test_the_type_comment_picks_the_type(self) -> None:
        types = {"up": "level", "req_total": "meter", "req_totals": "level",
                 "gc;quantile=0.5": "level", "gc_sum": "meter",
                 "h_bucket;le=+Inf": "meter", "h_count": "meter",
                 "om_total": "meter", "om_created": "level"}
        self.send("# HELP up TYPE counter\nup 1\n# TYPE req_total counter\n"
                  "req_total 5\nreq_totals 1\n# TYPE gc summary\n"
                  'gc{quantile="0.5"} NaN\ngc_sum 1e-3\n# TYPE h histogram\n'
                  'h_bucket{le="+Inf"} 3 # {id="a"} 1\nh_count 3\n'
                  "# TYPE om counter\nom_total 1\nom_created 1.7e9\n# EOF\n")
        self.assertEqual({name: self.type_of(name) for name in self.lasts()}, types)

    def test_without_a_type_comment_the_name_picks_it(self) -> None:
        types = {"req_total": "meter", "thread_count": "level", "h_bucket": "meter",
                 "h_count": "meter", "gc_sum": "meter", "gc_count": "meter", "up": "level"}
        self.send("".join(f"{name} 1\n" for name in types)
                  + "# TYPE mem_total gauge\nmem_total 1\n")
        self.assertEqual({name: self.type_of(name) for name in self.lasts()},
                         types | {"mem_total": "level"})

    def test_a_counter_gives_rates_and_a_reset_no_spike(self) -> None:
        for n, count in enumerate((100, 150.5, 0, 20)):
            self.send(f"# TYPE c counter\nc {count} {T + 10 * n}000\n")
        rows = (self.mnt / f"c/data,start={T},end={T + 30}.csv").read_text()
        self.assertEqual([row.split(",")[1] for row in rows.split()[1:]],
                         ["5.05", "0", "2"])

    def test_under_keeps_two_hosts_apart(self) -> None:
        for n in 1, 2:
            self.send(f"up {n} {T}\n", f",under=hosts%2Fweb{n}.example.com")
        self.assertEqual(self.lasts(), {f"hosts/web{n}.example.com/up": f"{T}:{n}"
                                        for n in (1, 2)})

    def test_the_name_is_a_label_too(self) -> None:
        self.send(f'a:b{{le="1"}} 1 {T}\n')
        self.assertIn("a:b;le=1", (self.mnt / "index,label=__name__:a:b.csv").read_text())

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

    def test_quoted_names_and_blanks(self) -> None:
        self.send(f'# TYPE "my.name" counter\n{{"my.name"}} 5 {T}\nok{{"svc.name"="a"}} 5 {T}\n'
                  f'{{ a = "b", "x/y" }} 5 {T}\n{{__name__="n"}} 5 {T}\n'
                  f'sp 3 {T - 2}\nsp 4 {T - 1}\n')
        self.send(f'sp {{a="b"}} 5 {T}\nsp 5 {T}\n')
        self.assertEqual(self.lasts(), dict.fromkeys(
            ("my.name", "ok;svc.name=a", "x%2Fy;a=b", "n", "sp", "sp;a=b"), f"{T}:5"))
        self.assertEqual(self.type_of("my.name"), "meter")
        self.assertRefuses({'m{"n"} 1': "two names", '{a="b"} 1': "text format"})

    def test_a_real_exporter_is_stored_whole(self) -> None:
        port = free_port()
        self.serve("prometheus-node-exporter", f"--web.listen-address=127.0.0.1:{port}",
                   "--collector.disable-defaults", "--collector.cpu",
                   "--collector.meminfo", "--collector.filesystem",
                   "--collector.filesystem.mount-points-exclude=^/.",
                   ready=lambda: port_answers(port))
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        (self.tmp / "text").write_bytes(
            direct.open(f"http://127.0.0.1:{port}/metrics").read())
        run("cp", self.tmp / "text", self.mnt / ".rrdfs/prometheus")

        sent = [line for line in (self.tmp / "text").read_text().splitlines()
                if not line.startswith("#")]
        stored = self.lasts()
        self.assertEqual(sorted(float(last.split(":")[1]) for last in stored.values()),
                         sorted(float(line.split()[-1]) for line in sent))
        self.assertEqual(self.errors(), "")
        self.assertEqual([name for name in stored if "/" in name], [])
        self.assertEqual(self.type_of("node_cpu_seconds_total;cpu=0;mode=idle"),
                         "meter")
        self.assertEqual(self.type_of("node_memory_MemTotal_bytes"), "level")
        self.assertIn("node_filesystem_size_bytes",
                      (self.mnt / "index,label=mountpoint:%2F.csv").read_text())
