"""Runs chains of kernels on the thread pool. Python works once per batch, never per task."""

import array
import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from feedline._compiler.kernel import DONE, Kernel
from feedline._core.data.buffers import OVERREAD, address_of
from feedline._core.data.sizes import LARGEST_SCRATCH
from feedline._core.data.tables import counting, largest
from feedline._core.errors import PipelineError
from feedline._runtime.chain import CHAIN, KEPT_WORK_SIZE, OUTCOME, STOPPED, run_chain
from feedline._runtime.threads import SharedWork, ThreadPool, thread_scratch

# Costs are rough nanoseconds.
_WORTH_A_THREAD = 100_000
_WORTH_A_THREAD_AHEAD = 1_000_000
_WORTH_THE_GIL = 50_000  # taking it back from a busy thread can cost milliseconds
_WORTH_A_DEAL = 5_000

_FINE_SHARE = 16  # tasks that are under this part of a thread's work may come in any order
_HAS_FAILURES = list(CHAIN.names or ()).index("has_failures")


class Memory(NamedTuple):
    """Where each task reads or writes: a row of address and size in bytes."""

    extents: np.ndarray
    in_scratch: bool = False


Mender = Callable[[np.ndarray], None]
"""Takes the tasks that failed. It raises, or changes their jobs so that they will succeed."""


@functools.cache
def _callable(address: int, releases_gil: bool) -> Callable[..., int]:
    prototype = ctypes.CFUNCTYPE if releases_gil else ctypes.PYFUNCTYPE
    return prototype(ctypes.c_int64, *[ctypes.c_int64] * 7)(address)


@functools.cache
def _driver(releases_gil: bool) -> Callable[..., int]:
    return _callable(run_chain.address(), releases_gil)


class Chain:
    """Stages that each task passes through in turn, on one thread, while its data is in cache."""

    def __init__(self, costs: np.ndarray) -> None:
        self._costs = costs
        self._stages: list[int] = []  # the fields of each STAGE, end to end
        self._menders: list[Mender | None] = []
        self._scratch_size = 0
        self._kept: list[Any] = []

    def __len__(self) -> int:
        return len(self._costs)

    def keep(self, array: np.ndarray) -> int:
        """Keep an array alive until the chain has run, and return its address."""
        self._kept.append(array)
        return address_of(array)

    def _reserve(self, size: int) -> int:
        if not 0 <= size <= LARGEST_SCRATCH:
            raise MemoryError(f"one sample needs over {LARGEST_SCRATCH} bytes to be worked on")
        start = self._scratch_size
        self._scratch_size += size + -size % 64
        return start

    def scratch(self, sizes: np.ndarray) -> Memory:
        """Return per-thread memory in which one stage leaves a task's data for the next."""
        extents = np.empty((len(sizes), 2), np.int64)
        extents[:, 0], extents[:, 1] = self._reserve(largest(sizes) + OVERREAD), sizes
        return Memory(extents, True)

    def add(
        self,
        kernel_address: int,
        jobs: np.ndarray,
        source: Memory,
        target: Memory,
        work_size: int = 0,
        mend: Mender | None = None,
        rows: np.ndarray | None = None,
    ) -> None:
        """Add a stage. With `rows`, each task has that row of the tables, or skips it for -1."""
        work_size = max(work_size, KEPT_WORK_SIZE)
        sources, targets = np.ascontiguousarray(source[0]), np.ascontiguousarray(target[0])
        self._kept += jobs, sources, targets
        self._menders.append(mend if mend is None or rows is None else lambda t: mend(rows[t]))
        self._stages += kernel_address, address_of(jobs), jobs.strides[0]
        self._stages += address_of(sources), address_of(targets)
        self._stages += source.in_scratch, target.in_scratch, self._reserve(work_size), work_size
        self._stages.append(0 if rows is None else self.keep(rows))

    def _prepare(self, tasks: np.ndarray, cost: int) -> None:
        """Get ready for threads to take `tasks`."""
        self._outcomes = outcomes = np.zeros(len(self._costs), OUTCOME)
        per_deal = _WORTH_A_DEAL * len(tasks) // (cost or 1) or 1
        fields = [0, 0, self._pool.closed_address, self.keep(tasks), len(tasks), per_deal]
        fields += len(self._menders), *self._stages
        self._chain = chain = array.array("q", fields)
        self._arguments = chain.buffer_info()[0], 0, 0, address_of(outcomes), outcomes.nbytes
        self._drive = _driver(cost > _WORTH_THE_GIL)

    def _take_tasks(self) -> None:
        _held, address, size = thread_scratch(self._scratch_size)
        if self._drive(*self._arguments, address, size) == STOPPED:
            raise PipelineError("The pipeline has been closed.")

    def _recover(self) -> None:
        """Rerun the tasks that failed, on this thread, once their stages have mended them."""
        while self._chain[_HAS_FAILURES]:
            failed = np.flatnonzero(self._outcomes["status"] != DONE)
            stages = self._outcomes["stage"][failed]
            for number in np.unique(stages):
                mend = self._menders[number]
                assert mend, "a kernel that can fail was added with no way to mend its jobs"
                mend(failed[stages == number])
            self._prepare(failed, _WORTH_THE_GIL + 1)
            self._take_tasks()

    def _deal(self, pool: ThreadPool) -> int:
        """Get ready for all the tasks, and return their cost."""
        self._pool, costs, threads = pool, self._costs, pool.size
        cost = int(np.add.reduce(costs))
        # A long task goes first, or the other threads would end well before the one that has it.
        is_uneven = cost > _WORTH_A_THREAD and largest(costs) * threads * _FINE_SHARE > cost
        self._prepare((-costs).argsort() if is_uneven else counting(len(costs)), cost)
        return cost

    def start(self, pool: ThreadPool) -> SharedWork | None:
        """Leave the chain to the pool, unless it is too little work to wake a thread for."""
        cost = self._deal(pool)
        if cost < _WORTH_A_THREAD:
            self._take_tasks()
            self._recover()
            return None
        # Each thread takes the GIL twice, and other batches' chains will keep them busy.
        threads = cost // (_WORTH_A_THREAD_AHEAD if pool.works_ahead else _WORTH_A_THREAD)
        work = SharedWork(self._take_tasks, self._recover)
        pool.offer(work, min(threads or 1, len(self._costs)))
        return work

    def run(self, pool: ThreadPool) -> np.ndarray:
        """Run the chain now, and return each task's status."""
        threads = min(self._deal(pool) // _WORTH_A_THREAD, len(self._costs))
        if threads > 1:
            pool.run(SharedWork(self._take_tasks), threads)
        else:
            self._take_tasks()
        return self._outcomes["status"]


def run_once(
    kernel: Kernel,
    job: tuple[Any, ...],
    tables: Sequence[np.ndarray],
    target: np.ndarray,
    dtype: type = np.int64,
    work_size: int = 0,
) -> int:
    """Run a kernel that plans a whole batch, here and with the GIL, and return its result.

    Its source is the tables, end to end as `dtype`. The target must be in C order.
    """
    row = np.array(job, kernel.job)
    source: np.ndarray = np.concatenate(tables, axis=None, dtype=dtype)
    _held, work, size = thread_scratch(work_size) if work_size else (None, 0, 0)
    spans = address_of(source), source.nbytes, address_of(target), target.nbytes, work, size
    return _callable(kernel.address(), False)(address_of(row), *spans)


def run_kernel(
    pool: ThreadPool,
    kernel_address: int,
    jobs: np.ndarray,
    costs: np.ndarray,
    source: np.ndarray,
    target: np.ndarray | None = None,
    work_size: int = 0,
) -> np.ndarray:
    """Run one kernel on a table of jobs and the extents that they use; return their statuses."""
    chain = Chain(costs)
    written = Memory(source if target is None else target)
    chain.add(kernel_address, jobs, Memory(source), written, work_size)
    return chain.run(pool)
