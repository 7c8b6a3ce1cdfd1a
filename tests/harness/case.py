"""The base of every test: a folder of its own, a time limit, a clean end."""

import contextlib
import errno
import os
import shutil
import signal
import tempfile
import threading
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .commands import Word
from .daemon import Daemon, detach_mounts_under
from .places import FULL
from .servers import Server


class TestCase(unittest.TestCase):
    """A subclass's setUp() must call this one."""

    timeout = 3600 if FULL else 180
    maxDiff = 4000

    def setUp(self) -> None:
        self.tmp = Path(tempfile.mkdtemp(prefix="rrdfs-test-")).resolve()
        self.tmp.chmod(0o755)
        self._started: list[Daemon | Server] = []
        self.addCleanup(self._remove_folder)

        signal.signal(signal.SIGALRM, self._on_alarm)
        watchdog = threading.Timer(self.timeout, self._on_timeout)
        watchdog.daemon = True
        watchdog.start()
        self.addCleanup(watchdog.cancel)

    def _remove_folder(self) -> None:
        detach_mounts_under(self.tmp)
        shutil.rmtree(self.tmp)

    def _on_timeout(self) -> None:
        # Only the daemon's death frees a thread that waits for its reply.
        os.kill(os.getpid(), signal.SIGALRM)
        for process in self._started:
            process.signal(signal.SIGKILL)

    def _on_alarm(self, *_: object) -> None:
        self.fail(f"timed out after {self.timeout} s")

    def daemon(self, **how: Any) -> Daemon:
        """A daemon that has not started yet. Takes Daemon's arguments."""
        daemon = Daemon(self.tmp / f"daemon{len(self._started)}", **how)
        self._started.append(daemon)
        self.addCleanup(daemon.close)
        return daemon

    def mount(self, **how: Any) -> Daemon:
        return self.daemon(**how).start()

    def serve(self, *words: Word, ready: Callable[[], object],
              **how: Any) -> Server:
        """Starts a peer, and waits until ready() is true."""
        log = self.tmp / f"server{len(self._started)}.log"
        server = Server(words, log, ready, **how)
        self._started.append(server)
        self.addCleanup(server.stop)
        return server.start()

    @contextlib.contextmanager
    def assertErrno(self, code: int) -> Iterator[None]:
        with self.assertRaises(OSError) as caught:
            yield
        self.assertEqual(errno.errorcode.get(caught.exception.errno),
                         errno.errorcode[code])


class MountTestCase(TestCase):
    """Each test begins with a daemon, self.fs, mounted on self.mnt."""

    config: str | None = None
    options: str | None = None

    def setUp(self) -> None:
        super().setUp()
        self.fs = self.mount(config=self.config, options=self.options)
        self.mnt = self.fs.mountpoint
