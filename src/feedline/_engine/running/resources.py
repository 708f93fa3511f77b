"""The threads and memory that a pipeline lends to its operators."""

import numpy as np

from feedline._core.backend import Backend
from feedline._core.data.buffers import BufferPool
from feedline._core.errors import PipelineError
from feedline._core.graph.node import Node
from feedline._operators.context import Context
from feedline._runtime.forks import process
from feedline._runtime.threads import ThreadPool, yield_to_wakers

_PATIENCE_AT_CLOSE = 0.5  # seconds


def derived_seed(pipeline_seed: int, ordinal: int) -> int:
    return int(np.random.SeedSequence([pipeline_seed, ordinal]).generate_state(1, np.uint64)[0])


class Resources:
    """It refers to no graph, so a finalizer may hold on to it."""

    def __init__(self, batch_size: int, threads: int, seed: int, skips: bool = False) -> None:
        self.workers = ThreadPool(threads, on_start=yield_to_wakers)
        self.coordinator = ThreadPool(1, "coordinator")
        self.buffers = BufferPool()
        self.backend: Backend | None = None
        self.is_closed = False
        self._batch_size, self._seed, self._skips = batch_size, seed, skips
        self._random_nodes = 0
        self._list_seeds: dict[int, int] = {}
        self._process: int | None = None

    def context_for(self, node: Node) -> Context:
        seed = self._next_seed(node)
        return Context(repr(node), self.workers, self.buffers, seed, self._batch_size, self._skips)

    def _next_seed(self, node: Node) -> int:
        """A seed depends on the random nodes before it. Those of a list of inputs count as one."""
        if node.input_list in self._list_seeds:
            return self._list_seeds[node.input_list]
        self._random_nodes += node.schema.is_random
        seed = derived_seed(self._seed, self._random_nodes)
        if node.input_list is not None:
            self._list_seeds[node.input_list] = seed
        return seed

    def check_process(self) -> None:
        self._process = self._process or process.number
        if self._process != process.number:
            raise PipelineError(
                "This pipeline ran in the parent process, and its threads were not forked. "
                "Make the pipeline in the process that uses it."
            )

    def close(self) -> None:
        self.is_closed = True
        for pool in (self.workers, self.coordinator):
            pool.close(_PATIENCE_AT_CLOSE)  # the workers' first, which stops every chain
        if self._process == process.number:
            self.buffers.close()
            if self.backend:
                self.backend.close()
