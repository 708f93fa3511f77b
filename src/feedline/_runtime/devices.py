"""Resolves the placements "gpu" and "mixed", and says once what became of them."""

import ctypes
import functools
import importlib.util
import logging
import os
import sys

PLACEMENTS = ("cpu", "gpu", "mixed")


def output_device(placement: str) -> str:
    """Return where an operator's outputs count as being."""
    return "cpu" if placement == "cpu" else "gpu"


@functools.cache
def note_gpu_work_on_cpu(reason: str) -> None:
    logging.getLogger("feedline").warning(
        'feedline: operators placed on "gpu" or "mixed" run on the CPU, as %s. The PyTorch '
        "iterators move their outputs to the GPU if there is one.",
        reason,
    )


@functools.cache
def has_cuda_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def obstacle_to_cuda() -> str | None:
    """Return why the CUDA back end cannot be used, if that shows without importing it."""
    choice = os.environ.get("FEEDLINE_CUDA") or "1"
    if choice not in ("0", "1", "force"):
        raise ValueError(f"FEEDLINE_CUDA must be 0, 1 or force; got {choice!r}.")
    if choice == "0":
        return "FEEDLINE_CUDA is 0"
    if not has_cuda_driver():
        return "there is no NVIDIA driver"
    return None if importlib.util.find_spec("cupy") else "feedline[cuda] is not installed"
