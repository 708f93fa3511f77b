"""Debug mode: the graph function runs for every batch, and each operator as it is called."""

import collections
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from feedline._core.callbacks import CallbackError
from feedline._core.errors import PipelineError
from feedline._core.graph.node import Node
from feedline._core.graph.schema import Schema
from feedline._engine.running.eager import EagerExecutor
from feedline._frontends.graph.external_source import external_source
from feedline._frontends.graph.nodes import DataNode, as_node
from feedline._frontends.graph.tensors import TensorList, TensorListCPU, TensorListGPU
from feedline._frontends.pipeline.feeding import Feed, source_of
from feedline._frontends.pipeline.pipeline import Pipeline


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
        self._executor = EagerExecutor(self.max_batch_size, self.num_threads, self.seed)
        weakref.finalize(self, self._executor.close)
        self._feeds: dict[int, Feed] = {}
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
        for feed in self._feeds.values():
            feed.start_epoch()

    def run(self, cuda_stream: Any = None, /, **pipeline_inputs: Any) -> tuple[TensorList, ...]:
        with self._feedline.lock, self:
            for name, data in pipeline_inputs.items():
                self.feed_input(name, data)
            self._executor.start_iteration()
            return tuple(self._value_of(as_node(output)) for output in self._graph())

    # What nodes call as they are made

    def _value_of(self, node: DataNode) -> TensorList:
        kind = TensorListCPU if node.device == "cpu" else TensorListGPU
        return kind(self._executor.batch(node._port).copy())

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

    def _note(self, node: Node) -> None:
        fed = ()
        if source := source_of(node):
            place = self._executor.place
            if place not in self._feeds:
                self._feeds[place] = Feed(
                    node, source, self.max_batch_size, self._executor.allocate
                )
            fed = self._next_of(self._feeds[place])
        try:
            self._executor.run(node, fed)
        except CallbackError as carrier:
            raise carrier.error from None

    def _next_of(self, feed: Feed) -> Any:
        if not feed.has_source and (waiting := self._fed[feed.node.name]):
            data, layout = waiting.popleft()
            feed.put([data], layout)
        feed.pull()
        if not feed.is_ready(True):
            raise PipelineError("it has no data; call `feed_input` before each run.")
        return feed.take()
