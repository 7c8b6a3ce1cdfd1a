"""Forwarding to the real VictoriaMetrics and Prometheus."""

import json
import time
import urllib.request
from pathlib import Path

from harness import FULL, Daemon, Server, TestCase, free_port, wait_until
from mount.test_forward import await_all, put, tally

ROUND = 5000 if FULL else 200  # samples of each metric, in each of four rounds
PATHS = ["web/load", "web/net"]


class ServerTestCase(TestCase):
    def setUp(self) -> None:
        super().setUp()
        self.address = f"127.0.0.1:{free_port()}"
        self.start_ms = (int(time.time()) - 1200) * 1000

    def get(self, path: str) -> str:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://{self.address}/{path}") as reply:
                return str(reply.read().decode()) or "empty"
        except OSError:
            return ""

    def stored(self) -> dict[tuple[str, str], dict[int, float]]:
        self.get("internal/force_flush")  # VictoriaMetrics' own
        text = self.get("api/v1/query?nocache=1&query=rrdfs_value[1h]")
        return {(series["metric"]["instance"], series["metric"]["path"]):
                {round(when * 1000): float(value)
                 for when, value in series["values"]}
                for series in json.loads(text)["data"]["result"]}

    def host(self, name: str) -> Daemon:
        return self.mount(config=f"forward: {{instance: {name}, "
                          f"url: 'http://{self.address}/api/v1/write'}}\n")

    def samples(self, first: int, count: int) -> dict[int, float]:
        return {self.start_ms + 10 * n: n / 4
                for n in range(first, first + count)}

    def write_round(self, hosts: list[Daemon], number: int) -> None:
        for fs in hosts:
            put(fs, *(f"{path} {when}:{value}" for path in PATHS for when, value
                      in self.samples(number * ROUND, ROUND).items()))

    def check_that_nothing_is_lost(self, server: Server) -> None:
        hosts = one, two = [self.host("one"), self.host("two")]
        self.write_round(hosts, 0)
        for fs in hosts:
            await_all(fs, len(PATHS) * ROUND)
        server.stop()

        self.write_round(hosts, 1)
        wait_until(lambda: tally(two, "retries"))
        one.kill()
        one.start()
        self.write_round(hosts, 2)
        server.start()

        self.write_round(hosts, 3)
        two.kill()
        two.start()
        expected = {(name, path): self.samples(0, 4 * ROUND)
                    for name in ("one", "two") for path in PATHS}
        wait_until(lambda: self.stored() == expected, "every sample", 120)


class VictoriaMetrics(ServerTestCase):
    def test_every_sample_arrives_through_an_outage_and_kills(self) -> None:
        self.check_that_nothing_is_lost(self.serve(
            "victoria-metrics", f"-httpListenAddr={self.address}",
            f"-storageDataPath={self.tmp}/data", "-search.disableCache",
            ready=lambda: self.get("health")))


class Prometheus(ServerTestCase):
    def prometheus(self) -> Server:
        config: Path = self.tmp / "prometheus.yml"
        config.write_text("scrape_configs: []\n")
        return self.serve(
            "prometheus", f"--web.listen-address={self.address}",
            f"--config.file={config}", f"--storage.tsdb.path={self.tmp}/data",
            "--web.enable-remote-write-receiver",
            ready=lambda: self.get("-/ready"))

    def test_every_sample_arrives_through_an_outage_and_kills(self) -> None:
        self.check_that_nothing_is_lost(self.prometheus())

    def test_samples_that_are_too_old_cost_no_others(self) -> None:
        self.prometheus()
        fs = self.host("one")
        now = self.start_ms
        put(fs, f"a {now}:1")
        await_all(fs, 1)
        put(fs, f"a {now + 1}:2", "b 1700000000:3", f"b {now}:4",
            f"c {now}:U", f"c {now + 1}:5")
        await_all(fs, 6)
        self.assertEqual(self.stored(), {("one", "a"): {now: 1, now + 1: 2},
                                         ("one", "b"): {now: 4},
                                         ("one", "c"): {now + 1: 5}})
        self.assertEqual(tally(fs, "dropped"), 1)
