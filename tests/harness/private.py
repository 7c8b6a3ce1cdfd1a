"""Tests that need root. Each runs again in a process of its own, as root in a
private mount namespace, where it may mount what it likes. There any user may
open /dev/fuse and ask for allow_other; the machine's settings stay as they are.
"""

import os
import shutil
import stat
import sys
import unittest
from pathlib import Path
from typing import Any

from .case import TestCase
from .commands import run
from .places import BUILD, FULL, PROJECT

# Two users who exist only there: pass them as `uid`.
ALICE, BOB = 4201, 4202

INSIDE = "RRDFS_TEST_PRIVATE"


def as_private_root() -> list[str]:
    """The words to put before a command."""
    if os.geteuid() == 0:
        return ["unshare", "--mount"]
    if shutil.which("sudo") and not run("sudo", "-n", "true",
                                        check=False).returncode:
        return ["sudo", "-n", "unshare", "--mount"]
    mapped = ["unshare", "--mount", "--map-root-user", "--map-auto"]
    if not run(*mapped, "true", check=False).returncode:
        return mapped
    raise AssertionError("this test needs root: run `sudo -v` first, or "
                         "install uidmap and have a range in /etc/subuid")


def open_fuse_to_all(folder: Path) -> None:
    run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", folder)
    (folder / "fuse.conf").write_text("user_allow_other\n")
    run("mount", "--bind", folder / "fuse.conf", "/etc/fuse.conf")
    # fusermount3 serves only users who have a name.
    (folder / "passwd").write_text(Path("/etc/passwd").read_text() + "".join(
        f"rrdfs-test-{uid}:x:{uid}:{uid}::/:/bin/sh\n" for uid in (ALICE, BOB)))
    run("mount", "--bind", folder / "passwd", "/etc/passwd")
    device = os.stat("/dev/fuse")
    if not device.st_mode & stat.S_IWOTH:
        os.mknod(folder / "fuse", stat.S_IFCHR, device.st_rdev)
        (folder / "fuse").chmod(0o666)
        run("mount", "--bind", folder / "fuse", "/dev/fuse")
    run("umount", folder)


class RootTestCase(TestCase):
    def setUp(self) -> None:
        assert INSIDE in os.environ
        super().setUp()
        open_fuse_to_all(self.tmp)

    def run(self, result: Any = None) -> Any:
        if INSIDE in os.environ:
            return super().run(result)
        stand_in = unittest.FunctionTestCase(self._run_inside,
                                             description=self.id())
        return stand_in.run(result)

    def _run_inside(self) -> None:
        done = run(*as_private_root(), "env", f"{INSIDE}=1",
                   f"RRDFS_BUILD={BUILD}", f"RRDFS_TEST_FULL={FULL:d}",
                   sys.executable, "-B", "-m", "unittest", "-v", self.id(),
                   cwd=PROJECT / "tests", check=False,
                   timeout=self.timeout + 60)
        if done.returncode != 0:
            self.fail(done.stdout + done.stderr)
        if "OK (skipped=1)" in done.stderr:
            self.skipTest(done.stderr.partition("skipped ")[2].split("\n")[0])
