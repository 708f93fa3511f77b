"""The compile cache, and builds of the kernels other than this processor's usual one."""

import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from feedline._compiler.loader import sources_of
from feedline._imaging.resampling import kernel as resample

TESTS = Path(__file__).parents[1]

READS_A_FILE = """
import sys
from feedline import fn, pipeline_def
pipe = pipeline_def(lambda: fn.readers.file(files=[sys.executable]))(batch_size=1)
assert pipe.run()[0].at(0).tobytes() == open(sys.executable, "rb").read()
print("numba" in sys.modules)
"""


def python(*arguments, **environment):
    settings = os.environ | {f"FEEDLINE_{name}": str(v) for name, v in environment.items()}
    return subprocess.run(
        [sys.executable, *arguments], env=settings, capture_output=True, text=True
    )


def compiles(cache):
    done = python("-c", READS_A_FILE, CACHE_DIR=cache)
    assert done.returncode == 0, done.stderr
    assert ("compiling" in done.stderr) == (done.stdout.strip() == "True")
    return "compiling" in done.stderr


def test_a_warm_start_needs_no_numba_and_a_damaged_cache_is_mended(tmp_path):
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]
    path = min(tmp_path.rglob("*.o"))
    path.write_bytes(path.read_bytes()[:200] + bytes(300) + path.read_bytes()[500:])
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]


def test_a_cache_that_cannot_be_written_does_not_stop_a_run(tmp_path):
    (tmp_path / "file").touch()
    assert compiles(tmp_path / "file")


EDITED_WHILE_RUNNING = """
import pathlib, sys, time
import numpy as np
from feedline._runtime.launch import run_once
import constant
time.sleep(0.05)  # files' times are coarse
for text in sys.argv[1:]:
    pathlib.Path(constant.__file__).write_text(text)
print(run_once(constant.give, (0,), [np.zeros(1, int)], np.zeros(1)))
"""
CONSTANT = """
from feedline._compiler.kernel import kernel, record

@kernel(record(unused="i8"))
def give(job, source, target, work):
    return {}
"""


def test_an_upgrade_under_a_running_process_leaves_no_stale_code(tmp_path):
    (tmp_path / "constant.py").write_text(CONSTANT.format(1))
    (tmp_path / "run.py").write_text(EDITED_WHILE_RUNNING)
    assert python("-B", tmp_path / "run.py", CONSTANT.format(2), CACHE_DIR=tmp_path).stdout == "1\n"
    assert python("-B", tmp_path / "run.py", CACHE_DIR=tmp_path).stdout == "2\n"


def test_a_kernel_depends_on_what_it_imports_and_no_more():
    names = {"/".join(path.parts[-2:]) for path in sources_of(resample.__name__)}
    assert {"resampling/kernel.py", "resampling/taps.py", "epilogue/kernel.py"} <= names
    assert "_compiler/language.py" in names and "tfrecord/parser.py" not in names


@pytest.mark.parametrize(
    "statement",
    [
        "import {}.sizes",
        "import os, {}.sizes as sizes",
        "from . import sizes",
        "from .sizes import (  # (with a comment)\n    WIDTH,\n)",
        "if True:\n    from {} import \\\n        sizes",
    ],
)
def test_every_form_of_import_is_a_dependency(statement, tmp_path, monkeypatch):
    package = tmp_path / tmp_path.name
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "sizes.py").write_text("WIDTH = 3")
    (package / "loops.py").write_text(statement.format(package.name))
    monkeypatch.syspath_prepend(tmp_path)
    assert package / "sizes.py" in sources_of(import_module(f"{package.name}.loops").__name__)


@pytest.mark.parametrize("kind", ["jpeg", "progressive", "png"])
def test_mutated_pictures_with_bounds_checks(kind):
    done = python(TESTS / "tools/fuzz_images.py", kind, "5000", CHECK_BOUNDS=1)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout.split()[0]) > 100, "some mutants are still valid"


def test_the_other_parsers_with_bounds_checks():
    done = python(TESTS / "tools/fuzz_parsers.py", "400", CHECK_BOUNDS=1)
    assert done.returncode == 0, done.stderr
    assert len(re.findall(r"[1-9]\d* refused", done.stdout)) == 10


@pytest.mark.parametrize("vectors", ["portable", "256"])
def test_other_vector_widths(vectors):
    chosen = "every_sampling or restart_markers or every_filter or random_chains"
    files = (
        TESTS / "codecs/test_jpeg.py",
        TESTS / "codecs/test_png.py",
        TESTS / "engine/test_planner.py",
    )
    done = python("-m", "pytest", "-qx", "-k", chosen, *files, VECTORS=vectors, CHECK_BOUNDS=1)
    assert done.returncode == 0, done.stdout + done.stderr
