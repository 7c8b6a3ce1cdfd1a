"""Headless Chromium, driven through its DevTools pipe."""

import json
import os
import signal
import subprocess
from pathlib import Path
from typing import Any

from harness import wait_until

FLAGS = ("--headless --disable-gpu --disable-quic --no-first-run "
         "--disable-background-networking --disable-component-update "
         "--disable-sync --window-size=1200,900 --remote-debugging-pipe").split()


class Browser:
    def __init__(self, profile: Path) -> None:
        # Chromium's sandbox refuses root.
        flags = FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >&2', "sh",
             *flags, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL, bufsize=0, start_new_session=True)
        self._unread = b""
        self._calls = 0
        self._session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)

    def _receive(self) -> Any:
        assert self._process.stdout
        while b"\0" not in self._unread:
            more = self._process.stdout.read(65536)
            assert more, "Chromium has ended"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def call(self, method: str, **params: Any) -> Any:
        assert self._process.stdin
        self._calls += 1
        self._process.stdin.write(json.dumps({
            "id": self._calls, "method": method, "params": params,
            **self._session}).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._calls:
            pass
        return reply.get("result", {})

    def value(self, script: str) -> Any:
        """None if the script throws, as it may while a page loads."""
        return self.call("Runtime.evaluate", expression=script,
                         returnByValue=True).get("result", {}).get("value")

    def wait_for(self, script: str) -> None:
        wait_until(lambda: bool(self.value(script)), script)

    def close(self) -> None:
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
