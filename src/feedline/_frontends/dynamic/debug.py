"""Debug mode: the graph function runs for every batch, and each node is a dynamic call."""

import collections
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from feedline._core.errors import PipelineError
from feedline._core.graph.node import Node, Port
from feedline._core.graph.schema import Role, Schema
from feedline._datasets.order.courses import Course
from feedline._datasets.reader import Reader
from feedline._engine.running.resources import Resources
from feedline._frontends.dynamic.contexts import ThreadPool
from feedline._frontends.dynamic.evaluation import evaluate_now, evaluated
from feedline._frontends.dynamic.programs import SourceProgram, allocate
from feedline._frontends.dynamic.uses import Use
from feedline._frontends.dynamic.values import Call, Draws, Value
from feedline._frontends.graph.external_source import external_source
from feedline._frontends.graph.nodes import DataNode, as_node
from feedline._frontends.graph.tensors import TensorList, TensorListCPU, TensorListGPU
from feedline._frontends.pipeline.feeding import Feed, source_of
from feedline._frontends.pipeline.pipeline import Pipeline
from feedline._operators.flow.conditional import sides_of


@dataclass
class _Place:
    """What lasts of the node that the graph function makes first, second, and so on."""

    node: Node
    seed: int
    state: threading.local
    program: SourceProgram | None = None
    feed: Feed | None = None


def _is_batch(value: Any) -> bool:
    """A list of arrays is a list of samples. Numbers, even in nested lists, are one constant."""
    if isinstance(value, list) and value:
        return all(hasattr(item, "__dlpack__") and not np.isscalar(item) for item in value)
    return isinstance(value, TensorList)


class DebugPipeline(Pipeline):
    """Inside its graph function, `node.get()` returns a node's batch, and a `TensorListCPU` or a
    list of arrays may stand for a node. It must call the same operators each time. Use it by `run`.
    """

    def __init__(self, graph: Callable[[], Sequence[Any]], **settings: Any) -> None:
        super().__init__(**settings)
        self._feedline.settings.require_batch_size("run")
        self._graph = graph
        self._pool = ThreadPool(self.num_threads, device_id=None)
        self._seeds = Resources(self.max_batch_size, 1, self.seed)
        self._places: list[_Place] = []
        self._course: Course | None = None  # whose shard the draws depend on
        self._number = -1
        self._fed: dict[str | None, collections.deque[Any]] = collections.defaultdict(
            collections.deque
        )

    def build(self) -> None:
        """Do nothing: operators are set up as they are first called."""

    def define_graph(self) -> Any:
        raise PipelineError("In debug mode there is no lasting graph: only `run` works.")

    def feed_input(
        self, data_node: Any, data: Any, layout: str | None = None, *_: Any, **__: Any
    ) -> None:
        """Queue a batch for the external source of this name."""
        self._fed[data_node].append((data, layout))

    def reset(self) -> None:
        for place in self._places:
            if place.feed:
                place.feed.start_epoch()

    def run(self, cuda_stream: Any = None, /, **pipeline_inputs: Any) -> tuple[TensorList, ...]:
        with self._feedline.lock, self:
            for name, data in pipeline_inputs.items():
                self.feed_input(name, data)
            self._number, self._size, self._passed = self._number + 1, self.max_batch_size, 0
            self._values: dict[Port, Value] = {}
            return tuple(self._value_of(as_node(output)) for output in self._graph())

    # What nodes call as they are made

    def _value_of(self, node: DataNode) -> TensorList:
        kind = TensorListCPU if node.device == "cpu" else TensorListGPU
        return kind(evaluated(self._values[node._port]).copy())

    def _with_nodes(self, value: Any) -> Any:
        """Put a node in the place of a batch, and of each batch in a list of inputs."""
        if isinstance(value, list) and any(isinstance(item, TensorList) for item in value):
            return list(map(self._with_nodes, value))
        if not _is_batch(value):
            return value
        self.feed_input(None, value)
        on_gpu = isinstance(value, TensorListGPU)
        return external_source(device="gpu" if on_gpu else "cpu")

    def _arguments_with_nodes(
        self, schema: Schema, inputs: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        per_sample = {name for name, argument in schema.arguments.items() if argument.per_sample}
        return list(map(self._with_nodes, inputs)), {
            name: self._with_nodes(value) if name in per_sample else value
            for name, value in keywords.items()
        }

    def _place_for(self, node: Node) -> _Place:
        """Each iteration makes new nodes. They take over the state of those at the same places."""
        if self._passed == len(self._places):
            seed = self._seeds.context_for(node).derived_seed
            place = _Place(node, seed, threading.local())
            if node.schema.role is Role.SOURCE:
                place.program = SourceProgram(node, self._pool, seed, self.max_batch_size)
            if source := source_of(node):
                place.feed = Feed(node, source, self.max_batch_size, allocate)
            self._places.append(place)
        place = self._places[self._passed]
        if place.node.schema is not node.schema:
            raise PipelineError(f"the first run had {place.node!r} here; the graph cannot change.")
        self._passed += 1
        return place

    def _read(self, program: SourceProgram, feed: Feed | None) -> list[Value]:
        fed = self._next_of(feed) if feed else ()
        self._size = len(fed[0]) if fed else self._size
        course = program.source.stream if isinstance(program.source, Reader) else None
        self._course = course or self._course
        batches = program.read(self._number, self._pool, self._size, course, fed)
        return program.results_of(list(map(Value, batches)), self._pool)

    def _positions(self, node: Node) -> np.ndarray:
        """Return what an ordinary pipeline's draws would depend on."""
        if self._course:
            positions = self._course.turn(self._number).keys
        else:
            positions = np.arange(self.max_batch_size) + self._number * self.max_batch_size
        for condition, side in node.branch:
            positions = positions[sides_of(evaluated(self._values[condition]))[side]]
        return positions

    def _note(self, node: Node) -> None:
        place = self._place_for(node)
        if place.program:
            values = self._read(place.program, place.feed)
        else:
            use = Use(replace(node, device="cpu"), node.dependencies, place.state)
            operands = [self._values[port] for port in node.dependencies]
            draws = Draws(place.seed, self._positions(node)) if node.schema.is_random else None
            values = Call(use, operands, self._size, draws, self._pool, None).make_results()
        evaluate_now(values)  # so that an error comes at the user's line
        self._values.update({Port(node, output): value for output, value in enumerate(values)})

    def _next_of(self, feed: Feed) -> Any:
        if not feed.has_source and (waiting := self._fed[feed.node.name]):
            data, layout = waiting.popleft()
            feed.put([data], layout)
        feed.pull()
        if not feed.is_ready(True):
            raise PipelineError("it has no data; call `feed_input` before each run.")
        return feed.take()
