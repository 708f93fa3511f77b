"""Takes iterations through the steps of a plan: one alone, or several as one long batch."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np

from feedline._core.backend import Backend, Work
from feedline._core.data.batch import Batch, starts_of
from feedline._core.data.tables import counting
from feedline._core.errors import PipelineError
from feedline._core.graph.node import Node, Port
from feedline._core.graph.schema import Role
from feedline._datasets import mix, pairs
from feedline._datasets.order.courses import Course, Stream
from feedline._datasets.reader import Reader
from feedline._datasets.skipping import Attempts, Feeds, Skipped, Skipper
from feedline._engine.planning.plan import Plan
from feedline._engine.profiling.timeline import Timeline
from feedline._engine.running.iteration import Iteration
from feedline._engine.running.passes import DeviceOutputs, Outputs
from feedline._engine.running.resources import Resources, derived_seed
from feedline._engine.running.step import Step
from feedline._engine.running.transfers import open_backend

Route = Mapping[Node, Course]
"""The course that each reader follows."""


class Executor:
    def __init__(
        self, plan: Plan, batch_size: int, threads: int, seed: int, skips: bool = False
    ) -> None:
        self._plan, self.batch_size = plan, batch_size
        self.resources = resources = Resources(batch_size, threads, seed, skips)
        self.check_process, self.close = resources.check_process, resources.close
        self._steps = [Step(node, resources.context_for(node)) for node in plan.nodes]
        if plan.gpu is not None:
            resources.backend = open_backend(plan.gpu, resources.workers)
        self.backend: Backend | None = resources.backend
        self._for_outputs = replace(self._steps[-1].context, backend=self.backend)
        for step in self._steps:
            step.context.backend = self.backend if step.node in plan.on_gpu else None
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
        self._has_run, self.step_count = False, len(self._steps)
        self._unread = frozenset() if self.backend else plan.unread
        schemas = [node.schema for node in plan.nodes]
        self.is_pure = not any(schema.has_effects for schema in schemas)
        self.reads_files = bool(self.readers) or any(s.name == "io.file.read" for s in schemas)
        sources = [step for step in self._steps if step.source is not None]
        self.may_join = plan.joins_batches and len(sources) == len(self.readers)

    @property
    def may_read_ahead(self) -> bool:
        """Whether every reader may be asked for many batches at once. It opens lazy ones."""
        sources = [reader.source for reader in self.readers.values()]
        return all(source.may_read_ahead and not source.remote for source in sources)

    def run_for(self, pipeline: Callable[[], Any]) -> None:
        """Say, by a weak reference, which pipeline users' functions are to find current."""
        for step in self._steps:
            step.context.pipeline = pipeline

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
    def timed(self, node: Node) -> Iterator[None]:
        """Charge a node with what this thread does, and with what it offers to the workers."""
        offers, timeline = self.resources.workers.offers, self.timeline or Timeline()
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
            positions = np.arange(number * self.batch_size, (number + 1) * self.batch_size)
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
        constants, resources, is_timed = self._constants, self.resources, self.timeline is not None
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
                with self.timed(node):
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

    def plan_alone(
        self, number: int, feeds: Feeds, route: Route | None, attempts: Attempts
    ) -> tuple[list[Batch], list[Work]]:
        """Return an iteration's outputs, and the work that has been started to fill them."""
        route = route or self.own_route
        choice = self._choose(number, feeds, route, attempts)
        if not (feeds or len(choice[0])):  # an evaluation's last step may have nothing for a rank
            return [], []
        if self.backend:
            self.backend.begin()
        iteration = Iteration(self._plan)
        self._run_steps(iteration, number, route, choice)
        outputs, self._has_run = self._finished(iteration), True
        work: list[Work] = list(iteration.unfinished.values())
        return outputs, [*work, self.backend.finish()] if self.backend else work

    def plan_together(
        self, numbers: range, route: Route | None, attempts: Sequence[Attempts]
    ) -> Outputs | DeviceOutputs:
        """Return what starts each of these iterations, when it is due."""
        route = route or self.own_route
        if self.skipper or not route:
            choices = list(map(self._choose, numbers, repeat({}), repeat(route), attempts))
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
        if self.backend:
            return DeviceOutputs(self._finished(iteration), starts_of(counts), self.backend)
        return Outputs(self._plan, iteration, starts_of(counts), self._for_outputs)
