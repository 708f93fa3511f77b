"""Runs a loop's next step before it is asked for.

A result depends only on its calls, its stored operands and its draws. A loop repeats the calls,
its reader knows the next operands, and its generators advance alike in each step. So the next job
can be foreseen. Its results are used only if that very job is then asked for.

Where the reader has read several steps at once, their jobs are planned in one pass, as a pipeline's
batches are. Each is still started only one step early.
"""

import abc
import contextlib
import os
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.buffers import tally
from feedline._core.data.tables import counting
from feedline._engine.running.lookahead import Lookahead
from feedline._frontends.dynamic import programs
from feedline._frontends.dynamic.programs import Job, Pass, Run, Structure
from feedline._frontends.dynamic.values import Draws, Mark, Value
from feedline._runtime.threads import SharedWork, ThreadPool

PATIENCE_AT_CLOSE = 0.5  # seconds
_MOST_FORECASTS = 16
_LARGEST_COMPARED = 1 << 22  # bytes


class Loop(abc.ABC):
    """A source of steps, with a thread that works ahead for it."""

    def __init__(self) -> None:
        self.forecasts: dict[Structure, _Forecast] = {}
        self._thread, self._process = ThreadPool(1, "lookahead"), os.getpid()

    @abc.abstractmethod
    def after(self, step: int) -> int:
        """Return the number of the step that follows."""

    @abc.abstractmethod
    def ahead(self, step: int) -> Sequence[Batch]:
        """Return the very batches that a step is or will be given, or raise LookupError."""

    def onwards(self, step: int, output: int) -> Batch:
        """Return the samples of a step, and of any later ones that were read with it."""
        return self.ahead(step)[output]

    def values_of(self, step: int, batches: Sequence[Batch]) -> list[Value]:
        values = list(map(Value, batches))
        for output, value in enumerate(values):
            value.mark = Mark(self, step, output)
        return values

    def has_forked(self) -> bool:
        """Return whether this is the first use in a new process, where no work is under way."""
        if self._process == os.getpid():
            return False
        self.forecasts, self._process = {}, os.getpid()
        return True

    def in_background(self, function: Callable[[], Any]) -> SharedWork | None:
        if self._thread.closed[0]:
            return None
        self._thread.offer(work := SharedWork(function), 1)
        return work

    def close(self) -> None:
        self._thread.close(PATIENCE_AT_CLOSE)
        self.forecasts.clear()


def _is_same(one: Mark | Batch, other: Mark | Batch) -> bool:
    if one is other or isinstance(one, Mark) or isinstance(other, Mark):
        return one is other or one == other
    if one.origins or other.origins or (one.dtype, one.layout) != (other.dtype, other.layout):
        return False
    if not (
        np.array_equal(one.shapes, other.shapes) and np.array_equal(one.offsets, other.offsets)
    ):
        return False
    if one.buffer is other.buffer:
        return True
    buffers = one.buffer, other.buffer
    are_small = all(type(each) is np.ndarray and len(each) <= _LARGEST_COMPARED for each in buffers)
    return are_small and np.array_equal(*buffers)


def _continued(before: Draws | None, now: Draws | None) -> Draws | None:
    return Draws(now.seed, 2 * now.place - before.place) if before and now else now


class _Series:
    """The jobs of one structure, for as long as each has been the one that was foreseen."""

    def __init__(self, size: int) -> None:
        self._lookahead = Lookahead(size, 1)
        self._pass: Pass | None = None

    def start(
        self, job: Job, operands: Sequence[Mark | Batch], seen: Sequence[Draws | None]
    ) -> Run:
        """Start a job. `seen` has the draws of the one before."""
        self._lookahead.served += 1
        if not (self._pass and self._pass.waiting):
            self._pass = None
            self._pass = self._planned_pass(job, operands, seen)
        if self._pass:
            return self._pass.start_next(job)
        began, asked_for = time.perf_counter(), tally.size
        run = programs.start(job)
        made = sum(len(batch.buffer) for batch in run.batches if type(batch.buffer) is np.ndarray)
        self._lookahead.note(1, tally.size - asked_for - made, made, time.perf_counter() - began)
        return run

    def _planned_pass(
        self, job: Job, operands: Sequence[Mark | Batch], seen: Sequence[Draws | None]
    ) -> Pass | None:
        read = {m: m.loop.onwards(m.step, m.output) for m in operands if isinstance(m, Mark)}
        lookahead = self._lookahead
        count = min(lookahead.size(), *(len(batch) // job.size for batch in read.values()))
        if count < 2 or not programs.may_join(job):
            return None
        rows, draws = counting(count * job.size), [seen, job.draws]
        given = [
            read[each].take(rows) if isinstance(each, Mark) else each.take(rows % job.size)
            for each in operands
        ]
        while len(draws) <= count:
            draws.append(tuple(map(_continued, *draws[-2:])))
        began, asked_for = time.perf_counter(), tally.size
        with contextlib.suppress(Exception), lookahead.planning(count, job.pool._workers):
            planned = programs.plan_pass(job, given, draws[1:])
            lookahead.note(count, tally.size - asked_for, planned.size, time.perf_counter() - began)
            return planned
        lookahead.served = 0  # so the job that has the error is planned alone, and has it again
        return None


class _Forecast:
    """The job that should follow one, going by the one before."""

    def __init__(self, job: Job, operands: Sequence[Mark | Batch], before: "_Forecast | None"):
        self._operands = [
            each._replace(step=each.loop.after(each.step)) if isinstance(each, Mark) else each
            for each in operands
        ]
        self._seen: tuple[Draws | None, ...] = job.draws
        draws = map(_continued, before._seen, job.draws) if before else job.draws
        self._job = job._replace(given=(), draws=tuple(draws))
        self.series: _Series | None = None
        self._runs: list[Run] = []
        self._work: SharedWork | None = None

    def fits(self, job: Job, operands: Sequence[Mark | Batch]) -> bool:
        is_alike = (job.size, job.draws) == (self._job.size, self._job.draws)
        return is_alike and all(map(_is_same, operands, self._operands))

    def begin(self, loop: Loop, series: _Series | None) -> None:
        job, operands, runs, seen = self._job, self._operands, self._runs, self._seen
        own = self.series = series or _Series(job.size)

        def start() -> None:
            try:
                given = [
                    each.loop.ahead(each.step)[each.output] if isinstance(each, Mark) else each
                    for each in operands
                ]
                runs.append(own.start(job._replace(given=given), operands, seen))
            except Exception:  # if the job is asked for, it fails again, for the user to see
                return

        self._work = loop.in_background(start)

    def run(self) -> Run | None:
        if self._work:
            self._work.wait()
        return self._runs.pop() if self._runs else None


def start(job: Job, given: Sequence[Value]) -> Run:
    """Start a job unless that has been done, and start its successor once a forecast is right."""
    loop: Loop | None = next((value.mark.loop for value in given if value.mark), None)
    if loop is None or job.structure.only_outlines or loop._process != os.getpid():
        return programs.start(job)
    operands = [value.mark or batch for value, batch in zip(given, job.given, strict=True)]
    before = loop.forecasts.pop(job.structure, None)
    if len(loop.forecasts) >= _MOST_FORECASTS:
        loop.forecasts.clear()
    forecast = loop.forecasts[job.structure] = _Forecast(job, operands, before)
    if not (before and before.fits(job, operands)):
        return programs.start(job)
    foreseen = before.run()
    run = foreseen or programs.start(job)
    forecast.begin(loop, before.series if foreseen else None)
    return run
