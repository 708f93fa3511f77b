"""Lets a stage of a chain be Python, for work that a library does without the GIL.

The task then stays on its thread, with its data in that thread's scratch memory, and nothing waits
for the rest of the batch. The GIL is taken for each task, so this suits only long tasks.
"""

import ctypes
from collections.abc import Callable

import numpy as np

from feedline._compiler.kernel import DONE
from feedline._runtime.launch import Chain, Memory

KernelFunction = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 7)
"""A kernel as C sees it: the job's address, then the address and size of each of three spans."""

_FAILED = 1


def add_python_stage(
    chain: Chain, function: Callable[..., None], target: Memory, work_size: int = 0
) -> None:
    """Call `function(task, *target, *work)` for each task; a span is an address and a size."""
    errors: dict[int, BaseException] = {}

    def run_task(job: int, _source: int, _source_size: int, *spans: int) -> int:
        task = ctypes.c_int64.from_address(job).value
        try:
            function(task, *spans)
        except BaseException as error:  # it cannot pass through the native frames
            errors[task] = error
            return _FAILED
        return DONE

    entry = KernelFunction(run_task)

    def fail(tasks: np.ndarray, _kept_alive: object = entry) -> None:
        raise errors[int(tasks[0])]  # the chain's other errors may be of other batches

    address = ctypes.c_size_t.from_address(ctypes.addressof(entry)).value
    chain.add(address, np.arange(len(chain), dtype=np.int64), target, target, work_size, fail)
