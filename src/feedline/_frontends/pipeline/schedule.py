"""Keeps a built pipeline's iterations in flight, and tracks the ends of epochs."""

import collections
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from feedline._core.callbacks import CallbackError
from feedline._core.data.batch import Batch
from feedline._core.errors import PipelineError
from feedline._engine.profiling.spans import Consumer
from feedline._engine.running.executor import Executor, Pending
from feedline._frontends.pipeline.feeding import Feed, Place

_SMALL_BATCH = 8 << 20  # bytes


class _InFlight(NamedTuple):
    pending: Pending
    is_tail: bool
    places: list[Place | None]  # where the sources go on from


def _first(count: int, batches: Sequence[Batch]) -> tuple[Batch, ...]:
    return tuple(b.take(np.arange(count)).packed() if len(b) > count else b for b in batches)


class Schedule:
    def __init__(
        self, executor: Executor, feeds: Sequence[Feed], depth: int, iteration: int
    ) -> None:
        self._executor, self.feeds, self.depth = executor, feeds, depth
        self._room = depth
        self._sources = [(feed.node, feed.pull) for feed in feeds]
        self._in_flight: collections.deque[_InFlight] = collections.deque()
        self._failure: Exception | None = None  # of the iteration after those in flight
        self._epoch_ended = False
        self.consumed = iteration
        self.places = self._current_places()  # after the last batch taken
        self.took_tail = False  # whether a source ran out in the middle of the last batch taken

    def __len__(self) -> int:
        return len(self._in_flight) + (self._failure is not None)

    def _current_places(self) -> list[Place | None]:
        return [feed.place for feed in self.feeds]

    def _timed(self, subject: Any, function: Callable[..., Any], *arguments: Any) -> Any:
        if self._executor.timeline is None:
            return function(*arguments)
        with self._executor.timeline.span(subject):
            return function(*arguments)

    def _pull(self, iter_setup: Callable[[], None]) -> None:
        # Every source is asked, so that all those that end with this epoch find it out.
        for subject, pull in ((Consumer.ITER_SETUP, iter_setup), *self._sources):
            try:
                self._timed(subject, pull)
            except StopIteration:
                self._epoch_ended = True

    def _submit(self) -> bool:
        if self._epoch_ended:
            return False
        for feed in self.feeds:
            # Repeating a batch ahead of time would put it before data that has yet to be fed.
            if not feed.is_ready(not self._in_flight):
                return False
        fed, tails, counts = {}, [], set[int]()
        for feed in self.feeds:
            fed[feed.node] = batches = feed.take()
            counts.update(map(len, batches))
            if feed.ran_out:
                tails.append(len(batches[0]))
        if tails:  # the epoch ends with the first source to run out, as `zip` would end it
            fed = {node: _first(min(tails), batches) for node, batches in fed.items()}
            counts = {min(count, *tails) for count in counts}
        if len(counts) > 1:
            sizes = "; ".join(
                f"{node!r} gave {[len(b) for b in batches]}" for node, batches in fed.items()
            )
            raise PipelineError(f"External sources gave batches of different sizes: {sizes}.")
        pending = self._executor.submit(self.consumed + len(self._in_flight), fed)
        self._in_flight.append(_InFlight(pending, bool(tails), self._current_places()))
        return True

    def fill(self, iter_setup: Callable[[], None]) -> None:
        """Start iterations until the queue is full, the epoch ends or there is no data to feed.

        A source's exception waits for its turn, behind the good batches that came before it.
        """
        self._executor.check_process()
        self._timed(Consumer.SCHEDULING, self._fill, iter_setup)

    def _fill(self, iter_setup: Callable[[], None]) -> None:
        while len(self._in_flight) < self._room and not self._epoch_ended and self._failure is None:
            try:
                self._pull(iter_setup)
                if not self._submit():
                    return
            except Exception as error:
                self._failure = error

    def _submit_when_fed(self) -> None:
        starved = [feed for feed in self.feeds if not feed.is_ready(True)]
        for feed in starved:
            if not feed.source.blocking:
                raise PipelineError(
                    f"{feed.label}: it has no data; call `feed_input` before each run."
                )
        for feed in starved:
            feed.wait_until_fed()
        if not (any(feed.source.blocking for feed in self.feeds) and self._submit()):
            raise PipelineError("No run is scheduled; call `schedule_run` first.")

    def _wait_for(self, pending: Pending) -> None:
        self._executor.yield_if_needed()
        pending.wait()

    def _oldest(self, removes: bool) -> list[Batch]:
        if not self._in_flight:
            if (failure := self._failure) is not None:
                self._failure = None if removes else failure
                raise CallbackError(failure)
            if self._epoch_ended:
                raise StopIteration
            self._submit_when_fed()
        pending = self._in_flight[0].pending
        if not removes:
            pending.wait()
            return pending.outputs
        try:
            self._timed(
                Consumer.WAITING, self._wait_for, pending
            )  # Ctrl-C leaves the batch in the queue
        except Exception:
            self._drop_oldest()
            raise
        self._drop_oldest()
        if self.depth > 1 and self._executor.runs_unseen and not self.feeds:
            # Waking a thread takes as long as making a small batch, so keep more of those.
            is_small = sum(batch.buffer.nbytes for batch in pending.outputs) < _SMALL_BATCH
            self._room = self.depth + 2 * is_small
            self._executor.expect_many(is_small)
        return pending.outputs

    def take(self, removes: bool = True) -> list[Batch]:
        """Return the oldest iteration's outputs. After an error, the next iteration is intact.

        Unless it `removes` them, the next call returns the same outputs, or raises the same error.
        """
        self._executor.check_process()
        try:
            return self._oldest(removes)
        except CallbackError as carrier:
            error = carrier.error
        try:
            raise error  # out here, so that the carrier does not become its context
        finally:
            del error  # a cycle through this frame would keep the pipeline's workers alive

    def _drop_oldest(self) -> None:
        _, self.took_tail, self.places = self._in_flight.popleft()
        self.consumed += 1

    def start_epoch(self) -> None:
        if self._epoch_ended:
            self._epoch_ended = False
            for feed in self.feeds:
                feed.start_epoch()
            places = self._in_flight[-1].places if self._in_flight else self.places
            places[:] = self._current_places()
