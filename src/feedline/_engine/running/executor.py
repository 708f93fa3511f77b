"""Runs iterations in order on a background thread.

That thread does each batch's Python work, hands the native chains to the workers, and moves on to
the next batch while they run. Only the consumer waits for them. If a later step needs a chain's
pixels, a second thread takes the batch on from there, so that the first keeps the workers busy.
"""

import functools
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from feedline._core.backend import Backend, RunAgain, Work
from feedline._core.data.batch import Batch
from feedline._core.errors import PipelineError, SampleError
from feedline._core.graph.node import Node, Port
from feedline._core.graph.schema import Role
from feedline._datasets import mix, pairs
from feedline._datasets.order.courses import Course, Stream
from feedline._datasets.reader import Reader
from feedline._datasets.skipping import Attempts, Feeds, Skipped, Skipper
from feedline._engine.planning.plan import Plan
from feedline._engine.profiling.timeline import Timeline
from feedline._engine.running.iteration import Iteration
from feedline._engine.running.resources import Resources, derived_seed
from feedline._engine.running.step import Step
from feedline._engine.running.transfers import open_backend
from feedline._runtime.threads import SharedWork

# After so many batches of under so many seconds, the caller's thread does the work itself. Handing
# it over would cost a good part of that, and the GIL would stop the caller anyway.
_QUICK_RUNS, _QUICK = 8, 500e-6

# A caller that keeps the GIL would delay the coordinator by milliseconds, several times in each
# batch. Once that is seen, the caller stands by for so many batches, each for so long at most.
_YIELDING_RUNS, _LONGEST_YIELD = 64, 0.01

_NO_ATTEMPTS = Attempts()  # for pipelines that never skip, and so never write to it

Route = Mapping[Node, Course]
"""The course that each reader follows."""


class Pending:
    """The outputs of an iteration that has been asked for."""

    def __init__(self, start: Callable[["Pending"], None], skipper: Skipper | None) -> None:
        self.outputs: list[Batch] = []
        self.work: list[Work] = []  # the first adds the others before it ends
        self.attempts, self.is_repeat = Attempts() if skipper else _NO_ATTEMPTS, False
        self._start, self._skipper = start, skipper
        start(self)

    def wait(self) -> None:
        while True:
            try:
                for work in self.work:
                    work.wait()
                break
            except RunAgain:
                self.is_repeat = True
            except SampleError as error:
                if not (self._skipper and self._skipper.note(error, self.attempts)):
                    raise
                error.detached()
            self._start(self)
        if self._skipper:
            self._skipper.finish(self.attempts)


class _Run(NamedTuple):
    """What the steps of one iteration share."""

    iteration: Iteration
    number: int
    size: int
    positions: np.ndarray
    feeds: Feeds
    route: Route
    chosen: dict[Node, np.ndarray]
    constants: dict[Node, dict[Port, Batch]]


class Executor:
    def __init__(
        self,
        plan: Plan,
        batch_size: int,
        threads: int,
        seed: int,
        in_background: bool,
        skips: bool = False,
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
        first_late = plan.first_wait if in_background and not self.backend else len(self._steps)
        self._early, self._late = self._steps[:first_late], self._steps[first_late:]
        # Whether working further ahead changes nothing that the user can see.
        self.runs_unseen = in_background and not (
            self.backend or any(n.schema.has_effects for n in plan.nodes)
        )
        self.timeline: Timeline | None = None  # set while a profile is taken
        readers = [step for step in self._steps if isinstance(step.source, Reader)]
        self.all_readers = {step.node: step.source for step in readers}  # a mix's parts too
        self.readers = mix.leaders({s.node: mix.Part(s.source, s.context) for s in readers})
        self._was_lazy = not all(reader.is_open for reader in self.readers.values())
        if not self._was_lazy:
            pairs.require_paired(self.readers)
        self._skipper = Skipper(self.readers, derived_seed(seed, 0)) if skips else None
        self._constants: dict[Node, dict[Port, Batch]] = {}
        self._constants_size = batch_size
        self._places = np.arange(batch_size)
        reads_files = self.readers or any(node.schema.name == "io.file.read" for node in plan.nodes)
        self._cannot_stall = self.runs_unseen and not reads_files
        self._quick_runs, self._has_run = 0, False
        self._latest: SharedWork | None = None
        self._runs_to_yield, self._idle_since = 0, 0.0

    def yield_if_needed(self) -> None:
        """Let the latest iteration's Python run now, if the caller's would get in its way."""
        if self._runs_to_yield > 0 and self._latest:
            self._runs_to_yield -= 1
            self._latest.give_time(_LONGEST_YIELD)

    def run_for(self, pipeline: Callable[[], Any]) -> None:
        """Say, by a weak reference, which pipeline users' functions are to find current."""
        for step in self._steps:
            step.context.pipeline = pipeline

    def expect_many(self, are_many: bool) -> None:
        """Say whether enough iterations will be in flight to give each worker its own."""
        self._resources.workers.works_ahead = are_many

    @property
    def skipped(self) -> list[Skipped]:
        return list(self._skipper.skipped.values()) if self._skipper else []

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

    def _timed(self, iteration: Iteration, step: Step, timeline: Timeline) -> Sequence[Port]:
        offers = self._resources.workers.offers
        offers.span = functools.partial(timeline.span, step.node)
        try:
            with timeline.span(step.node):
                return iteration.run(step)
        finally:
            offers.span = None

    def _run_steps(self, steps: Sequence[Step], run: _Run) -> None:
        iteration, constants, timeline = run.iteration, run.constants, self.timeline
        for step in steps:
            node, context = step.node, step.context
            if self._resources.is_closed:
                raise PipelineError("The pipeline has been closed.")
            if node in constants:
                iteration.adopt(constants[node])
                continue
            context.iteration, context.batch_size = run.number, run.size
            context.positions = run.positions
            context.fed, context.chosen = run.feeds.get(node, ()), None
            if node in run.route:
                context.chosen, context.course = run.chosen[node], run.route[node]
            ports = self._timed(iteration, step, timeline) if timeline else iteration.run(step)
            if node in self._plan.constants:
                constants[node] = {port: iteration.batch(port) for port in ports}

    @functools.cached_property
    def own_route(self) -> Mapping[Node, Stream]:
        """What the readers' own arguments ask for. It opens those that are lazy."""
        if self._was_lazy:
            pairs.require_paired(self.readers)
        pairs.report_shuffled_apart(self.readers)
        return {node: reader.stream for node, reader in self.readers.items()}

    def _begin(
        self, number: int, feeds: Feeds, route: Route | None, pending: Pending, asked: float
    ) -> None:
        began = time.perf_counter()
        if began - max(asked, self._idle_since) > 0.9 * sys.getswitchinterval():
            self._runs_to_yield = _YIELDING_RUNS
        route, chosen = route or self.own_route, {}
        if not route:
            positions = self._places + number * self._batch_size
        for node, course in route.items():
            chosen[node], positions = course.turn(number)
        size = len(next(iter(feeds.values()))[0].shapes) if feeds else len(positions)
        if not size and not feeds:  # the last step of an evaluation may have nothing for a rank
            return
        if size != self._constants_size:
            self._constants, self._constants_size = {}, size
        if self._skipper:
            chosen, feeds = self._skipper.choose(
                number, positions[:size], route, feeds, pending.attempts
            )
        if self.backend:
            self.backend.begin(pending.is_repeat)
        iteration = Iteration(self._plan)
        run = _Run(iteration, number, size, positions, feeds, route, chosen, self._constants)
        self._run_steps(self._early, run)
        if self._late:
            pending.work.append(work := SharedWork(lambda: self._end(run, pending)))
            self._resources.second_coordinator.offer(work, 1)
        else:
            self._end(run, pending)
        self._idle_since = time.perf_counter()
        if self._cannot_stall and not self._late:
            is_quick = self._idle_since - began < _QUICK
            self._quick_runs = (
                min(self._quick_runs + 1, 2 * _QUICK_RUNS) if is_quick else self._quick_runs // 2
            )

    def _end(self, run: _Run, pending: Pending) -> None:
        if self._late:
            self._run_steps(self._late, run)
        shared: list[Batch] = []
        for ports in list(run.constants.values()):
            shared += ports.values()
        pending.outputs = run.iteration.outputs(shared, self._for_outputs)
        self._has_run = True
        pending.work += run.iteration.unfinished.values()
        if self.backend:
            pending.work.append(self.backend.finish())

    def submit(self, number: int, feeds: Feeds, route: Route | None = None) -> Pending:
        """Start iteration `number`. Its draws and samples depend on that and on the route alone."""

        def start(pending: Pending) -> None:
            asked = time.perf_counter()
            pending.work = [
                work := SharedWork(lambda: self._begin(number, feeds, route, pending, asked))
            ]
            previous, self._latest = self._latest, work
            if self._in_background and self._quick_runs < _QUICK_RUNS:
                self._resources.coordinator.offer(work, 1)
            else:
                work.run_after(previous)

        return Pending(start, self._skipper)
