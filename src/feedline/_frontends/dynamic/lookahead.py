"""Runs a loop's next step before it is asked for.

A result depends only on its calls, its stored operands and its draws. A loop repeats the calls,
its reader knows the next operands, and its generators advance alike in each step. So the next job
can be foreseen. Its results are used only if that very job is then asked for.
"""

import abc
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch
from feedline._frontends.dynamic import programs
from feedline._frontends.dynamic.programs import Job, Run, Structure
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
        self._runs: list[Run] = []
        self._work: SharedWork | None = None

    def fits(self, job: Job, operands: Sequence[Mark | Batch]) -> bool:
        is_alike = (job.size, job.draws) == (self._job.size, self._job.draws)
        return is_alike and all(map(_is_same, operands, self._operands))

    def begin(self, loop: Loop) -> None:
        job, operands, runs = self._job, self._operands, self._runs

        def start() -> None:
            try:
                given = [
                    each.loop.ahead(each.step)[each.output] if isinstance(each, Mark) else each
                    for each in operands
                ]
                runs.append(programs.start(job._replace(given=given)))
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
    run = before.run() or programs.start(job)
    forecast.begin(loop)
    return run
