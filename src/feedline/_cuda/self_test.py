"""Runs the self-test before a GPU is first used, and remembers a pass."""

import functools
import logging
import os
import subprocess
import sys
from pathlib import Path

from feedline._compiler.loader import digest_of
from feedline._core.cache_folder import publishing
from feedline._core.graph.device_forms import SelfTest
from feedline._cuda import driver
from feedline._cuda.binaries import cache_folder

_SELF_TEST_SECONDS = 600  # it compiles the first kernels, perhaps beside every other rank


def _all_code() -> list[Path]:
    """Device forms lie all over the package, and lean on the CPU's code."""
    return list(Path(__file__).parent.parent.rglob("*.py"))


@functools.cache
def passes(number: int, part: SelfTest) -> bool:
    """Test in another process: a fault in a kernel would end all use of CUDA in this one."""
    if os.environ.get("FEEDLINE_CUDA") == "force":
        return True
    record = cache_folder() / f"{part}.{digest_of(driver.versions(number), _all_code())}.passed"
    if record.exists():
        return True
    command = [sys.executable, "-m", "feedline._cli.self_test", str(number), part]
    paths = os.pathsep.join(filter(None, sys.path))
    try:
        if getattr(sys, "frozen", False):
            raise OSError("a frozen program cannot start Python; FEEDLINE_CUDA=force skips it.")
        subprocess.run(
            command,
            env={**os.environ, "FEEDLINE_CUDA": "force", "PYTHONPATH": paths},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SELF_TEST_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        lines = (getattr(error, "stderr", None) or b"").decode(errors="replace").splitlines()
        cause = lines[-1] if lines and not lines[-1].startswith("feedline:") else error
        logging.getLogger("feedline").warning(
            "feedline: GPU %d failed the self-test for %s, so that work stays on the CPU: %s",
            *(number, part, cause),
        )
        return False
    try:
        with publishing(record):
            return True
    except OSError:  # the test then runs at each start
        return True
