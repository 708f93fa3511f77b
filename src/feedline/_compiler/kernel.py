"""The one shape that every kernel has, so that any of them can follow any other in a chain."""

from collections.abc import Callable
from typing import Any

import numpy as np

from feedline._compiler.language import Record, Span, address_of, call, inline
from feedline._compiler.loader import address_of_kernel

BYTE = np.dtype(np.uint8)

DONE = 0
"""What a kernel returns when it has done its job. Other values are the kernel's own to define."""


def record(**fields: Any) -> np.dtype:
    """Return a structured dtype, aligned as a C struct would be."""
    return np.dtype(list(fields.items()), align=True)


class Kernel:
    """A function `(job, source, target, work) -> status` that does one task without the GIL.

    `job` is the task's row in a table of dtype `Kernel.job`. `source` and `target` are spans.
    `work` is a span of bytes that belongs to the thread.
    """

    def __init__(self, function: Callable[..., int], job: np.dtype) -> None:
        self.function, self.job = function, job
        self._addresses: dict[tuple[np.dtype, np.dtype], int] = {}

    def address(self, source: np.dtype = BYTE, target: np.dtype = BYTE) -> int:
        """Return the machine code for these element types, compiling it on first use."""
        if not (found := self._addresses.get((source, target))):
            found = address_of_kernel(self.function, self.job, source, target)
            self._addresses[source, target] = found
        return found

    def jobs(self, count: int, /, **fields: Any) -> np.ndarray:
        """Return a table of `count` jobs. A field is a value for all, or one value for each."""
        table = np.zeros(count, self.job)
        for name, values in fields.items():
            table[name] = values
        return table


def kernel(job: np.dtype) -> Callable[[Callable[..., int]], Kernel]:
    return lambda function: Kernel(function, job)


@inline
def call_kernel(address: int, job: Record, source: Span, target: Span, work: Span) -> int:
    """Run a separately compiled kernel. All three spans are of bytes."""
    read, write, scratch = address_of(source), address_of(target), address_of(work)
    return call(address, address_of(job), read, len(source), write, len(target), scratch, len(work))


@inline
def round_up(value: Any, multiple: Any) -> Any:
    return (value + multiple - 1) // multiple * multiple


@inline
def carve(work: Span, size: int) -> tuple[Span, Span]:
    """Split `size` bytes off the front of `work`; the rest starts on a cache line."""
    taken = round_up(size, 64)
    return work[:taken], work[taken:]
