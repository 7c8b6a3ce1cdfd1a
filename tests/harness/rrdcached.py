"""Talking to an rrdcached socket, be it rrdfs's or the real one's."""

import socket
from pathlib import Path
from typing import Any

from .case import TestCase
from .daemon import Daemon

START = 1700000100
LAYOUT = (f"-b {START} -s 300 DS:in:COUNTER:600:0:U DS:load:GAUGE:600:U:U "
          "RRA:AVERAGE:0.5:1:12 RRA:MAX:0.5:3:12")


class Client:
    """`address` is a unix socket, or a port on loopback."""

    def __init__(self, address: Path | int) -> None:
        is_port = isinstance(address, int)
        self.socket = socket.socket(
            socket.AF_INET if is_port else socket.AF_UNIX)
        try:
            self.socket.connect(
                ("127.0.0.1", address) if is_port else str(address))
        except OSError:
            self.socket.close()
            raise
        self.replies = self.socket.makefile("rb")

    def send(self, text: str) -> None:
        self.socket.sendall(text.encode(errors="surrogateescape"))

    def line(self) -> str:
        line = self.replies.readline()
        if not line:
            raise ConnectionError("the server hung up")
        return line.decode(errors="surrogateescape").removesuffix("\n")

    def reply(self) -> list[str]:
        status = self.line()
        return [status] + [self.line() for _ in range(int(status.split()[0]))]

    def ask(self, request: str) -> list[str]:
        self.send(request + "\n")
        return self.reply()

    def status(self, request: str) -> str:
        return self.ask(request)[0]

    def must(self, request: str) -> list[str]:
        """The lines after a status of success."""
        status, *lines = self.ask(request)
        assert not status.startswith("-"), f"{request}: {status}"
        return lines

    def until_closed(self, requests: str) -> bytes:
        self.send(requests)
        return self.replies.read()

    def close(self) -> None:
        self.replies.close()
        self.socket.close()


def answers(address: Path | int) -> bool:
    try:
        Client(address).close()
    except OSError:
        return False
    return True


class SocketTestCase(TestCase):
    def socket_config(self, more: str = "") -> str:
        return f"rrdcached: {{listen: 'unix:{self.tmp}/run/sock'{more}}}\n"

    def listen(self, config: str | None = None, **how: Any) -> Daemon:
        """Mounts self.fs on self.mnt, listening on self.address."""
        self.address = self.tmp / "run/sock"
        self.fs = self.mount(config=config or self.socket_config(), **how)
        self.mnt = self.fs.mountpoint
        return self.fs

    def connect(self, address: Path | int | None = None) -> Client:
        client = Client(address or self.address)
        self.addCleanup(client.close)
        return client

    def start_real_rrdcached(self) -> tuple[Path, Path]:
        """Its socket and its base directory."""
        address, base = self.tmp / "real.sock", self.tmp / "real"
        base.mkdir()
        self.serve("rrdcached", "-g", "-l", f"unix:{address}", "-b", base, "-B",
                   "-R", "-p", self.tmp / "real.pid",
                   ready=lambda: answers(address))
        return address, base
