"""Running other programs, and waiting for things."""

import os
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from .places import RRDFS, RRDFSCTL

T = TypeVar("T")
Word = str | int | float | Path


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """Ours, in UTC, with the programs under test first on the PATH."""
    path = [RRDFS.parent, RRDFSCTL.parent, os.environ["PATH"], "/usr/sbin"]
    inherited = {name: value for name, value in os.environ.items()
                 if not name.lower().endswith("_proxy")
                 and name != "RRDCACHED_ADDRESS"}
    return {**inherited, "TZ": "UTC", "LC_ALL": "C.UTF-8",
            "PATH": ":".join(map(str, path)), **(extra or {})}


def identity(uid: int | None) -> dict[str, Any]:
    """Popen's arguments for running as `uid`, with a group of that number."""
    if uid is None:
        return {}
    return {"user": uid, "group": uid, "extra_groups": []}


def run(*words: Word, check: bool = True, stdin: str = "",
        cwd: Path | None = None, env: Mapping[str, str] | None = None,
        uid: int | None = None,
        timeout: float = 600) -> subprocess.CompletedProcess[str]:
    """Runs a program to its end. With `check`, it must succeed."""
    command = [str(word) for word in words]
    done = subprocess.run(command, input=stdin, capture_output=True, cwd=cwd,
                          encoding="utf-8", errors="surrogateescape",
                          env=environment(env), timeout=timeout,
                          **identity(uid))
    if check and done.returncode != 0:
        raise AssertionError(f"{command} exited with {done.returncode}:\n"
                             f"{done.stdout[-4000:]}{done.stderr[-4000:]}")
    return done


def sh(script: str, **how: Any) -> subprocess.CompletedProcess[str]:
    return run("sh", "-ec", script, **how)


def bash(script: str, **how: Any) -> subprocess.CompletedProcess[str]:
    return run("bash", "-o", "pipefail", "-ec", script, **how)


def dash(script: str, **how: Any) -> subprocess.CompletedProcess[str]:
    return run("dash", "-ec", script, **how)


def rrdtool(*words: Word, **how: Any) -> str:
    """What the real rrdtool prints."""
    return run("rrdtool", *words, **how).stdout


class RrdtoolPipe:
    """`rrdtool -`: many commands for the price of one process."""

    def __init__(self, cwd: Path | None = None,
                 env: Mapping[str, str] | None = None) -> None:
        self.process = subprocess.Popen(
            ["rrdtool", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            text=True, cwd=cwd, env=environment(env))

    def __call__(self, *words: Word, check: bool = True) -> str:
        """The output; without `check`, a refusal ends it as "ERROR: ..."."""
        assert self.process.stdin and self.process.stdout
        print(*words, file=self.process.stdin, flush=True)
        lines: list[str] = []
        for line in self.process.stdout:
            if line.startswith("OK u:"):
                return "".join(lines)
            lines.append(line)
            if line.startswith("ERROR:"):
                if check:
                    raise AssertionError(f"rrdtool {words}: {line}")
                return "".join(lines)
        raise AssertionError(f"rrdtool died of {words}")

    def close(self) -> None:
        self.process.communicate()

    def __enter__(self) -> "RrdtoolPipe":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def wait_until(condition: Callable[[], T | None], what: str = "a condition",
               timeout: float = 60) -> T:
    """Returns the first true value of `condition`."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s in vain for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value
