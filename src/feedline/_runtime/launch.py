"""Runs chains of kernels on the thread pool. Python works once per chain, never per task."""

import array
import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from feedline._compiler.kernel import DONE, Kernel
from feedline._core.data.buffers import OVERREAD, address_of
from feedline._core.data.sizes import LARGEST_SCRATCH
from feedline._core.data.tables import counting, largest
from feedline._core.errors import PipelineError
from feedline._runtime import queue
from feedline._runtime.chain import (
    ABSOLUTE,
    KEPT_WORK_SIZE,
    OUTCOME,
    RUN,
    SCRATCH,
    STOPPED,
    run_chain,
)
from feedline._runtime.threads import ThreadPool, entry_of, thread_scratch

# Costs are rough nanoseconds.
WORTH_A_THREAD = 100_000
_WORTH_THE_GIL = 50_000  # taking it back from a busy thread can cost milliseconds
_DEAL_PER_THREAD = 2_500  # so that the counter is asked as often, however many threads share it

_FINE_SHARE = 16  # tasks that are under this part of a thread's work may come in any order
_LARGE_TABLES = 1 << 14  # bytes, from which a planning kernel is worth releasing the GIL for
_DEALT, _HAS_FAILURES, _STATE, _QUEUE, _LANE, _SEATS = map(
    list(RUN.names or ()).index, ("dealt", "has_failures", "state", "queue", "lane", "seats")
)
_CLOSED = "The pipeline has been closed."


class Memory(NamedTuple):
    """Where each task reads or writes: a row of address and size in bytes."""

    extents: np.ndarray
    base: int = ABSOLUTE  # what the addresses count from


Mender = Callable[[np.ndarray], object]
"""Takes the tasks that failed. It raises, or changes their jobs so that they will succeed.

What it returns is kept alive until they have.
"""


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
        return Memory(extents, SCRATCH)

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
        self._stages += source.base, target.base, self._reserve(work_size), work_size
        self._stages.append(0 if rows is None else self.keep(rows))

    def _seal(self, pool: ThreadPool) -> None:
        if pool.runs:
            pool.let_go()
        self._table = array.array("q", self._stages)
        self._outcomes, self._mending = np.zeros(len(self._costs), OUTCOME), threading.Lock()
        self._fields = address_of(self._outcomes), self._table.buffer_info()[0], len(self._menders)

    def _is_uneven(self, cost: int, threads: int) -> bool:
        """If so, a long task goes first, or other threads would end well before its own."""
        return cost > WORTH_A_THREAD and largest(self._costs) * threads * _FINE_SHARE > cost

    def _whole(self, pool: ThreadPool) -> "Run":
        self._seal(pool)
        costs = self._costs
        cost = int(np.add.reduce(costs))
        order = (-costs).argsort() if self._is_uneven(cost, pool.size) else counting(len(costs))
        return Run(self, pool, order, 0, len(costs), cost)

    def cut(self, pool: ThreadPool, edges: np.ndarray) -> list["Run"]:
        """Return a run for the tasks between each two edges, which go from 0 to the end."""
        self._seal(pool)
        costs, count = self._costs, len(edges) - 1
        totals = np.append(0, costs.cumsum())[edges].astype(np.int64)
        order = counting(len(costs))
        if pool.size > 1 and self._is_uneven(totals.item(-1) // count, pool.size):
            places = counting(count).repeat(edges[1:] - edges[:-1])
            order = (places * (largest(costs) + 1) - costs).argsort()
        spans = edges[:-1].tolist(), edges[1:].tolist(), (totals[1:] - totals[:-1]).tolist()
        return list(map(functools.partial(Run, self, pool, order), *spans))

    def start(self, pool: ThreadPool) -> "Run | None":
        """Leave the chain to the pool, unless it is too little work to wake a thread for."""
        run = self._whole(pool)
        if run.cost >= WORTH_A_THREAD:
            run.push(pool.offers.lane)
            return run
        run.here()
        if run.has_failures:
            run.recover()
        return None

    def run(self, pool: ThreadPool) -> np.ndarray:
        """Run the chain now, and return each task's status."""
        run = self._whole(pool)
        if run.seats > 1:
            run.mends, run.seats = False, run.seats - 1
            run.push(queue.AHEAD)
            run.finish()
        else:
            run.here()
        return self._outcomes["status"]


class Run:
    """Tasks of a chain that are done together: `order[first:end]`, dealt in that order."""

    blame: Callable[[BaseException], None] | None = None  # tells an error whose work this is
    mends = True  # if not, whoever waits looks at the statuses
    _outputs: Sequence[np.ndarray] = ()
    _error: BaseException | None = None

    def __init__(
        self, chain: Chain, pool: ThreadPool, order: np.ndarray, first: int, end: int, cost: int
    ) -> None:
        self._chain, self._pool, self._tasks, self.cost = chain, pool, order[first:end], cost
        count, threads = end - first, pool.size
        self.seats = min(cost // WORTH_A_THREAD or 1, count, threads)
        per_deal = min(_DEAL_PER_THREAD * threads * count // (cost or 1), count // (4 * threads))
        fields = [0, 0, queue.ACTIVE, 0, 0, 0, 0, 0, 0, chain._scratch_size, pool.closed_address]
        fields += address_of(self._tasks), count, per_deal or 1, *chain._fields
        self._row = array.array("q", fields)
        self.address = self._row.buffer_info()[0]

    def write_to(self, outputs: Sequence[np.ndarray]) -> None:
        """Give it the memory that its chain knows as FIRST_OUTPUT and on."""
        self._outputs = outputs
        self._row.extend(map(address_of, outputs))
        self.address = self._row.buffer_info()[0]

    @property
    def has_ended(self) -> bool:
        return self._row[_STATE] >= queue.ENDED

    @property
    def has_failures(self) -> bool:
        return bool(self._row[_HAS_FAILURES])

    def here(self) -> None:
        """Do all the tasks on this thread, with no queue."""
        _held, address, size = thread_scratch(self._chain._scratch_size)
        drive = entry_of(run_chain, self.cost > _WORTH_THE_GIL)
        if drive(self.address, 0, 0, 0, 0, address, size) == STOPPED:
            raise PipelineError(_CLOSED)

    def push(self, lane: int = queue.DUE) -> None:
        """Put it in the pool's queue. It must have tasks."""
        pool, row = self._pool, self._row
        if not pool.is_open:
            pool.open()
        row[_QUEUE], row[_LANE], row[_SEATS] = pool.queue_address, lane, self.seats
        pool.runs[self.address] = self
        if pool.is_open and not pool.offers.span:
            pool.push(self.address, 0, 0, 0, 0, 0, 0)
        else:  # to be timed, threads must come by way of Python
            pool.call(self.join_in, self.seats)

    def recover(self) -> None:
        """Rerun the tasks that failed, on this thread, once their stages have mended them."""
        chain, tasks, kept = self._chain, self._tasks, []
        statuses, stages = chain._outcomes["status"], chain._outcomes["stage"]
        while len(tasks := np.sort(tasks[statuses[tasks] != DONE])):
            with chain._mending:
                for number in np.unique(stages[tasks]):
                    mend = chain._menders[number]
                    assert mend, "a kernel that can fail was added with no way to mend its jobs"
                    kept.append(mend(tasks[stages[tasks] == number]))
            statuses[tasks] = DONE
            again = Run(chain, self._pool, tasks, 0, len(tasks), _WORTH_THE_GIL + 1)
            again.write_to(self._outputs)
            again.here()

    def mend(self) -> None:
        try:
            if self.mends:
                self.recover()
        except BaseException as error:
            self._error = error
        self._row[_HAS_FAILURES], self._row[_STATE] = 0, queue.ACTIVE
        entry_of(queue.join, False)(self.address, 0, 0, 0, 0, 0, 0)  # no task is left, so it ends

    def give_up_if_it_needs(self, scratch_size: int, error: MemoryError) -> None:
        row, count = self._row, len(self._tasks)
        if self._chain._scratch_size >= scratch_size and row[_DEALT] < count:
            self._error, row[_DEALT] = error, count
            if entry_of(queue.join, False)(self.address, 0, 0, 0, 0, 0, 0):
                self.mend()

    def join_in(self) -> None:
        """Take tasks, until none is left."""
        if self._row[_STATE] == queue.ACTIVE:
            _held, address, size = thread_scratch(self._chain._scratch_size)
            if entry_of(queue.join, True)(self.address, 0, 0, 0, 0, address, size):
                self.mend()

    def wait(self) -> None:
        """Wait for the run to end, and raise its error if it had one."""
        pool = self._pool
        await_end = pool.await_end[self._row[_STATE] < queue.ENDED]  # with the GIL, if it can
        while await_end(self.address, 0, 0, 0, 0, 0, 0) == queue.TIMED_OUT:
            if pool.closed[0]:
                raise PipelineError(_CLOSED)
        pool.runs.pop(self.address, None)
        if self._row[_STATE] == queue.ABANDONED:
            raise PipelineError(_CLOSED)
        if self._error is not None:
            if self.blame:
                self.blame(self._error)
            raise self._error

    def finish(self) -> None:
        """Help with the work, and then wait for it."""
        self.join_in()
        self.wait()


def run_once(
    kernel: Kernel,
    job: tuple[Any, ...],
    tables: Sequence[np.ndarray],
    target: np.ndarray,
    dtype: type = np.int64,
    work_size: int = 0,
) -> int:
    """Run a kernel that plans a whole batch on this thread, and return its result.

    Its source is the tables, end to end as `dtype`. The target must be in C order.
    """
    row = np.array(job, kernel.job)
    source: np.ndarray = np.concatenate(tables, axis=None, dtype=dtype)
    _held, work, size = thread_scratch(work_size) if work_size else (None, 0, 0)
    spans = address_of(source), source.nbytes, address_of(target), target.nbytes, work, size
    return entry_of(kernel, source.nbytes > _LARGE_TABLES)(address_of(row), *spans)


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
