"""Test other platforms from Debian on x86-64: `python check.py oldest newest arm windows macos`.

Each Python is set up in build/platforms by the script of its name. They need apt and micromamba,
and root to install Wine. `here` runs the same tests on this Python, with nothing set up.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
ROOT = TOOLS.parents[1]

# The decoders, readers and workers. These need no framework, and not DALI.
TESTS = [
    *(f"codecs/test_{name}.py" for name in ("jpeg", "suspect_jpegs", "png", "image_formats")),
    *(f"datasets/test_{name}.py" for name in ("file_reader", "record_files", "webdataset", "npy")),
    "codecs/test_seek_index.py",
    "imaging/test_elements.py",  # which calls NumPy's loops through its structs
    "frontends/test_workers.py",
    "frontends/test_pipeline.py",
]
LONGEST_RUN = 2400  # seconds


def commands_for(platform):
    if platform == "macos":
        yield [sys.executable, TOOLS / "macos.py"]
        return
    python = sys.executable
    if platform != "here":
        folder = ROOT / "build" / "platforms" / platform
        python, inputs = folder / "python", [ROOT / "pyproject.toml", *TOOLS.glob("*.sh")]
        if not python.exists() or python.stat().st_mtime < max(f.stat().st_mtime for f in inputs):
            yield [TOOLS / f"{platform}.sh", folder]
    yield [python, "tests/conformance/operators.py"]
    yield [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *(f"tests/{t}" for t in TESTS)]


def passes(platform):
    """Print each command's last line or, if it fails, all that it wrote."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    for command in commands_for(platform):
        done = subprocess.run(command, cwd=ROOT, timeout=LONGEST_RUN, **pipes)
        lines = done.stdout.decode(errors="replace").splitlines()
        for line in lines if done.returncode else lines[-1:]:
            print(f"{platform}: {line}", flush=True)
        if done.returncode:
            return False
    return True


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        sys.exit(not all(list(threads.map(passes, sys.argv[1:]))))
