"""Plans each structure of calls once, and runs it. Dynamic mode meets the engine only here."""

import functools
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from feedline._core.backend import RunAgain
from feedline._core.callbacks import CallbackError
from feedline._core.data.batch import Batch, Shaped
from feedline._core.data.buffers import BufferPool
from feedline._core.data.device import downloaded
from feedline._core.data.tables import counting
from feedline._core.graph.node import Node, Port
from feedline._core.graph.schema import SCHEMAS, Reads
from feedline._datasets.order.courses import Course
from feedline._datasets.order.permutation import key_of
from feedline._engine.planning.placement import placed
from feedline._engine.planning.plan import make_plan
from feedline._engine.running.iteration import Iteration
from feedline._engine.running.passes import Outputs
from feedline._engine.running.step import Step
from feedline._engine.running.transfers import open_backend
from feedline._frontends.dynamic.uses import Use, given_port
from feedline._frontends.dynamic.values import Call, Draws, Value
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._runtime import queue
from feedline._runtime.forks import in_each_child
from feedline._runtime.threads import ThreadPool

GIVEN = -1
_MOST_PROGRAMS = 256

Place = tuple[int, int]
"""A call's number and one of its outputs, or `GIVEN` and the number of a stored operand."""


class Structure(NamedTuple):
    """All that a plan depends on."""

    calls: tuple[tuple[Use, tuple[Place, ...]], ...]  # each with its operands
    given: tuple[bool, ...]  # whether each stored operand is in a GPU's memory
    outputs: tuple[Place, ...]
    only_outlines: bool  # whether the first output's elements are not wanted
    device_id: int | None


class Job(NamedTuple):
    structure: Structure
    given: Sequence[Batch]
    size: int
    draws: tuple[Draws | None, ...]  # for each call
    pool: Any  # dynamic mode's own kind, whose threads last as long as it does


def _outline(input: Shaped, /) -> Batch:
    offsets = np.zeros(len(input.shapes), np.int64)
    return Batch(np.empty(0, np.uint8), offsets, input.shapes, input.dtype, input.layout)


_OUTLINE = replace(SCHEMAS["shapes"], body=_outline, arguments={}, takes_context=False)
_AS_DESCRIBED = replace(
    SCHEMAS["decoders.image"],
    body=lambda input: input,
    inputs=(Reads.Recipe,),
    arguments={},
    groups={},
    takes_context=False,
)


class _Memory:
    buffers = BufferPool()


@in_each_child
def _leave_parents_memory() -> None:
    _Memory.buffers = BufferPool()  # another thread may have held the old one's lock


def allocate(size: int) -> np.ndarray:
    return _Memory.buffers.allocate(size)


def _context_for(node: Node, threads: ThreadPool, seed: int = 0, size: int = 1) -> Context:
    return Context(repr(node), threads, _Memory.buffers, seed, size)


def _positions(draws: Draws, size: int) -> np.ndarray:
    if isinstance(draws.place, np.ndarray):
        return draws.place
    return counting(size) + (key_of(draws.place) >> 2)


class Run(NamedTuple):
    """A job whose Python has been done. Its last chains may still be running."""

    job: Job
    ports: Sequence[Port]
    batches: list[Batch]
    work: list[Any]
    is_from_pass: bool = False

    def finished(self) -> "Run":
        try:
            for work in self.work:
                getattr(work, "finish", work.wait)()
        except RunAgain:
            return start(self.job, is_repeat=True).finished()
        except Exception:
            if not self.is_from_pass:
                raise
        else:
            return self
        return start(self.job).finished()  # for an error that names the call and the sample


class Pass:
    """Jobs of one structure that were planned as one long batch, and are started in turn."""

    def __init__(self, outputs: Outputs, ports: Sequence[Port], count: int) -> None:
        self._outputs, self._ports, self.size = outputs, ports, outputs.size
        self.waiting = list(range(count))[::-1]

    def start_next(self, job: Job) -> Run:
        return Run(job, self._ports, *self._outputs.start(self.waiting.pop(), None), True)


class _Program:
    def __init__(self, structure: Structure, threads: ThreadPool) -> None:
        self._given = [given_port("gpu" if on_gpu else "cpu") for on_gpu in structure.given]
        self._nodes: list[Node] = []
        contexts: dict[Node, Context] = {}
        for use, places in structure.calls:
            self._nodes.append(node := self._joined(use, places))
            if not hasattr(use.state, "context"):
                use.state.context = _context_for(node, threads)
            contexts[node] = replace(use.state.context, label=repr(node))  # with the same state
        self._ports = list(map(self._port_at, structure.outputs))
        outputs = self._ports.copy()
        if structure.only_outlines:
            of = outputs[0].node
            node = Node(_OUTLINE, (outputs[0],), {}, {}, "cpu", None, of.spelling, of.call_site)
            outputs[0] = Port(node, 0)
        gpu_outputs = [port.node.device != "cpu" for port in outputs]
        self.plan = placed(make_plan(outputs, (), True), structure.device_id, gpu_outputs)
        numbers = {node: number for number, node in enumerate(self._nodes)}
        self._steps = [
            (Step(node, contexts.get(node) or _context_for(node, threads)), numbers.get(node))
            for node in self.plan.nodes
            if Port(node, 0) not in self._given
        ]
        self._for_outputs = _context_for(outputs[0].node, threads)

    def _port_at(self, place: Place) -> Port:
        call, output = place
        return self._given[output] if call == GIVEN else Port(self._nodes[call], output)

    def _joined(self, use: Use, places: Sequence[Place]) -> Node:
        ports, node = dict(zip(use.operands, map(self._port_at, places), strict=True)), use.node
        tensors = {name: ports.get(port, port) for name, port in node.tensors.items()}
        return node.remade(tuple([ports.get(port, port) for port in node.inputs]), tensors)

    def _run_steps(self, job: Job, backend: Any, batches: np.ndarray | None = None) -> Iteration:
        plan, threads, buffers = self.plan, job.pool._workers, _Memory.buffers
        iteration = Iteration(plan, defers=batches is not None)
        iteration.adopt(dict(zip(self._given, job.given, strict=True)))
        for step, number in self._steps:
            context = step.context
            context.threads, context.buffers = threads, buffers
            context.batch_size, context.batches = job.size, batches
            context.backend = backend if backend and step.node in plan.on_gpu else None
            if number is not None and (draws := job.draws[number]):
                context.derived_seed, context.positions = draws.seed, _positions(draws, job.size)
            iteration.run(step)
        context = self._for_outputs
        context.threads, context.buffers, context.backend = threads, buffers, backend
        return iteration

    def start(self, job: Job, is_repeat: bool) -> Run:
        gpu = self.plan.gpu
        backend = None if gpu is None else _own.backend(gpu, job.pool._workers)
        if backend:
            backend.begin(is_repeat)
        given = [
            downloaded(each) if is_on_gpu and not backend else each
            for each, is_on_gpu in zip(job.given, job.structure.given, strict=True)
        ]
        iteration = self._run_steps(job._replace(given=given), backend)
        lasting = [each for each in given if type(each) is Batch]
        batches = iteration.outputs(lasting, self._for_outputs)
        work = [*iteration.unfinished.values(), *([backend.finish()] if backend else ())]
        return Run(job, self._ports, batches, work)

    def plan_pass(self, job: Job, count: int) -> Pass:
        size = job.size // count
        iteration = self._run_steps(job, None, counting(count).repeat(size))
        for port in list(iteration.unfinished):
            iteration.value(port)
        outputs = Outputs(self.plan, iteration, counting(count + 1) * size, self._for_outputs)
        return Pass(outputs, self._ports, count)


class _Own(threading.local):
    """A step is for one thread at a time, so each thread has its own."""

    def __init__(self) -> None:
        self.program = functools.lru_cache(_MOST_PROGRAMS)(_Program)
        self.backend: Any = functools.lru_cache(8)(open_backend)


_own = _Own()


def start(job: Job, is_repeat: bool = False) -> Run:
    # A call with a Python function never recurs, so no program is entered twice at once.
    may_recur = all([use.may_recur for use, _ in job.structure.calls])
    program = (_own.program if may_recur else _Program)(job.structure, job.pool._workers)
    try:
        return program.start(job, is_repeat)
    except CallbackError as carrier:
        raise carrier.error from None


def may_join(job: Job) -> bool:
    """Return whether several jobs like this one can be planned as one."""
    structure = job.structure
    if any(structure.given) or not all([use.may_recur for use, _ in structure.calls]):
        return False
    plan = _own.program(structure, job.pool._workers).plan
    return plan.gpu is None and plan.joins_batches


def plan_pass(first: Job, given: Sequence[Batch], draws: Sequence[Sequence[Draws | None]]) -> Pass:
    """Plan jobs like the first, given their operands end to end and the draws of each."""
    joined = [
        of_call[0]
        and Draws(of_call[0].seed, np.concatenate([_positions(d, first.size) for d in of_call]))
        for of_call in zip(*draws, strict=True)
    ]
    job = first._replace(given=given, size=first.size * len(draws), draws=tuple(joined))
    return _own.program(job.structure, job.pool._workers).plan_pass(job, len(draws))


def copied_on_gpu(data: Any, number: int, pool: Any) -> Batch | None:
    """Copy a user's samples within a GPU's memory, if they are all there."""
    return _own.backend(number, pool._workers).copy_in(data, None)


class SourceProgram:
    """Runs a node that brings in data."""

    def __init__(self, node: Node, pool: Any, seed: int, size: int) -> None:
        self._plan = make_plan([Port(node, n) for n in range(node.output_count)], (), False)
        self._step = Step(node, _context_for(node, pool._workers, seed, size))
        self.source = self._step.source
        given, place = given_port("cpu"), (node.spelling, node.call_site)
        self._use = Use(Node(_AS_DESCRIBED, (given,), {}, {}, "cpu", None, *place), [given])
        self._use.may_recur = True

    @property
    def may_read_ahead(self) -> bool:
        """Whether a reader may be asked for many steps at once."""
        dataset = self.source.source
        is_plain = self._plan.joins_batches and not self._step.node.makes_recipe
        return is_plain and dataset.may_read_ahead and not dataset.remote

    def results_of(self, values: list[Value], pool: Any) -> list[Value]:
        """Put a pending call after a recipe, such as a video's, so that others can fuse with it."""
        first, *others = values
        if not isinstance(recipe := first.batch, Recipe):
            return values
        return [*Call(self._use, [first], len(recipe), None, pool, None).make_results(), *others]

    def reseed(self, seed: int) -> None:
        self._step.context.derived_seed = seed

    def read(
        self,
        number: int,
        pool: Any,
        size: int,
        course: Course | None,
        fed: tuple[Batch, ...] = (),
        steps: int = 1,
    ) -> list[Any]:
        """Return a batch for each output, with `steps` end to end. The first may be a recipe."""
        context, iteration = self._step.context, Iteration(self._plan)
        context.threads, context.buffers = pool._workers, _Memory.buffers
        context.iteration, context.batch_size, context.fed = number, size * steps, fed
        if course:
            turns = zip(*map(course.turn, range(number, number + steps)), strict=True)
            context.course, (context.chosen, context.positions) = course, map(np.concatenate, turns)
        if self._step.node.makes_recipe:
            with self._step.blame:
                outputs = self._step.run([], {})
            return [each.copy() if isinstance(each, Batch) else each for each in outputs]
        context.threads.offers.lane = queue.AHEAD  # or it would wait for the last step's chains
        try:
            iteration.run(self._step)
        finally:
            context.threads.offers.lane = queue.DUE
        for port in self._plan.outputs:
            iteration.batch(port)
        return iteration.outputs((), context)
