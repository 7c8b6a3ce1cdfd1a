"""Talking to the listeners of `listen:`, all on loopback."""

import http.client
import json
import os
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .case import TestCase
from .commands import wait_until
from .servers import free_port


def listener(protocol: str, address: int | str, **more: object) -> dict[str, object]:
    """An entry of `listen:`. A number is a TCP port; a port has our rights."""
    if isinstance(address, int):
        address = f"tcp:127.0.0.1:{address}"
    user = {} if address.startswith("unix:") else {"user": str(os.geteuid())}
    return {"protocol": protocol, "address": address, **user, **more}


def listening(*listeners: Mapping[str, object]) -> str:
    return f"listen: {json.dumps(listeners, default=str)}\n"


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()


def ask(port: int, path: str, body: bytes | None = None, method: str = "",
        **headers: str) -> Reply:
    """A POST if there is a body. A header's "-" is written "_"."""
    link = http.client.HTTPConnection("127.0.0.1", port)
    try:
        link.request(method or ("GET" if body is None else "POST"), path, body,
                     {name.replace("_", "-"): value
                      for name, value in headers.items()})
        reply = link.getresponse()
        return Reply(reply.status, reply.headers, reply.read())
    finally:
        link.close()


class ListenerTestCase(TestCase):
    def setUp(self) -> None:
        super().setUp()
        self.port = free_port()

    def listen(self, *listeners: Mapping[str, object], config: str = "",
               **how: Any) -> None:
        """Mounts self.fs on self.mnt."""
        self.fs = self.mount(config=listening(*listeners) + config, **how)
        self.mnt = self.fs.mountpoint

    def connect(self, text: str = "", port: int = 0) -> socket.socket:
        client = socket.create_connection(("127.0.0.1", port or self.port))
        self.addCleanup(client.close)
        client.sendall(text.encode())
        return client

    def send(self, text: str, port: int = 0) -> None:
        """Returns once the daemon is done with it, and has hung up."""
        client = self.connect(text, port)
        client.shutdown(socket.SHUT_WR)
        self.assertClosed(client)

    def assertClosed(self, client: socket.socket) -> None:
        try:
            self.assertEqual(client.recv(100), b"")
        except ConnectionResetError:
            pass

    def last(self, metric: str) -> str:
        file = self.mnt / metric / "last"
        return file.read_text().strip() if file.exists() else ""

    def await_last(self, metric: str, line: str) -> None:
        wait_until(lambda: self.last(metric) == line, f"{line} in {metric}")

    def errors(self) -> str:
        return (self.mnt / ".rrdfs/errors").read_text()
