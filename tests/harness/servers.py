"""Peers that a test starts on loopback."""

import signal
import socket
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .commands import Word, environment, identity, wait_until


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def port_answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server:
    """A program that stays in the foreground. See TestCase.serve()."""

    def __init__(self, words: Sequence[Word], log: Path,
                 ready: Callable[[], object],
                 env: Mapping[str, str] | None = None,
                 uid: int | None = None) -> None:
        self.command = [str(word) for word in words]
        self.log_path = log
        self.ready = ready
        self.env = env
        self.uid = uid
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> "Server":
        with open(self.log_path, "ab") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                cwd=self.log_path.parent, env=environment(self.env),
                **identity(self.uid))
        wait_until(self._is_ready, self.command[0])
        return self

    def _is_ready(self) -> object:
        assert self.process and self.process.poll() is None, (
            f"{self.command[0]} exited:\n{self.log()}")
        return self.ready()

    def signal(self, number: int) -> None:
        if self.process:
            self.process.send_signal(number)

    def stop(self) -> None:
        if self.process:
            self.signal(signal.SIGTERM)
            self.process.wait()
            self.process = None

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")
