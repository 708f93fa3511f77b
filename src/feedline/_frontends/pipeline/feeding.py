"""Gathers the data of external sources, on the thread that runs the pipeline."""

import collections
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from feedline._core.data.batch import Allocator, Batch, check_layout
from feedline._core.data.buffers import BufferPool
from feedline._core.data.foreign import copy_as_batch
from feedline._core.enums import to_dali_type
from feedline._core.errors import PipelineError
from feedline._core.graph.node import Node
from feedline._core.graph.schema import SCHEMAS
from feedline._datasets.objects.reader import Workers, items_of
from feedline._engine.running.step import blamed_on
from feedline._frontends.graph.external_source import Source
from feedline._frontends.pipeline.settings import Settings
from feedline._frontends.workers.supply import Supply
from feedline._operators.flow.external import FED_OPERATORS
from feedline._runtime.threads import LONGEST_WAIT

if TYPE_CHECKING:
    from feedline._frontends.workers.pool import WorkerPool

Place = tuple[int, int, bool]
"""A source's epoch, its next iteration since it last started, and whether it has run out."""


def source_of(node: Node) -> Source | None:
    """Return how a node gets its data from Python, if it does."""
    if node.schema is SCHEMAS["_external_source"]:
        return node.constants["source"]
    if node.schema.name in FED_OPERATORS:
        return Source(blocking=bool(node.constants.get("blocking")))
    return None


@dataclass(frozen=True)
class _GpuIntake:
    """An allocator of host memory that can also take a batch from the GPU, and keep it there."""

    allocate: Allocator
    from_gpu: Callable[[Any, Any], Batch | None]
    stream: Any  # that the user makes the data on

    def copy_in(self, data: Any) -> Batch | None:
        return self.from_gpu(data, self.stream)

    def __call__(self, size: int) -> np.ndarray:
        return self.allocate(size)


class Feed:
    """One external source's queue of batches, and its place in the epoch."""

    def __init__(self, node: Node, source: Source, batch_size: int, allocate: Allocator) -> None:
        self.node, self.source, self.label = node, source, repr(node)
        self._batch_size, self._blame = batch_size, blamed_on(self.label)
        self._allocate: Allocator = allocate
        self.supply: Any = Supply(source, self.label, batch_size, [allocate] * source.outputs)
        self._queue: collections.deque[tuple[Batch, ...]] = collections.deque()
        self._fed = threading.Event()
        self._last: tuple[Batch, ...] | None = None
        self._iteration = self._epoch = 0
        self._has_ended, self._can_resume = False, source.can_resume
        self._declares = bool({*source.dtypes, *source.ndims, *source.layouts} - {None, ""})
        self.ran_out = False  # in the middle of the latest batch, which is therefore short

    def keep_on_gpu(self, from_gpu: Callable[[Any, Any], Batch | None]) -> None:
        source = self.source
        self._allocate = _GpuIntake(self._allocate, from_gpu, source.cuda_stream)
        if not source.parallel:
            allocators = [self._allocate] * source.outputs
            self.supply = Supply(source, self.label, self._batch_size, allocators)

    def _checked(self, batch: Batch, output: int, layout: str | None = None) -> Batch:
        source = self.source
        if not 0 < len(batch.shapes) <= self._batch_size:
            raise PipelineError(
                f"a batch must have 1 to {self._batch_size} samples; got {len(batch)}."
            )
        if not (layout or self._declares):
            return batch
        for name, declared, found in (
            ("dtype", source.dtypes[output], to_dali_type(batch.dtype)),
            ("ndim", source.ndims[output], batch.ndim),
            ("layout", source.layouts[output] or None, layout or source.layouts[output]),
        ):
            if declared is not None and declared != found:
                raise PipelineError(f"its `{name}` is {declared}, but the data's is {found}.")
        if not (layout := layout or source.layouts[output]):
            return batch
        check_layout(layout, batch.ndim)
        return replace(batch, layout=layout).as_text(batch.is_text)

    def prepared(self, data: Any, layout: str | None = None, stream: Any = None) -> list[Batch]:
        """Return a checked copy of what was given to `feed_input`, as a batch for each run."""
        allocate = self._allocate
        if stream is not None and isinstance(allocate, _GpuIntake):
            allocate = replace(allocate, stream=stream)
        with self._blame:
            batch = self._checked(copy_as_batch(data, allocate), 0, layout)
            split = FED_OPERATORS.get(self.node.schema.name)
            return split(batch, self.node.constants, self._batch_size) if split else [batch]

    def enqueue(self, batches: Sequence[Batch]) -> None:
        self._queue.extend([(batch,) for batch in batches])  # at once, as threads may race
        self._fed.set()

    def put(self, outputs: Sequence[Any], layout: str | None = None) -> None:
        (data,) = outputs
        self.enqueue(self.prepared(data, layout))

    def pull(self) -> None:
        """Ask the source for a batch, unless one is waiting. StopIteration ends the epoch."""
        if self.source.origin is None or self._queue:
            return
        if self.ran_out:
            raise StopIteration
        try:
            batches, self.ran_out = self.supply.produce(self._epoch, self._iteration)
        except StopIteration:
            self._has_ended = True
            raise
        self._iteration += 1
        try:  # `with self._blame` would add two calls to every batch
            self._queue.append(tuple(map(self._checked, batches, range(len(batches)))))
        except Exception as error:
            self._blame.mark(error)
            raise

    @property
    def has_source(self) -> bool:
        return self.source.origin is not None

    def is_ready(self, may_repeat: bool) -> bool:
        return bool(self._queue) or (may_repeat and self._last is not None)

    def wait_until_fed(self) -> None:
        while not self.is_ready(True):
            self._fed.wait(LONGEST_WAIT)  # of several threads that wait, one may miss the signal
            self._fed.clear()

    def take(self) -> tuple[Batch, ...]:
        if not self.source.repeat_last:
            return self._queue.popleft()
        self._last = self._queue.popleft() if self._queue else self._last
        assert self._last is not None
        return tuple(batch.copy(self._allocate) for batch in self._last)

    def start_epoch(self) -> None:
        if self.source.takes_info:  # a waiting batch was made for a place in the old epoch
            self._queue.clear()
        self._epoch += 1
        if self._queue:  # another source ended the epoch, and this one goes on where it was
            return
        starts_again = self.source.cycle == "raise" and (self._has_ended or self.ran_out)
        if self.source.takes_info or starts_again:
            self._iteration = 0
        self.ran_out = self._has_ended = False

    @property
    def place(self) -> Place | None:
        """None if the source cannot be put back where it is."""
        if not self._can_resume:
            return None
        waiting = len(self._queue)
        return self._epoch, self._iteration - waiting, self.ran_out and not waiting

    def resume(self, place: Any) -> None:
        """Go to a place that was read from a checkpoint."""
        if place is None and not self.source.takes_info:
            return  # it starts from its beginning
        fits = isinstance(place, list | tuple) and list(map(type, place)) == [int, int, bool]
        if self.place is None or not fits or min(place) < 0:
            raise PipelineError(f"{self.label}: the checkpoint is for another kind of source.")
        self._epoch, self._iteration, self.ran_out = place


def _start_pool(
    sources: Sequence[tuple[Source, str]], batch_size: int, settings: Settings
) -> "WorkerPool":
    # Most pipelines have no use for multiprocessing and cloudpickle, which are slow to import.
    from feedline._frontends.workers.pool import Assignment, WorkerPool

    size = settings.py_num_workers
    if not hasattr(size, "__index__") or size < 1:
        raise PipelineError(
            f"{sources[0][1]}: `parallel=True` needs a positive `py_num_workers`; got {size!r}."
        )
    assignments = [Assignment(source, label, batch_size) for source, label in sources]
    return WorkerPool(
        assignments, int(size), settings.py_start_method, settings.py_callback_pickler
    )


def start_item_workers(
    nodes: Sequence[Node], batch_size: int, settings: Settings
) -> dict[Node, Workers]:
    """Give each parallel `readers.dataset` processes of its own: another thread talks to them."""
    started: dict[Node, Workers] = {}
    for node in nodes:
        if node.schema.name == "readers.dataset" and node.constants["parallel"]:
            from feedline._frontends.workers.items import ParallelItems

            items = items_of(node.constants)
            source = Source(items, is_called=True, takes_info=True, layouts=[None] * items.outputs)
            pool = _start_pool([(source, repr(node))], batch_size, settings)
            started[node] = ParallelItems(pool, BufferPool().allocate)
    return started


def _start_workers(
    feeds: Sequence[Feed], batch_size: int, settings: Settings, allocate: Allocator
) -> "WorkerPool":
    from feedline._frontends.workers.pool import ParallelSupply

    pool = _start_pool([(feed.source, feed.label) for feed in feeds], batch_size, settings)
    for number, feed in enumerate(feeds):
        feed.supply = ParallelSupply(pool, number, allocate)
    return pool


def open_feeds(
    nodes: Sequence[Node], batch_size: int, settings: Settings
) -> "tuple[list[Feed], WorkerPool | None]":
    """Return the nodes' feeds, and the pool of their worker processes or None."""
    allocate = BufferPool().allocate
    feeds = [
        Feed(node, source, batch_size, allocate) for node in nodes if (source := source_of(node))
    ]
    parallel = [feed for feed in feeds if feed.source.parallel]
    return feeds, _start_workers(parallel, batch_size, settings, allocate) if parallel else None
