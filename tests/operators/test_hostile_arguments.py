"""Every operator in the registry answers hostile arguments with a result or a clear error."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from feedline._core.graph.schema import SCHEMAS

TOOLS = Path(__file__).parents[1] / "tools"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it forks, and limits memory")

FAULTY = """
import ctypes, sys
import fuzz_arguments
import numpy as np
from feedline._core.data.batch import Batch
from feedline._core.graph.schema import operator
from feedline._operators.context import Context
from hostile import calls

@operator("_faulty")
def faulty(*, crashes: int = 1, warns: float = 1, fails: int = 1, skips: int = 1, context: Context):
    if crashes == 0:
        ctypes.string_at(0)
    np.float32(warns) * np.float32(1e30)
    np.zeros(fails if fails < 0 else 1)
    output = context.empty(np.full((context.batch_size, 1), 9), np.dtype(np.uint8))
    output.flat()[: 0 if skips == 0 else None] = 0
    return output

operator("_forgotten")(faulty)
calls._MORE_CASES["_faulty"] = lambda op, s: fuzz_arguments.judging.invoke(
    fuzz_arguments.SCHEMAS["_faulty"], "faulty", [], {}
)
sys.argv[1:] = "-k", "_faulty|_forgotten"
sys.exit(fuzz_arguments.main())
"""


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], cwd=TOOLS, capture_output=True, text=True)


def test_every_operator():
    done = python("fuzz_arguments.py", "--ways", "16")
    assert not done.returncode, done.stdout + done.stderr
    operators, trials = map(int, re.findall(r"\d+", done.stdout)[:2])
    assert operators > 0.9 * len(SCHEMAS)
    assert trials > 50 * operators


def test_each_kind_of_fault_is_seen():
    done = python("-c", FAULTY)
    assert done.returncode == 1
    for clue in ("ends the process (-11)", "RuntimeWarning", "ValueError", "never written"):
        assert clue in done.stdout
    assert "it needs a case" in done.stderr
