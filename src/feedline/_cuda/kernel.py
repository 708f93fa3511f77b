"""Declares GPU kernels: functions `(job, index)` that do one thread's part of one sample.

They use the vocabulary of `_compiler/language.py`, and no shared memory or barriers. Every access
must be aligned to its own size. Floats are vectors of one lane, which keeps them float32.
"""

import functools
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from feedline._compiler.kernel import record
from feedline._compiler.language import HELPERS, Record, Span, Vector, inline, reinterpret, span_at

BLOCK_SIZE = 128

EXTENT = record(address=np.int64, size=np.int64)

_FIRST_START = np.zeros(8, np.uint8)


class DeviceKernel(NamedTuple):
    """Its job has the field `threads`: how many values of `index` to call it with.

    One with `types` is a function `(job, source, target, index)`, of spans of those two types.
    """

    function: Callable[..., None]
    job: np.dtype
    types: tuple[np.dtype, ...] = ()

    @property
    def name(self) -> str:
        return "_".join(["feedline", self.function.__name__, *(t.name for t in self.types)])

    def for_types(self, source: np.dtype, target: np.dtype) -> "DeviceKernel":
        """Return the kernel for other element types. It is compiled when it is first launched."""
        plain = (np.dtype(np.uint8 if t.kind == "b" else t.name) for t in (source, target))
        kernel = self._replace(types=tuple(plain))
        return KERNELS.setdefault(kernel.name, kernel)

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


def device_kernel(job: np.dtype, *types: type) -> Callable[[Callable[..., None]], DeviceKernel]:
    """With `types`, the job is a `sample_job`, and these are the usual types of its two spans."""

    def declare(function: Callable[..., None]) -> DeviceKernel:
        kernel = DeviceKernel(inline(function), job, tuple(map(np.dtype, types)))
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


def one_lane(function: Callable[..., Any], **constants: int) -> Callable[..., Any]:
    """Return a function of the CPU's kernels, as it would be if vectors had one lane.

    That goes for those it calls too. Other `constants` of their modules may be changed as well.
    """
    return _with_constants(function, tuple(({"LANES": 1} | constants).items()))


@functools.cache
def _with_constants(function: Any, constants: tuple[tuple[str, int], ...]) -> Callable[..., Any]:
    def changed(names: dict[str, Any]) -> dict[str, Any]:
        names = names | dict(constants)
        for name in names.keys() & function.__code__.co_names:
            if isinstance(value := names[name], FunctionType) and value in HELPERS:
                names[name] = _with_constants(value, constants)
            elif isinstance(value, ModuleType) and value.__name__.startswith("feedline."):
                vars(module := ModuleType(value.__name__)).update(changed(vars(value)))
                names[name] = module
        return names

    names = changed(function.__globals__)
    return inline(FunctionType(function.__code__, names, closure=function.__closure__))


def own_bytes(size: int) -> Span:
    """Return memory that is the thread's own. The size must be a constant."""
    raise RuntimeError("This primitive exists only inside compiled kernels.")


def scalar(vector: Vector) -> Any:
    """Return a vector's first lane: as an int64, if it is an integer."""
    raise RuntimeError("This primitive exists only inside compiled kernels.")


def split_index(index: int, count: int) -> tuple[int, int]:
    """Return `divmod` of numbers that are not negative, which needs no correction for signs."""
    raise RuntimeError("This primitive exists only inside compiled kernels.")


@inline
def elements(extent: Record, dtype: Any) -> Span:
    return reinterpret(span_at(extent.address, extent.size), dtype)
