"""Keeps a built pipeline's iterations in flight, and tracks the ends of epochs."""

import collections
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from feedline._core.callbacks import CallbackError
from feedline._core.data.batch import Batch
from feedline._core.errors import PipelineError
from feedline._engine.profiling.spans import Consumer
from feedline._engine.running.executor import Executor, Route
from feedline._engine.running.scheduler import Pending, Scheduler
from feedline._frontends.pipeline.feeding import Feed, Place
from feedline._frontends.pipeline.lock import SharingLock

_SMALL_BATCH = 8 << 20  # bytes
_MOST_EXTRA = 6  # batches


@dataclass(slots=True)
class _InFlight:
    pending: Pending
    is_tail: bool
    places: list[Place | None]  # where the sources go on from


def _first(count: int, batches: Sequence[Batch]) -> tuple[Batch, ...]:
    return tuple(b.take(np.arange(count)).packed() if len(b) > count else b for b in batches)


class Schedule:
    def __init__(
        self,
        executor: Executor,
        feeds: Sequence[Feed],
        depth: int,
        iteration: int,
        in_background: bool,
    ) -> None:
        self._executor, self.feeds, self.depth = executor, feeds, depth
        self.scheduler = Scheduler(executor, in_background, depth)
        self._room, self._threads = depth, executor.resources.workers.size
        self._sources = [(feed.node, feed.pull) for feed in feeds]
        self.in_flight: collections.deque[_InFlight] = collections.deque()
        self._failure: Exception | None = None  # of the iteration after those in flight
        self._deferred = 0  # calls of `fill` that found the queue full
        self.epoch_ended = False  # for the sources; batches of it may still be in flight
        self._is_resuming = iteration > 0
        self.consumed = iteration
        self._route: Route | None = None  # if the readers do not follow their own arguments
        self._end: int | None = None  # the first iteration that the route lacks
        self.places = self._current_places()  # after the last batch taken
        self.took_tail = False  # whether a source ran out in the middle of the last batch taken

    def __len__(self) -> int:
        return len(self.in_flight) + (self._failure is not None)

    @property
    def only_tail_is_left(self) -> bool:
        """Whether the next batch is the short one in which a source ran out."""
        return bool(self.in_flight) and self.in_flight[0].is_tail

    def _current_places(self) -> list[Place | None]:
        return [feed.place for feed in self.feeds]

    def _pull(self, iter_setup: Callable[[], None]) -> None:
        # Every source is asked, so that all those that end with this epoch find it out.
        timeline = self._executor.timeline
        for subject, pull in ((Consumer.ITER_SETUP, iter_setup), *self._sources):
            try:
                (timeline.span(subject)(pull) if timeline else pull)()
            except StopIteration:
                self.epoch_ended = True

    def _submit(self) -> bool:
        number = self.consumed + len(self.in_flight)
        if self.epoch_ended or number == self._end:
            return False
        if not self.feeds:
            self.in_flight.append(
                _InFlight(self.scheduler.submit(number, {}, self._route), False, [])
            )
            return True
        for feed in self.feeds:
            # Repeating a batch ahead of time would put it before data that has yet to be fed.
            if not feed.is_ready(not self.in_flight):
                return False
        fed, tails, counts = {}, [], set()
        for feed in self.feeds:
            fed[feed.node] = batches = feed.take()
            for batch in batches:
                counts.add(len(batch.shapes))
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
        pending = self.scheduler.submit(number, fed, self._route)
        self.in_flight.append(_InFlight(pending, bool(tails), self._current_places()))
        return True

    def fill(self, iter_setup: Callable[[], None]) -> None:
        """Start iterations until the queue is full, the epoch ends or there is no data to feed.

        A source's exception waits for its turn, behind the good batches that came before it.
        """
        self._executor.check_process()
        if timeline := self._executor.timeline:
            with timeline.span(Consumer.SCHEDULING):
                self._fill(iter_setup)
        else:
            self._fill(iter_setup)

    def _fill(self, iter_setup: Callable[[], None]) -> None:
        self._deferred += len(self.in_flight) >= self._room
        while len(self.in_flight) < self._room and not self.epoch_ended and self._failure is None:
            try:
                self._pull(iter_setup)
                if self._is_resuming:
                    self._is_resuming = False
                    if self.epoch_ended and any(place and place[1] for place in self.places):
                        self.start_epoch()  # the checkpoint came after its epoch's last batch
                        continue
                if not self._submit():
                    return
            except Exception as error:
                self._failure = error

    def follow(self, route: Route, iteration: int | None = None) -> None:
        """Read by other courses. The batches in flight start again, or give way to `iteration`."""
        self._executor.check_process()
        for started in self.in_flight:
            with contextlib.suppress(Exception):  # nobody has asked for this batch
                started.pending.wait()
        self._route, self._end = route, next(iter(route.values())).end
        self.consumed = self.consumed if iteration is None else iteration
        kept = self.in_flight if iteration is None else ()
        self.in_flight = collections.deque(
            replace(started, pending=self.scheduler.submit(number, started.pending.feeds, route))
            for number, started in enumerate(kept, self.consumed)
        )

    def catch_up(self, iter_setup: Callable[[], None], lock: SharingLock) -> None:
        """With nothing in flight, start a run that was put off, or wait for blocking sources."""
        if self._deferred:
            self._deferred -= 1
            self.fill(iter_setup)
        blocks = any(feed.source.blocking for feed in self.feeds)
        while blocks and not (len(self) or self.epoch_ended):
            starved = self._starved()
            if not all(feed.source.blocking for feed in starved):
                return
            with lock.released():  # the thread that is to feed may first want to schedule
                for feed in starved:
                    feed.wait_until_fed()
            self.fill(iter_setup)

    def _starved(self) -> list[Feed]:
        return [feed for feed in self.feeds if not (feed.has_source or feed.is_ready(True))]

    def _why_idle(self) -> str:
        for feed in self._starved():
            if not feed.source.blocking:
                return f"{feed.label}: it has no data; call `feed_input` before each run."
        return "No run is scheduled; call `schedule_run` first."

    def _raise_for_nothing(self, removes: bool) -> None:
        if (failure := self._failure) is not None:
            self._failure = None if removes else failure
            raise CallbackError(failure)
        if self.epoch_ended:
            raise StopIteration
        raise PipelineError(self._why_idle())

    def _fit_room(self, outputs: Sequence[Batch]) -> None:
        """Keep more small batches, as waking a thread takes as long as making one.

        Where threads outnumber the samples in flight, keep a few more of any size.
        """
        if self.depth > 1 and self.scheduler.runs_unseen and outputs:
            size = sum(batch.buffer.nbytes for batch in outputs)
            is_small, threads = size < _SMALL_BATCH, self._threads
            for_threads = min(
                -(-2 * threads // len(outputs[0])), threads * _SMALL_BATCH // (size + 1)
            )
            self._room = max(self.depth + 2 * is_small, min(for_threads, self.depth + _MOST_EXTRA))
            self.scheduler.expect(self._room, is_small)

    def take(self, removes: bool = True) -> list[Batch]:
        """Return the oldest iteration's outputs. After an error, the next iteration is intact.

        Unless it `removes` them, the next call returns the same outputs, or raises the same error.
        """
        executor = self._executor
        executor.check_process()
        try:
            if not self.in_flight:
                self._raise_for_nothing(removes)
            pending, timeline = self.in_flight[0].pending, executor.timeline
            try:
                if timeline and removes:
                    with timeline.span(Consumer.WAITING):
                        pending.wait()
                else:
                    pending.wait()
            except Exception:  # Ctrl-C leaves the batch in the queue
                if removes:
                    self._drop_oldest()
                raise
        except CallbackError as carrier:
            error = carrier.error
        else:
            if removes:
                if not (pending.is_in_pass or self.feeds):
                    self._fit_room(pending.outputs)
                self._drop_oldest()
            return pending.outputs
        try:
            raise error  # out here, so that the carrier does not become its context
        finally:
            del error  # a cycle through this frame would keep the pipeline's workers alive

    def _drop_oldest(self) -> None:
        oldest = self.in_flight.popleft()
        self.took_tail, self.places = oldest.is_tail, oldest.places
        self.consumed += 1

    def start_epoch(self) -> None:
        if self.epoch_ended:
            self.epoch_ended = False
            for feed in self.feeds:
                feed.start_epoch()
            places = self.in_flight[-1].places if self.in_flight else self.places
            places[:] = self._current_places()
