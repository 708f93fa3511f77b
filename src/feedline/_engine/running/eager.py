"""Runs nodes one by one as they are made, for debug mode."""

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.errors import PipelineError
from feedline._core.graph.node import Node, Port
from feedline._datasets.order.courses import Stream
from feedline._datasets.reader import Reader
from feedline._engine.planning.plan import make_plan
from feedline._engine.running.iteration import Iteration
from feedline._engine.running.resources import Resources
from feedline._engine.running.step import Step


class EagerExecutor:
    """Each iteration makes new nodes. They take over the state of those at the same places."""

    def __init__(self, batch_size: int, threads: int, seed: int) -> None:
        self._resources = Resources(batch_size, threads, seed)
        self.allocate, self.close = self._resources.buffers.allocate, self._resources.close
        self._steps: list[Step] = []
        self._number = -1
        self._stream: Stream | None = None  # whose shard the draws depend on
        self._batch_size = batch_size

    def start_iteration(self) -> None:
        self._resources.check_process()
        self._iteration = Iteration(make_plan((), (), optimize=False))
        self._number, self._size, self.place = self._number + 1, self._batch_size, 0

    def batch(self, port: Port) -> Batch:
        return self._iteration.batch(port)

    def _step_for(self, node: Node) -> Step:
        if self.place == len(self._steps):
            self._steps.append(Step(node, self._resources.context_for(node)))
        step = self._steps[self.place]
        if step.node.schema is not node.schema:
            raise PipelineError(f"the first run had {step.node!r} here; the graph cannot change.")
        self.place += 1
        if not step.source:
            return Step(node, step.context)
        step.node, step.ports = node, [port._replace(node=node) for port in step.ports]
        return step

    def run(self, node: Node, fed: tuple[Batch, ...]) -> None:
        step = self._step_for(node)
        self._size = len(fed[0]) if fed else self._size
        context = step.context
        context.iteration, context.batch_size, context.fed = self._number, self._size, fed
        if isinstance(step.source, Reader):
            self._stream = step.source.stream
        if self._stream:
            context.positions = self._stream.turn(self._number).keys
        else:
            context.positions = np.arange(self._batch_size) + self._number * self._batch_size
        for port in self._iteration.run(step):
            self.batch(port)  # so that an error comes at the user's line
