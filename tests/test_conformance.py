"""Runs the conformance kit, each part in a process of its own."""

import os
import re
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


def all_passed(line):
    return re.match(r"[1-9]\d* passed", line) and not re.search(r"[1-9]\d* (failed|skipped)", line)


def test_operators():
    assert all_passed(summary("operators.py"))


@pytest.mark.parametrize(
    "choice", ["--ignore=test_tensorflow.py", "test_tensorflow.py"], ids=["others", "tensorflow"]
)
def test_programs(choice):
    pytest_run = "-m", "pytest", "-q", "-p", "no:cacheprovider"
    assert all_passed(summary(*pytest_run, choice, folder=KIT / "programs"))


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads and descriptors in /proc")
def test_rough_input():
    assert all_passed(summary("rough_input.py"))
