"""Running programs that import `nvidia.dali`, with no edits."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import sys
import nvidia.dali as dali
import nvidia.dali.fn.readers
import nvidia.dali.ops.decoders as decoders
import nvidia.dali.plugin_manager
from nvidia.dali import fn, pipeline_def
from nvidia.dali.auto_aug.core.policy import Policy
from nvidia.dali.backend import SetHostBufferShrinkThreshold
from nvidia.dali.backend_impl import TensorListGPU
from nvidia.dali.plugin.base_iterator import LastBatchPolicy, _DaliBaseIterator

def source(info):
    return dali.Pipeline.__module__.startswith("feedline")

if __name__ == "__main__":
    import feedline.plugin.base_iterator

    assert (fn, decoders) == (feedline.fn, feedline.ops.decoders)
    assert fn.__name__ == "feedline.fn" and feedline.__version__ != dali.__version__
    assert LastBatchPolicy is feedline.plugin.base_iterator.LastBatchPolicy
    assert callable(dali.pickling.pickle_by_value) and not hasattr(dali, "no_such_thing")
    define = pipeline_def(lambda: fn.external_source(source, batch=False, parallel=True))
    (flags,) = define(batch_size=1, py_start_method="spawn").run()
    print(dali.__version__, flags.as_array()[0], sys.argv[1:])
    sys.exit(5)
"""


def python(folder, *arguments, paths=()):
    paths = [*paths, *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths))}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    return done.returncode, done.stdout.strip() or done.stderr


@pytest.mark.parametrize("program", [["train.py"], ["-m", "train"]])
def test_the_command_passes_on_arguments_and_the_status(tmp_path, program):
    (tmp_path / "train.py").write_text(PROGRAM)
    arguments = ["--help", "-m", "--", "two words"]
    result = python(tmp_path, "-m", "feedline", "run", *program, *arguments)
    assert result == (5, f"2.4.0 True {arguments}")


def test_one_import_reaches_children_and_hides_nothing_else(tmp_path):
    (site := tmp_path / "site" / "nvidia").mkdir(parents=True)
    (site / "other.py").write_text("NAME = 'other'")
    (site.parent / "sitecustomize.py").write_text("MINE = True")
    child = (
        "import sys, sitecustomize, nvidia.other; assert 'feedline' not in sys.modules;"
        "from nvidia.dali import fn; print(sitecustomize.MINE, nvidia.other.NAME, fn.__name__)"
    )
    parent = "import feedline.as_dali, subprocess as s, sys; s.run([sys.executable, *sys.argv[1:]])"
    result = python(tmp_path, "-c", parent, "-c", child, paths=[site.parent])
    assert result == (0, "True other feedline.fn")


def test_it_needs_no_package_of_nvidia(tmp_path):
    program = (
        "import feedline.as_dali, sys; sys.path.clear(); import nvidia.dali.types as types;"
        "print(types.__name__, list(sys.modules['nvidia'].__path__))"
    )
    assert python(tmp_path, "-c", program) == (0, "feedline.types []")


def test_without_the_import_dali_is_itself(tmp_path):
    pytest.importorskip("nvidia.dali")
    program = "import feedline, nvidia.dali.fn as fn; print(fn.__name__); import feedline.as_dali"
    assert python(tmp_path, "-c", program) == (1, "nvidia.dali.fn")
