"""These tests run the CUDA back end on a stand-in for CuPy, in a process of their own."""

import gc
import os
import sys
from pathlib import Path

import pytest

os.environ.update(FEEDLINE_CHECK_BOUNDS="1", FEEDLINE_CUDA="force")
sys.path.insert(0, str(Path(__file__).parent / "stand_in"))

import pretend  # noqa: F401
from cupy import cuda


@pytest.fixture
def counts():
    """What the test asks of the GPU. Earlier tests' pipelines are freed first."""
    gc.collect()
    cuda.COUNTS.clear()
    cuda.USES.clear()
    return cuda.COUNTS
