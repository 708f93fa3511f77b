"""Runs each framework's checks in a process of its own.

They need virtual devices, which must be set up before a framework starts, and JAX's threads would
make every later fork in this process unsafe.
"""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

CHECKS = sorted((Path(__file__).parent / "frameworks").glob("check_*.py"))


@pytest.mark.parametrize("checks", CHECKS, ids=lambda path: path.stem.removeprefix("check_"))
def test_plugin(checks):
    framework = checks.stem.split("_")[1]
    if importlib.util.find_spec(framework) is None:
        pytest.skip(f"{framework} is not installed")
    # The frameworks' own warnings are not ours to fix.
    options = ["-q", "-p", "no:cacheprovider", "-W", "default"]
    result = subprocess.run(
        [sys.executable, "-m", "pytest", *options, checks], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
