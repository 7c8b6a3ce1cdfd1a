"""Where things are, and how much to run."""

import os
import unittest
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RRDFS_BUILD", PROJECT / "build")).resolve()
RRDFS = BUILD / "fs/daemon/rrdfs"
RRDFSCTL = BUILD / "fs/ctl/rrdfsctl"

FULL = os.environ.get("RRDFS_TEST_FULL") == "1"


def samples() -> Path:
    """The folder of other programs' files. Skips the test if it is absent."""
    folder = PROJECT.parent / "shared/samples"
    if not folder.is_dir():
        raise unittest.SkipTest(f"no sample files in {folder}")
    return folder
