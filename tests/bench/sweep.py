"""Every feature through every interface, on a usual input and on ten times that.

A job's time is the CPU of the daemon and of the command, up to the end of the
checkpoint that saves its work. Its memory is how far the daemon's grew."""

import functools
import os
import re
import resource
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import bash, free_port, wait_until
from harness.listeners import listener, listening

from .report import digits, seconds, size
from .rig import Rig, checkpoint, expect, written_bytes
from .sweep_inputs import make_input, now
from .sweep_jobs import CONFIG, SHELL, STORIES, Job

Cost = tuple[float, float, float]  # time, memory, bytes written
NOISE: Cost = 0.005, 4 << 20, 1 << 20  # a cost counts as at least this
GROWTH = 20  # for ten times the job: sorting and the processor's caches take some


class Peer(SimpleHTTPRequestHandler):
    """An exporter of the inputs, and a receiver of anything."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


class Stage:
    """The daemon of one story at the size `n`."""

    def __init__(self, rig: Rig, n: int) -> None:
        self.n, self.inputs, self.out = n, rig.folder / f"inputs-{n}", rig.new_folder()
        self.inputs.mkdir(exist_ok=True)
        peer = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Peer, directory=self.inputs))
        threading.Thread(target=peer.serve_forever, args=[0.05], daemon=True).start()
        rig.callback(peer.server_close)
        port, peer_url = free_port(), f"http://127.0.0.1:{peer.server_port}"
        self.ports = {name: free_port() for name in ("update", "graphite", "statsd", "influx")}
        self.fs = rig.rrdfs(CONFIG.format(out=self.out, peer=peer_url) + listening(
            listener("http", port, write=True, max_metrics="none"),
            *(listener(name, f"{way}:127.0.0.1:{at}", under=way, max_metrics="none")
              for name, at in self.ports.items() for way in ("tcp", "udp"))))
        self.env = {name: str(value) for name, value in {
            "n": n, "now": now(), "in": self.inputs, "out": self.out, "peer": peer_url,
            "url": f"http://127.0.0.1:{port}", "config": self.fs.config_path, "pid": self.fs.pid,
            "sock": f"unix:{self.out}/sock", "XDG_STATE_HOME": self.out}.items()}

    def send(self, door: str, file: Path) -> str:
        with socket.socket(socket.AF_INET if door in self.ports else socket.AF_UNIX) as link:
            link.connect(("127.0.0.1", self.ports[door]) if door in self.ports else f"{self.out}/sock")
            replies = ThreadPoolExecutor().submit(link.makefile("rb").read)
            link.sendall(file.read_bytes())
            link.shutdown(socket.SHUT_WR)
            expect(re.findall(rb"^-1 .*", replies.result(), re.M), [], "failed requests")
            return replies.result().decode()

    def scatter(self, door: str, file: Path) -> None:
        """Sends datagrams of whole lines, and no faster than they are read. The last
        is an empty line: that is read only when all before it are stored."""
        port = self.ports[door]
        unread = re.compile(rf":{port:04X} \S+ 07 \w+:(?!0{{8}})")
        datagrams = re.findall(rb"(?s).{1,1400}\n", file.read_bytes())
        with socket.socket(type=socket.SOCK_DGRAM) as link:
            for batch in [datagrams[i:i + 32] for i in range(0, len(datagrams), 32)] + [[b"\n"]]:
                for datagram in batch:
                    link.sendto(datagram, ("127.0.0.1", port))
                wait_until(lambda: not unread.search(Path("/proc/net/udp").read_text()), "an empty queue")

    def do(self, command: str) -> bool:
        """Whether it had any effect or answer."""
        before = self.fs.stats()
        if sent := re.fullmatch(r"send (\w+) \$in/(\S+)", command):
            answer = bool(self.send(sent[1], self.inputs / sent[2]))
        elif sent := re.fullmatch(r"scatter (\w+) \$in/(\S+)", command):
            self.scatter(sent[1], self.inputs / sent[2])
            answer = False
        else:
            bash(f"{SHELL}\n{{ {command}\n}} > $out/answer", cwd=self.fs.mountpoint, env=self.env)
            answer = bool((self.out / "answer").stat().st_size)
        after = self.fs.stats()
        if after["rrdfs_refusals_total"] > before["rrdfs_refusals_total"] and "refused" not in command:
            raise AssertionError(f"{command}:\n{(self.fs / '.rrdfs/errors').read_text()[-999:]}")
        changed = after["rrdfs_journal_written_bytes_total"] > before["rrdfs_journal_written_bytes_total"]
        if changed:
            checkpoint(self.fs)
        return answer or changed

    def used(self) -> Cost:
        """So far. The holder has the bill of the servers that have left."""
        server, commands = self.fs.server_pid, resource.getrusage(resource.RUSAGE_CHILDREN)
        ticks = Path(f"/proc/{self.fs.pid}/stat").read_text().rpartition(")")[2].split()[13:15]
        peak, = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server}/status").read_text())
        return (time.clock_gettime(~server << 3 | 2) + commands.ru_utime + commands.ru_stime
                + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"),
                int(peak) << 10, written_bytes(server) + written_bytes(self.fs.pid))

    def measure(self, job: Job) -> list[float]:
        name, *preparations, command = job
        for file in re.findall(r"\$(?:in|peer)/([\w.-]+)", " ".join(job)):
            make_input(self.inputs / file, self.n)
        for preparation in preparations:
            self.do(preparation)
        Path(f"/proc/{self.fs.server_pid}/clear_refs").write_text("5")  # forgets the peak
        before = self.used()
        expect(self.do(command), True, f"an effect of {name}")
        return [max(after - then, 0) for after, then in zip(self.used(), before)]


def every(rig: Rig) -> None:
    """each feature by each interface: time, memory and bytes written at 1× and 10×"""
    chosen = {story: [job for job in jobs if re.search(rig.jobs, f"{story}/{job[0]}")]
              for story, jobs in STORIES.items()}
    expect(any(chosen.values()), True, f"a job named {rig.jobs}")
    for story, jobs in chosen.items():
        if not jobs:
            continue
        stages = [Stage(rig, n) for n in rig.size([10, 100], [1])]
        first = STORIES[story][0]
        for job in [first] * (first not in jobs) + jobs:
            costs = [stage.measure(job) for stage in stages]
            kinds = list(zip(costs[0], costs[-1], NOISE, (seconds, size, size)))
            growth = max(large / max(usual, noise) for usual, large, noise, _ in kinds)
            rig.report.line(f"{story}/{job[0]}"[:40], "".join(
                f"{unit(usual):>9} {unit(large):<10}" for usual, large, _, unit in kinds),
                f"{digits(growth)}×", f"≤ {GROWTH}×", growth <= GROWTH)
        for stage in stages:
            rig.discard(stage.fs)
