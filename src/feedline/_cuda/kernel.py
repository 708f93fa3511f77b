"""Declares GPU kernels: functions `(job, index)` that do one thread's part of one sample.

They use the vocabulary of `_compiler/language.py`, and no shared memory or barriers. Every access
must be aligned to its own size. Floats are vectors of one lane, which keeps them float32.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from feedline._compiler.kernel import record
from feedline._compiler.language import Record, Span, Vector, inline, reinterpret, span_at

BLOCK_SIZE = 128

EXTENT = record(address=np.int64, size=np.int64)

_FIRST_START = np.zeros(8, np.uint8)


class DeviceKernel(NamedTuple):
    """Its job has the field `threads`: how many values of `index` to call it with."""

    function: Callable[[Record, int], None]
    job: np.dtype

    @property
    def name(self) -> str:
        return f"feedline_{self.function.__name__}"

    def jobs(self, count: int, /, **fields: Any) -> np.ndarray:
        table = np.zeros(count, self.job)
        for name, values in fields.items():
            table[name] = values
        return table


def launch_table(jobs: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the bytes that a launch reads, and how many blocks it has.

    They are the jobs, and then the block at which each starts. A block finds its job by bisection,
    so each job has only the blocks that it needs.
    """
    ends = np.add.accumulate((jobs["threads"] + (BLOCK_SIZE - 1)) // BLOCK_SIZE)
    parts = np.ascontiguousarray(jobs).view(np.uint8), _FIRST_START, ends[:-1].view(np.uint8)
    return np.concatenate(parts), int(ends[-1])


KERNELS: dict[str, DeviceKernel] = {}


def device_kernel(job: np.dtype) -> Callable[[Callable[[Record, int], None]], DeviceKernel]:
    def declare(function: Callable[[Record, int], None]) -> DeviceKernel:
        kernel = DeviceKernel(function, job)
        if KERNELS.setdefault(kernel.name, kernel) is not kernel:  # the name finds the code
            raise ValueError(f"another GPU kernel is called {function.__name__}.")
        return kernel

    return declare


def sample_job(cpu_job: np.dtype | None = None, /, **fields: Any) -> np.dtype:
    """Return the job of a kernel that reads one compact sample and writes another.

    It has the fields of `cpu_job` too, so functions that the two devices share can take either.
    """
    shared = {name: cpu_job[name] for name in cpu_job.names or ()} if cpu_job is not None else {}
    return record(threads=np.int64, source=EXTENT, target=EXTENT, **shared, **fields)


def scalar(vector: Vector) -> Any:
    """Return a vector's first lane: as an int64, if it is an integer."""
    raise RuntimeError("This primitive exists only inside compiled kernels.")


def split_index(index: int, count: int) -> tuple[int, int]:
    """Return `divmod` of numbers that are not negative, which needs no correction for signs."""
    raise RuntimeError("This primitive exists only inside compiled kernels.")


@inline
def elements(extent: Record, dtype: Any) -> Span:
    return reinterpret(span_at(extent.address, extent.size), dtype)
