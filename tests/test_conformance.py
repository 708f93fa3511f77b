"""Runs the conformance kit, each part in a process of its own."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

KIT = Path(__file__).parent / "conformance"


def summary(*arguments, folder=KIT):
    """Return the last line that a part prints. Its programs need our commands on the path."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    options = {"cwd": folder, "env": os.environ | {"PATH": path}, "text": True}
    done = subprocess.run([sys.executable, *arguments], capture_output=True, **options)
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]
    return done.stdout.splitlines()[-1]


def test_operators():
    assert summary("operators.py") == "971 passed, 0 failed"


def test_programs():
    line = summary("-m", "pytest", "-q", "-p", "no:cacheprovider", folder=KIT / "programs")
    assert line.startswith("211 passed") and "skipped" not in line


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads and descriptors in /proc")
def test_rough_input():
    assert summary("rough_input.py") == "74 passed, 0 failed"
