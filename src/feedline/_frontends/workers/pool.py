"""Starts a pipeline's worker processes, and deals its parallel sources' batches out to them."""

import collections
import contextlib
import itertools
import multiprocessing
import multiprocessing.util
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from feedline._core.data.batch import Allocator
from feedline._core.data.foreign import joined
from feedline._core.errors import PipelineError
from feedline._engine.running.step import blamed_on
from feedline._frontends.workers.child import Assignment
from feedline._frontends.workers.supply import Delivery
from feedline._frontends.workers.transfer import packed
from feedline._frontends.workers.worker import Ticket, Worker, stop


def _crews(assignments: Sequence[Assignment], size: int) -> list[list[int]]:
    """Return each source's workers. One that is not told its position has state, so it gets one."""
    turns = itertools.cycle(range(size))
    return [list(range(size)) if a.source.takes_info else [next(turns)] for a in assignments]


def _portable(assignment: Assignment, pickler: Any) -> Assignment:
    try:
        unpack = packed(assignment.source.origin, pickler)
    except Exception as error:
        error.add_note(f"{assignment.label}: its source must be pickled for a spawned worker.")
        raise
    return assignment._replace(source=replace(assignment.source, origin=None), unpack=unpack)


class WorkerPool:
    """The processes end when this is collected, and when this process ends in any way."""

    def __init__(
        self, assignments: Sequence[Assignment], size: int, start_method: str, pickler: Any
    ) -> None:
        if start_method not in multiprocessing.get_all_start_methods():
            start_method = "spawn"
        self.assignments, self.crews = assignments, _crews(assignments, size)
        forks, context = start_method == "fork", multiprocessing.get_context(start_method)
        sent = assignments if forks else [_portable(each, pickler) for each in assignments]
        shares = [
            {number: sent[number] for number, crew in enumerate(self.crews) if worker in crew}
            for worker in range(max(map(max, self.crews)) + 1)
        ]
        self.workers: list[Worker] = []
        # Unlike weakref's finalizer, this runs before multiprocessing waits for children at exit.
        self.close = multiprocessing.util.Finalize(self, stop, (self.workers,), exitpriority=10)
        try:
            for number, share in enumerate(shares):
                self.workers.append(Worker(context, number, share if forks else None))
            self._greet([] if forks else shares)
        except BaseException:
            self.close()
            raise

    def _greet(self, shares: Sequence[Any]) -> None:
        try:
            for worker, share in zip(self.workers, shares, strict=False):
                worker.send(share)
            for worker in self.workers:
                worker.wait_until_ready()
        except Exception as error:
            if shares:
                error.add_note(
                    "A spawned worker imports the main script. Put the script's work under "
                    '`if __name__ == "__main__":`, and define sources outside that block.'
                )
            raise

    def segment_sizes(self) -> list[tuple[int, int]]:
        """Return the bytes in each segment of shared memory, and the most samples that it holds."""
        sizes = []
        for worker in self.workers:
            for (number, *_), segment in worker.segments.items():
                sizes.append((len(segment), max(map(len, self.pieces(number)))))
        return sizes

    def pieces(self, number: int) -> list[range]:
        """Return the parts of a source's batch that different workers make."""
        source, _, size, _ = self.assignments[number]
        count = 1 if source.gives_batches else min(len(self.crews[number]), size)
        edges = [size * piece // count for piece in range(count + 1)]
        return list(itertools.starmap(range, itertools.pairwise(edges)))


class _Order(NamedTuple):
    epoch: int
    iteration: int
    tickets: list[Ticket]


class ParallelSupply:
    """Stands for a `Supply` in the workers, and asks them for batches ahead of time."""

    def __init__(self, pool: WorkerPool, number: int, allocate: Allocator) -> None:
        self._pool, self._number, self._allocate = pool, number, allocate
        self._source, self._label, *_ = pool.assignments[number]
        self._pieces, crew = pool.pieces(number), pool.crews[number]
        self._turns = itertools.cycle([pool.workers[worker] for worker in crew])
        # By default, each worker has a request waiting while it works on another.
        self._depth = self._source.queue_depth or -(-2 * len(crew) // len(self._pieces))
        self._orders: collections.deque[_Order] = collections.deque()

    def _order_from(self, epoch: int, iteration: int) -> None:
        for ahead in range(iteration + len(self._orders), iteration + self._depth):
            tickets = [
                next(self._turns).ask(self._number, epoch, ahead, places) for places in self._pieces
            ]
            self._orders.append(_Order(epoch, ahead, tickets))

    def _drop_oldest(self) -> None:
        for ticket in self._orders.popleft().tickets:
            ticket.is_wanted = False

    def produce(self, epoch: int, iteration: int) -> Delivery:
        # What a source with state gave cannot be asked for again, so it is always delivered.
        while (
            self._source.takes_info and self._orders and self._orders[0][:2] != (epoch, iteration)
        ):
            self._drop_oldest()
        with blamed_on(self._label):
            self._order_from(epoch, iteration)
            filled = []
            for ticket in self._orders[0].tickets:
                parcels, ran_out, failure = ticket.worker.reply_to(ticket)
                filled += [ticket] if parcels else []
                if ran_out or failure:
                    break
            if filled and not failure:
                batches = [
                    joined([each.worker.view(each, output) for each in filled], self._allocate)
                    for output in range(self._source.outputs)
                ]
        self._drop_oldest()
        if failure:
            raise failure.error()
        if not filled:
            raise StopIteration
        if not ran_out:
            with contextlib.suppress(PipelineError):  # the next call reports a dead worker
                self._order_from(epoch, iteration + 1)
        return Delivery(batches, ran_out)
