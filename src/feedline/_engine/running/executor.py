"""Runs iterations in order, ahead of the consumer.

A background thread, the coordinator, does their Python work and puts their chains in the workers'
queue. Where nobody could tell, it plans many iterations in one pass. Asking for one of those then
only gives it memory and puts it in the queue, which the consumer's own thread does.

A pass is a guess that nothing will go wrong. An iteration whose pass fails in any way is run again
alone, so every error is the one, and in the place, that it would be without passes.
"""

import collections
import contextlib
import functools
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from feedline._core.backend import Backend, RunAgain, Work
from feedline._core.data.batch import Batch, starts_of
from feedline._core.data.buffers import tally
from feedline._core.data.tables import counting
from feedline._core.errors import PipelineError, SampleError, detached
from feedline._core.graph.node import Node, Port
from feedline._core.graph.schema import Role
from feedline._datasets import mix, pairs
from feedline._datasets.order.courses import Course, Stream
from feedline._datasets.reader import Reader
from feedline._datasets.skipping import Attempts, Feeds, Skipped, Skipper
from feedline._engine.planning.plan import Plan
from feedline._engine.profiling.timeline import Timeline
from feedline._engine.running.iteration import Iteration
from feedline._engine.running.lookahead import Lookahead
from feedline._engine.running.passes import DeviceOutputs, Outputs
from feedline._engine.running.resources import Resources, derived_seed
from feedline._engine.running.step import Step
from feedline._engine.running.transfers import open_backend
from feedline._runtime.queue import AHEAD, DUE
from feedline._runtime.threads import LONGEST_WAIT, SharedWork

# After so many batches of under so many seconds, the caller's thread does the work itself. Handing
# it over would cost a good part of that, and the GIL would stop the caller anyway.
_QUICK_RUNS, _QUICK = 8, 500e-6

# A caller that keeps the GIL would delay the coordinator by milliseconds, several times in each
# batch. Once that is seen, the caller stands by for so many batches, each for so long at most.
_YIELDING_RUNS, _LONGEST_YIELD = 64, 0.003

_NO_ATTEMPTS = Attempts()  # for pipelines that never skip, and so never write to it

Route = Mapping[Node, Course]
"""The course that each reader follows."""


class Pending:
    """The outputs of an iteration that has been asked for."""

    outputs: list[Batch] = []  # noqa: RUF012  (it is replaced, never changed)
    attempts = _NO_ATTEMPTS
    is_in_pass = False

    def __init__(self, executor: "Executor", number: int, feeds: Feeds, route: Route | None):
        self._executor, self.number, self.feeds, self.route = executor, number, feeds, route
        self.work: list[Work] = []  # the first may add the others before it ends

    def wait(self) -> None:
        skipper = self._executor.skipper
        if self._executor.runs_to_yield > 0:
            self._executor.stand_by()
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
            self._executor.start_alone(self)
        if skipper:
            skipper.finish(self.attempts)


class _Failed(NamedTuple):
    error: BaseException

    def wait(self) -> None:
        raise self.error


class _Pass:
    """Iterations that are planned together. Those asked for too early wait for the coordinator."""

    work: SharedWork  # the planning

    def __init__(self, numbers: range, route: Route | None, skips: bool) -> None:
        self.numbers, self.route, self.next = numbers, route, numbers.start
        self.attempts = [Attempts() for _ in numbers] if skips else [_NO_ATTEMPTS] * len(numbers)
        self.is_wanted = True
        self.outputs: Outputs | DeviceOutputs | None = None  # None if the planning fails
        self.waiting: list[Pending] | None = []  # None once the planning has ended
        self.lock = threading.Lock()


class Executor:
    def __init__(
        self,
        plan: Plan,
        batch_size: int,
        threads: int,
        seed: int,
        in_background: bool,
        skips: bool = False,
        looks_ahead: bool = True,
    ) -> None:
        self._plan, self._batch_size, self._in_background = plan, batch_size, in_background
        self._resources = resources = Resources(batch_size, threads, seed, skips)
        self.check_process, self.close = resources.check_process, resources.close
        self._steps = [Step(node, resources.context_for(node)) for node in plan.nodes]
        if plan.gpu is not None:
            resources.backend = open_backend(plan.gpu, resources.workers)
        self.backend: Backend | None = resources.backend
        self._for_outputs = replace(self._steps[-1].context, backend=self.backend)
        for step in self._steps:
            step.context.backend = self.backend if step.node in plan.on_gpu else None
        # Whether working further ahead changes nothing that the user can see.
        is_pure = in_background and not any(n.schema.has_effects for n in plan.nodes)
        self.runs_unseen = is_pure and not self.backend  # whose memory the user's model wants too
        self.timeline: Timeline | None = None  # set while a profile is taken
        readers = [step for step in self._steps if isinstance(step.source, Reader)]
        self.all_readers = {step.node: step.source for step in readers}  # a mix's parts too
        self.readers = mix.leaders({s.node: mix.Part(s.source, s.context) for s in readers})
        self._was_lazy = not all(reader.is_open for reader in self.readers.values())
        if not self._was_lazy:
            pairs.require_paired(self.readers)
        self.skipper = Skipper(self.readers, derived_seed(seed, 0)) if skips else None
        self._constants: dict[Node, dict[Port, Batch]] = {}
        self._constants_size = batch_size
        reads_files = self.readers or any(node.schema.name == "io.file.read" for node in plan.nodes)
        self._cannot_stall = self.runs_unseen and not reads_files
        self._quick_runs, self._has_run = 0, False
        self._latest: SharedWork | None = None
        self.runs_to_yield, self._idle_since = 0, 0.0
        sources = [step for step in self._steps if step.source is not None]
        has_only_readers = len(sources) == len(self.readers)
        self._joins = looks_ahead and is_pure and has_only_readers and plan.joins_batches
        self._lookahead, self._in_flight = Lookahead(batch_size, threads), 2
        self._unread = frozenset() if self.backend else plan.unread
        self._passes: collections.deque[_Pass] = collections.deque()  # this one, and the next

    def stand_by(self) -> None:
        """Let the latest planning run now, as the caller's Python would get in its way."""
        if self._latest and not self._latest.is_done:
            self.runs_to_yield -= 1
            self._latest.give_time(_LONGEST_YIELD)

    def run_for(self, pipeline: Callable[[], Any]) -> None:
        """Say, by a weak reference, which pipeline users' functions are to find current."""
        for step in self._steps:
            step.context.pipeline = pipeline

    def expect_many(self, in_flight: int, are_many: bool) -> None:
        """Say how many iterations will be in flight, and if that gives each worker its own."""
        self._in_flight = in_flight
        self._resources.workers.works_ahead = are_many

    @property
    def skipped(self) -> list[Skipped]:
        return list(self.skipper.skipped.values()) if self.skipper else []

    def plan_as_run(self) -> Plan | None:
        """Return the plan less the fusions that the data did not allow, once a batch has run."""
        if not self._has_run:
            return None
        stored: set[Port] = set()
        for step in self._steps:
            if step.context.has_stored_output:
                stored.update(step.ports)
            if step.context.has_stored_input and step.node.role is not Role.MERGE:
                stored.update(step.node.inputs)
        fused = {port: rule for port, rule in self._plan.fused.items() if port not in stored}
        return replace(self._plan, fused=fused)

    def open_again(self, node: Node) -> Reader:
        """Return another reader with a node's arguments."""
        return next(step for step in self._steps if step.node is node).open_again()

    def reader_meta(self) -> dict[Node, dict[str, Any]]:
        return {step.node: step.source.meta for step in self._steps if hasattr(step.source, "meta")}

    @contextlib.contextmanager
    def _timed(self, node: Node) -> Iterator[None]:
        """Charge a node with what this thread does, and with what it offers to the workers."""
        offers, timeline = self._resources.workers.offers, self.timeline or Timeline()
        offers.span = functools.partial(timeline.span, node)
        try:
            with timeline.span(node):
                yield
        finally:
            offers.span = None

    @functools.cached_property
    def own_route(self) -> Mapping[Node, Stream]:
        """What the readers' own arguments ask for. It opens those that are lazy."""
        if self._was_lazy:
            pairs.require_paired(self.readers)
        pairs.report_shuffled_apart(self.readers)
        return {node: reader.stream for node, reader in self.readers.items()}

    def _choose(
        self, number: int, feeds: Feeds, route: Route, attempts: Attempts
    ) -> tuple[np.ndarray, dict[Node, np.ndarray], Feeds]:
        """Return an iteration's positions, the samples for each reader, and the fed batches."""
        chosen = {}
        if not route:
            positions = np.arange(number * self._batch_size, (number + 1) * self._batch_size)
        for node, course in route.items():
            chosen[node], positions = course.turn(number)
        size = len(next(iter(feeds.values()))[0].shapes) if feeds else len(positions)
        if self.skipper and (size or feeds):
            chosen, feeds = self.skipper.choose(number, positions[:size], route, feeds, attempts)
        return positions, chosen, feeds

    def _run_steps(
        self,
        iteration: Iteration,
        number: int,
        route: Route,
        choice: tuple[np.ndarray, dict[Node, np.ndarray], Feeds],
        batches: np.ndarray | None = None,
    ) -> None:
        positions, chosen, feeds = choice
        size = len(next(iter(feeds.values()))[0].shapes) if feeds else len(positions)
        if size != self._constants_size:
            self._constants, self._constants_size = {}, size
        constants, resources, is_timed = self._constants, self._resources, self.timeline is not None
        for step in self._steps:
            node, context = step.node, step.context
            if resources.is_closed:
                raise PipelineError("The pipeline has been closed.")
            if node in constants:
                iteration.adopt(constants[node])
                continue
            context.iteration, context.batch_size = number, size
            context.positions, context.batches = positions, batches
            context.fed, context.chosen = feeds.get(node, ()), None
            if node in route:
                context.chosen, context.course = chosen[node], route[node]
                context.may_leave_unread = batches is not None and node in self._unread
            if is_timed:
                with self._timed(node):
                    ports = iteration.run(step)
            else:
                ports = iteration.run(step)
            if node in self._plan.constants:
                constants[node] = {port: iteration.batch(port) for port in ports}

    def _finished(self, iteration: Iteration) -> list[Batch]:
        lasting: list[Batch] = []
        for ports in self._constants.values():
            lasting += ports.values()
        return iteration.outputs(lasting, self._for_outputs)

    def _note(self, batches: int, held: int, output_size: int, seconds: float) -> None:
        self._lookahead.note(batches, held, output_size, seconds)
        if self.backend:
            self._lookahead.limit(batches * self.backend.room())

    def _plan_alone(self, pending: Pending) -> None:
        began, asked_for = time.perf_counter(), tally.size
        route, feeds = pending.route or self.own_route, pending.feeds
        choice = self._choose(pending.number, feeds, route, pending.attempts)
        if not (feeds or len(choice[0])):  # an evaluation's last step may have nothing for a rank
            return
        if self.backend:
            self.backend.begin()
        iteration = Iteration(self._plan)
        self._run_steps(iteration, pending.number, route, choice)
        pending.outputs = self._finished(iteration)
        self._has_run = True
        pending.work += iteration.unfinished.values()
        if self.backend:
            pending.work.append(self.backend.finish())
        seconds = time.perf_counter() - began
        if self._joins:
            self._joins = all(
                reader.source.may_read_ahead and not reader.source.remote
                for reader in self.readers.values()
            )
            made = 0 if self.backend else sum(len(batch.buffer) for batch in pending.outputs)
            if self._joins:
                self._note(1, tally.size - asked_for - made, made, seconds)
        elif self._cannot_stall:
            quick = self._quick_runs
            self._quick_runs = min(quick + 1, 2 * _QUICK_RUNS) if seconds < _QUICK else quick // 2

    def _outputs_of(self, ahead: _Pass) -> Outputs | DeviceOutputs:
        began, asked_for = time.perf_counter(), tally.size
        route = ahead.route or self.own_route
        numbers = ahead.numbers
        if self.skipper or not route:
            choices = list(map(self._choose, numbers, repeat({}), repeat(route), ahead.attempts))
            keys = [choice[0] for choice in choices]
            samples = {node: [choice[1][node] for choice in choices] for node in route}
        else:
            samples = {}
            for node, course in route.items():
                samples[node], keys = map(list, zip(*map(course.turn, numbers), strict=True))
        counts, positions = np.array([*map(len, keys), 0]), np.concatenate(keys)
        chosen = {node: np.concatenate(each) for node, each in samples.items()}
        if self.backend:
            self.backend.begin()
        iteration, batches = Iteration(self._plan, defers=not self.backend), counting(len(counts))
        choice: Any = positions, chosen, {}
        self._run_steps(iteration, numbers.start, route, choice, batches.repeat(counts))
        for port in list(iteration.unfinished):
            iteration.value(port)
        outputs: Outputs | DeviceOutputs
        if self.backend:
            outputs = DeviceOutputs(self._finished(iteration), starts_of(counts), self.backend)
        else:
            outputs = Outputs(self._plan, iteration, starts_of(counts), self._for_outputs)
        seconds = time.perf_counter() - began
        self._note(len(numbers), tally.size - asked_for, outputs.size, seconds)
        return outputs

    def _plan_pass(self, ahead: _Pass) -> None:
        offers = self._resources.workers.offers
        offers.lane, tally.limit = AHEAD, tally.size + self._lookahead.byte_limit
        tally.growth = self._lookahead.growth(len(ahead.numbers))
        try:
            ahead.outputs = self._outputs_of(ahead) if ahead.is_wanted else None
        except Exception as error:
            detached(error)
            self._lookahead.served = 0
        finally:
            offers.lane, tally.limit, tally.growth = DUE, math.inf, 1
        with ahead.lock:
            waiting, ahead.waiting = ahead.waiting, None
            for pending in waiting or ():
                self._start_from(ahead, pending)

    def _start_from(self, ahead: _Pass, pending: Pending) -> None:
        if ahead.outputs is None:
            pending.work.append(_Failed(RunAgain()))
            return
        timed = self._timed if self.timeline else None
        try:
            pending.outputs, runs = ahead.outputs.start(pending.number - ahead.numbers.start, timed)
            pending.work += runs
        except (MemoryError, PipelineError):  # the second is a GPU's lack of memory
            pending.work.append(_Failed(RunAgain()))

    def _coordinate(self, plan: Callable[[Any], None], subject: Any) -> SharedWork:
        """Return the work of planning, which notices if the GIL has kept it from starting."""
        asked = time.perf_counter()

        def planning() -> None:
            if time.perf_counter() - max(asked, self._idle_since) > 0.9 * sys.getswitchinterval():
                self.runs_to_yield = _YIELDING_RUNS
            plan(subject)
            self._idle_since = time.perf_counter()

        self._latest = work = SharedWork(planning)
        return work

    def start_alone(self, pending: Pending) -> None:
        pending.is_in_pass, pending.work = False, []
        if self._in_background and self._quick_runs < _QUICK_RUNS:
            pending.work.append(work := self._coordinate(self._plan_alone, pending))
            self._resources.coordinator.offer(work, 1)
            return
        try:
            while self._latest and not self._latest.is_done:
                self._latest.give_time(LONGEST_WAIT)
            self._plan_alone(pending)
        except Exception as error:
            pending.work = [_Failed(error)]
        except BaseException:  # Ctrl-C
            pending.work = [_Failed(RunAgain())]
            raise

    def _add_pass(self, first: int, route: Route | None) -> None:
        end, course = first + self._lookahead.size(), next(iter((route or {}).values()), None)
        end = end if course is None or course.end is None else min(end, course.end)
        if end - first > 1:
            self._passes.append(ahead := _Pass(range(first, end), route, bool(self.skipper)))
            ahead.work = self._coordinate(self._plan_pass, ahead)
            self._resources.coordinator.offer(ahead.work, 1)

    def forget_passes(self) -> None:
        """Drop what was planned and not yet asked for, and start again with short passes."""
        for ahead in self._passes:
            ahead.is_wanted = ahead.next > ahead.numbers.start
        self._passes.clear()
        self._lookahead.shorten()

    def _pass_of(self, number: int, route: Route | None) -> _Pass | None:
        """Return the pass that has this iteration, if one does.

        The next is planned once the last has been consumed, and so has freed its memory.
        """
        passes = self._passes
        if passes and (passes[0].next != number or passes[0].route is not route):
            self.forget_passes()
        if not passes:
            self._add_pass(number, route)
            if not passes:
                return None
        ahead = passes[0]
        ahead.next, numbers = number + 1, ahead.numbers
        if len(passes) == 1 and number >= min(numbers.start + self._in_flight, numbers.stop) - 1:
            self._add_pass(numbers.stop, route)
        if ahead.next == numbers.stop:
            passes.popleft()
        return ahead

    def submit(self, number: int, feeds: Feeds, route: Route | None = None) -> Pending:
        """Start iteration `number`. Its draws and samples depend on that and on the route alone."""
        pending = Pending(self, number, feeds, route)
        self._lookahead.served += 1
        ahead = self._pass_of(number, route) if self._joins else None
        if ahead is None or (ahead.waiting is None and ahead.outputs is None):
            pending.attempts = Attempts() if self.skipper else _NO_ATTEMPTS
            self.start_alone(pending)
            return pending
        pending.attempts, pending.is_in_pass = ahead.attempts[number - ahead.numbers.start], True
        with ahead.lock:
            if ahead.waiting is None:
                self._start_from(ahead, pending)
            else:
                pending.work.append(ahead.work)
                ahead.waiting.append(pending)
        return pending
