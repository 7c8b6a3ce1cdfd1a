"""What the tests on a real mount share. See docs/testing.md."""

from .case import MountTestCase, TestCase
from .commands import RrdtoolPipe, bash, dash, rrdtool, run, sh, wait_until
from .daemon import Daemon, is_mounted
from .places import BUILD, FULL, PROJECT, RRDFS, RRDFSCTL, samples
from .private import ALICE, BOB, RootTestCase
from .servers import Server, free_port, port_answers

__all__ = [
    "ALICE", "BOB", "BUILD", "FULL", "PROJECT", "RRDFS", "RRDFSCTL",
    "Daemon", "MountTestCase", "RootTestCase", "RrdtoolPipe", "Server",
    "TestCase", "bash", "dash", "free_port", "is_mounted", "port_answers",
    "rrdtool", "run", "samples", "sh", "wait_until",
]
