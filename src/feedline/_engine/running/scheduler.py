"""Decides when, and on which thread, iterations are planned.

A background thread, the coordinator, plans them in order. Where nobody could tell, it plans many in
one pass. Asking for one of those then only gives it memory and puts it in the workers' queue, which
the consumer's own thread does.

A pass is a guess that nothing will go wrong. An iteration whose pass fails in any way is planned
again alone, so every error is the one, and in the place, that it would be without passes.
"""

import collections
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from feedline._core.backend import RunAgain, Work
from feedline._core.data.batch import Batch
from feedline._core.data.buffers import tally
from feedline._core.errors import PipelineError, SampleError, detached
from feedline._datasets.skipping import Attempts, Feeds
from feedline._engine.running.executor import Executor, Route
from feedline._engine.running.lookahead import Lookahead
from feedline._engine.running.passes import DeviceOutputs, Outputs
from feedline._runtime.threads import LONGEST_WAIT, SharedWork

# After so many batches of under so many seconds, the caller's thread plans them itself. Handing
# them over would cost a good part of that, and the GIL would stop the caller anyway.
_QUICK_RUNS, _QUICK = 8, 500e-6

# A caller that keeps the GIL would delay the coordinator by milliseconds, again and again. Once
# that is seen, the caller stands by so many times, each for so many seconds at most.
_STAND_BYS, _FOR_A_BATCH, _FOR_A_PASS = 64, 0.01, 0.003

_NO_ATTEMPTS = Attempts()  # for pipelines that never skip, and so never write to it


class Pending:
    """The outputs of an iteration that has been asked for."""

    outputs: list[Batch] = []  # noqa: RUF012  (it is replaced, never changed)
    attempts = _NO_ATTEMPTS
    is_in_pass = False

    def __init__(self, scheduler: "Scheduler", number: int, feeds: Feeds, route: Route | None):
        self._scheduler, self.number, self.feeds, self.route = scheduler, number, feeds, route
        self.work: list[Work] = []  # the first may add the others before it ends

    def wait(self) -> None:
        scheduler, skipper = self._scheduler, self._scheduler.skipper
        if scheduler.stand_bys:
            scheduler.stand_by()
        while True:
            try:
                for work in self.work:
                    work.wait()
                break
            except Exception as error:
                is_skipped = isinstance(error, SampleError) and (
                    skipper and skipper.note(error, self.attempts)
                )
                if not (is_skipped or self.is_in_pass or isinstance(error, RunAgain)):
                    raise
                detached(error)
            scheduler.start_alone(self)
        if skipper:
            skipper.finish(self.attempts)


class _Failed(NamedTuple):
    error: BaseException

    def wait(self) -> None:
        raise self.error


class _Pass:
    """Iterations that are planned together."""

    outputs: Outputs | DeviceOutputs | None = None  # it stays None if the planning fails
    is_wanted, is_planned = True, False

    def __init__(self, numbers: range, route: Route | None, skips: bool) -> None:
        self.numbers, self.route, self.next = numbers, route, numbers.start
        self.attempts = [Attempts() for _ in numbers] if skips else [_NO_ATTEMPTS] * len(numbers)


class Scheduler:
    def __init__(self, executor: Executor, in_background: bool, depth: int) -> None:
        self._executor, self._in_background, self.skipper = (
            executor,
            in_background,
            executor.skipper,
        )
        self._coordinator, self._workers = (
            executor.resources.coordinator,
            executor.resources.workers,
        )
        # Whether working further ahead changes nothing that the user can see.
        self.runs_unseen = in_background and executor.is_pure and not executor.backend
        self._cannot_stall, self._quick_runs = self.runs_unseen and not executor.reads_files, 0
        self._joins = in_background and depth > 1 and executor.may_join
        self._lookahead = Lookahead(executor.batch_size, self._workers.size, executor.step_count)
        self._passes: collections.deque[_Pass] = collections.deque()  # this one, and the next
        self._in_flight = depth
        self._latest: SharedWork | None = None  # that the coordinator was given
        self.stand_bys, self._idle_since = 0, 0.0

    def expect(self, in_flight: int, are_many: bool) -> None:
        """Say how many iterations will be in flight, and if that gives each worker its own."""
        self._in_flight, self._workers.works_ahead = in_flight, are_many

    # On the coordinator

    def _note(self, batches: int, held: int, output_size: int, seconds: float) -> None:
        self._lookahead.note(batches, held, output_size, seconds)
        if backend := self._executor.backend:
            self._lookahead.limit(batches * backend.room())

    def _plan_alone(self, pending: Pending) -> None:
        executor, began, asked_for = self._executor, time.perf_counter(), tally.size
        pending.outputs, work = executor.plan_alone(
            pending.number, pending.feeds, pending.route, pending.attempts
        )
        pending.work += work
        seconds = time.perf_counter() - began
        self._joins = self._joins and executor.may_read_ahead  # lazy readers are open by now
        if self._joins:
            made = 0 if executor.backend else sum(len(batch.buffer) for batch in pending.outputs)
            self._note(1, tally.size - asked_for - made, made, seconds)
        elif self._cannot_stall:
            quick = self._quick_runs
            self._quick_runs = min(quick + 1, 2 * _QUICK_RUNS) if seconds < _QUICK else quick // 2

    def _plan_pass(self, ahead: _Pass) -> None:
        began, asked_for, count = time.perf_counter(), tally.size, len(ahead.numbers)
        try:
            if ahead.is_wanted:
                with self._lookahead.planning(count, self._workers):
                    outputs = self._executor.plan_together(
                        ahead.numbers, ahead.route, ahead.attempts
                    )
                self._note(count, tally.size - asked_for, outputs.size, time.perf_counter() - began)
                ahead.outputs = outputs
        except Exception as error:
            detached(error)
            self._lookahead.served = 0
        finally:
            ahead.is_planned = True

    # On the caller's thread

    def _coordinate(self, plan: Callable[..., None], *arguments: Any) -> SharedWork:
        """Give the coordinator work, which notices if the GIL has kept it from starting."""
        asked = time.perf_counter()

        def planning() -> None:
            if time.perf_counter() - max(asked, self._idle_since) > 0.9 * sys.getswitchinterval():
                self.stand_bys = _STAND_BYS
            plan(*arguments)
            self._idle_since = time.perf_counter()

        self._latest = work = SharedWork(planning)
        return work

    def _plan_in_turn(self, plan: Callable[..., None], pending: Pending, *more: Any) -> None:
        pending.work = [work := self._coordinate(plan, pending, *more)]
        self._coordinator.offer(work, 1)

    def stand_by(self) -> None:
        """Let the latest planning run now, as the caller's Python would get in its way."""
        if self._latest and not self._latest.is_done:
            self.stand_bys -= 1
            self._latest.give_time(_FOR_A_PASS if self._passes else _FOR_A_BATCH)

    def start_alone(self, pending: Pending) -> None:
        pending.is_in_pass = False
        if self._in_background and self._quick_runs < _QUICK_RUNS:
            self._plan_in_turn(self._plan_alone, pending)
            return
        try:
            pending.work = []
            while self._latest and not self._latest.is_done:
                self._latest.give_time(LONGEST_WAIT)
            self._plan_alone(pending)
        except Exception as error:
            pending.work = [_Failed(error)]
        except BaseException:  # Ctrl-C
            pending.work = [_Failed(RunAgain())]
            raise

    def _start_from(self, pending: Pending, ahead: _Pass) -> None:
        """Start an iteration of a planned pass. If the pass is late, the coordinator does this."""
        outputs, executor = ahead.outputs, self._executor
        try:
            if outputs is not None:
                timed = executor.timed if executor.timeline else None
                pending.outputs, work = outputs.start(pending.number - ahead.numbers.start, timed)
                pending.work += work
                return
        except (MemoryError, PipelineError):  # the second is a GPU's lack of memory
            pass
        pending.work.append(_Failed(RunAgain()))

    def _add_pass(self, first: int, route: Route | None) -> None:
        end, course = first + self._lookahead.size(), next(iter((route or {}).values()), None)
        end = end if course is None or course.end is None else min(end, course.end)
        if end - first > 1:
            self._passes.append(ahead := _Pass(range(first, end), route, bool(self.skipper)))
            self._coordinator.offer(self._coordinate(self._plan_pass, ahead), 1)

    def forget_passes(self) -> None:
        """Drop what was planned and not yet asked for, and start again with short passes."""
        for ahead in self._passes:
            ahead.is_wanted = ahead.next > ahead.numbers.start
        self._passes.clear()
        self._lookahead.shorten()

    def submit(self, number: int, feeds: Feeds, route: Route | None = None) -> Pending:
        """Start iteration `number`. Its draws and samples depend on that and on the route alone."""
        pending, passes = Pending(self, number, feeds, route), self._passes
        self._lookahead.served += 1
        if passes and (passes[0].next != number or passes[0].route is not route):
            self.forget_passes()
        if self._joins and not passes:
            self._add_pass(number, route)
        if not passes:
            pending.attempts = Attempts() if self.skipper else _NO_ATTEMPTS
            self.start_alone(pending)
            return pending
        ahead = passes[0]
        ahead.next, place = number + 1, number - ahead.numbers.start
        pending.attempts, pending.is_in_pass = ahead.attempts[place], True
        if not ahead.is_planned:
            self._plan_in_turn(self._start_from, pending, ahead)
        elif ahead.outputs is None:
            self.start_alone(pending)
        else:
            self._start_from(pending, ahead)
        is_last = ahead.next == ahead.numbers.stop
        # By now the pass before this one has been consumed, so the next can have its memory.
        if len(passes) == 1 and (is_last or place + 1 >= self._in_flight):
            self._add_pass(ahead.numbers.stop, route)
        if is_last:
            passes.popleft()
        return pending
