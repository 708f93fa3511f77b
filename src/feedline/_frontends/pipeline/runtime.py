"""Everything that exists only once a pipeline is built."""

import collections
import functools
import warnings
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

from feedline._core.data.batch import Batch
from feedline._core.enums import to_dali_type
from feedline._core.errors import PipelineError
from feedline._core.graph.node import Node, Port
from feedline._datasets.mix import mix_of
from feedline._datasets.order import version1
from feedline._datasets.order.courses import Pace, Stream
from feedline._datasets.order.relisted import Relisted
from feedline._engine.planning.placement import placed
from feedline._engine.planning.plan import Plan
from feedline._engine.running.executor import Executor
from feedline._frontends.graph.nodes import DataNode
from feedline._frontends.graph.tensors import TensorList, TensorListCPU, TensorListGPU
from feedline._frontends.pipeline.checkpoint import Checkpoint, describe
from feedline._frontends.pipeline.feeding import Feed, open_feeds, start_item_workers
from feedline._frontends.pipeline.old_listings import relisted
from feedline._frontends.pipeline.schedule import Schedule
from feedline._frontends.pipeline.settings import DeclaredOutput, Settings


def unique_names(nodes: Sequence[Node]) -> dict[Node, str]:
    counts = collections.Counter(node.name for node in nodes if node.name)
    if repeated := [repr(node) for node in nodes if counts[node.name or ""] > 1]:
        raise PipelineError(
            f"Operators must have different names: {' and '.join(repeated[:2])} do not."
        )
    return {
        node: node.name or f"__{node.schema.class_name.split('.')[-1]}_{position}"
        for position, node in enumerate(nodes)
    }


def _resume(feeds: Sequence[Feed], places: Any) -> None:
    if not isinstance(places, list) or len(places) != len(feeds):
        raise PipelineError(
            f"The checkpoint is not for a pipeline with {len(feeds)} external sources."
        )
    for feed, place in zip(feeds, places, strict=True):
        feed.resume(place)


def _warn_of_lost_places(feeds: Sequence[Feed]) -> None:
    for feed in feeds:
        if feed.has_source and feed.place is None:
            warnings.warn(
                f"{feed.label}: a checkpoint cannot hold this source's position, so it will start "
                "from its beginning. A callable that takes its position as an argument resumes, "
                'and so does a generator function with `cycle="raise"`.',
                stacklevel=2,
            )


def _check_output(position: int, batch: Batch, declared: DeclaredOutput) -> None:
    for name, wanted, found in (
        ("output_dtype", declared.dtype, to_dali_type(batch.dtype)),
        ("output_ndim", declared.ndim, batch.ndim),
        ("output_layout", declared.layout, batch.layout),
    ):
        if wanted is not None and found != wanted:
            raise PipelineError(
                f"Output {position} has {found!s}, where `{name}` asks for {wanted!s}."
            )


class Runtime:
    def __init__(
        self, plan: Plan, outputs: Sequence[DataNode], settings: Settings, seed: int
    ) -> None:
        batch_size = settings.require_batch_size("built")
        self._classes = [
            TensorListCPU if node.device == "cpu" else TensorListGPU for node in outputs
        ]
        self._declared = [
            (position, declared)
            for position, declared in enumerate(settings.declared_outputs(len(outputs)))
            if declared != DeclaredOutput(None, None, None)
        ]
        self._names = unique_names(plan.nodes)
        self.restored = (
            None if settings.checkpoint is None else Checkpoint.from_bytes(settings.checkpoint)
        )
        self.seed = self.restored.seed if self.restored else seed
        self._batch_size = batch_size
        # Workers are forked before the readers' tables exist, which they would keep a copy of.
        feeds, self._workers = open_feeds(plan.nodes, batch_size, settings)
        item_workers = start_item_workers(plan.nodes, batch_size, settings)
        gpu_outputs = [node.device != "cpu" for node in outputs]
        plan = placed(plan, settings.device_id, gpu_outputs)  # CUDA too must start after the fork
        self.executor = Executor(
            plan,
            batch_size,
            settings.threads,
            self.seed,
            skips=settings.on_error == "skip",
        )
        for node, workers in item_workers.items():
            self.executor.all_readers[node].source.remote = workers
            weakref.finalize(self, workers.close)  # a source may be left to the collector
        for feed in feeds:
            if (backend := self.executor.backend) and feed.node in plan.on_gpu:
                feed.keep_on_gpu(backend.copy_in)
        self.readers = {
            self._names[node]: meta for node, meta in self.executor.reader_meta().items()
        }
        if self.restored:
            _resume(feeds, self.restored.sources)
        if settings.enable_checkpointing:
            _warn_of_lost_places(feeds)
        depth = settings.queue_size if settings.exec_pipelined else 1
        self._has_checkpoints = settings.enable_checkpointing
        start = self.restored.iteration if self.restored else 0
        self.schedule = Schedule(self.executor, feeds, depth, start, settings.exec_async)
        self._paced: tuple[str, Pace] | None = None
        self._old_iterations = self.restored.old_iterations if self.restored else 0
        self._relisted: dict[Node, tuple[Relisted, Any]] = {}
        if self.restored:
            self._require_same_pipeline(self.restored)
            if paced := self.restored.paced:
                self.set_pace(paced[0], Pace(*paced[1:]))
            elif (self._old_iterations or self._relisted) and self.executor.readers:
                self.schedule.follow(self._streams)

    def _require_same_pipeline(self, saved: Checkpoint) -> None:
        own = self.checkpoint()
        stored, found = saved.graph.get("datasets"), own.graph["datasets"]
        if saved.version == 1 and isinstance(stored, list) and len(stored) == len(found):
            own.graph["datasets"] = stored  # `relisted` compares them
        saved.require_same_pipeline(own)
        self._relisted = relisted(self.executor, saved)

    @property
    def is_just_restored(self) -> bool:
        """Whether it has a checkpoint, and has given no batch since."""
        return bool(self.restored and self.restored.iteration == self.schedule.consumed)

    @functools.cached_property
    def _streams(self) -> dict[Node, Stream]:
        streams = dict(self.executor.own_route)
        for node, stream in streams.items() if self._old_iterations else ():
            old = self.executor.readers[node].as_in_version_1()
            streams[node] = stream.through(version1.finishing(old, stream, self._old_iterations))
        return streams | {node: stream for node, (stream, _) in self._relisted.items()}

    def stream(self, name: str) -> Stream:
        """Return the course that a reader follows now, or the mix that it is a part of."""
        self.reader_meta(name)
        node = next(node for node, its_name in self._names.items() if its_name == name)
        while mix := mix_of(node):
            node = mix
        if node not in self._streams:
            raise PipelineError(f"{name!r} has no shards that an iterator could follow.")
        return self._streams[node]

    def set_pace(self, name: str, pace: Pace) -> None:
        """Give a reader whole epochs, and also those of its length, which may be its partners."""
        shards, streams = self.stream(name).shards, self._streams
        for node, stream in streams.items():
            streams[node] = stream.paced(pace if stream.shards == shards else None)
        self._paced = name, pace
        self.schedule.follow(dict(streams))

    def checkpoint(self, iterator: dict[str, Any] | None = None) -> Checkpoint:
        graph = describe(list(self._names), self.executor.readers)
        consumed, places = self.schedule.consumed, list(self.schedule.places)
        paced = [self._paced[0], *self._paced[1]] if self._paced else None
        changes = {node: [facts, *s.change] for node, (s, facts) in self._relisted.items()}
        return Checkpoint(
            self.seed,
            consumed,
            self._batch_size,
            graph,
            iterator,
            places,
            paced,
            self._old_iterations,
            list(map(changes.get, self.executor.readers)) if changes else None,
        )

    def stored_checkpoint(self, iterator: dict[str, Any] | None = None) -> bytes:
        if not self._has_checkpoints:
            raise PipelineError(
                "Checkpoints need a pipeline made with `enable_checkpointing=True`."
            )
        return self.checkpoint(iterator).to_bytes()

    def reader_meta(self, name: str) -> dict[str, Any]:
        if name not in self.readers:
            raise PipelineError(
                f"There is no reader named {name!r}; the readers are {list(self.readers)}."
            )
        return dict(self.readers[name])

    def shared_memory(self) -> dict[str, list[int]]:
        sizes = self._workers.segment_sizes() if self._workers else []
        return {
            "capacities": [size for size, _ in sizes],
            "per_sample_capacities": [size // samples for size, samples in sizes],
        }

    def feed(self, target: DataNode | str) -> Feed:
        for feed in self.schedule.feeds:
            if (
                target == (feed.node.name or DataNode(Port(feed.node, 0), "cpu").name)
                if isinstance(target, str)
                else feed.node is target._port.node
            ):
                if feed.has_source:
                    raise PipelineError(
                        f"{feed.node!r}: it has a `source`, so it cannot also be fed."
                    )
                return feed
        raise PipelineError(f"The pipeline's outputs use no external source {target!r}.")

    def feed_all(self, inputs: Mapping[str, Any]) -> None:
        """Feed every input or, if one is bad, none: their queues must stay in step."""
        feeds = {self.feed(name): data for name, data in inputs.items()}
        for feed, batches in [(feed, feed.prepared(data)) for feed, data in feeds.items()]:
            feed.enqueue(batches)

    def take(self) -> tuple[TensorList, ...]:
        if not (batches := self.schedule.take()):  # a step with nothing for this rank
            return ()
        for position, declared in self._declared:
            _check_output(position, batches[position], declared)
        return tuple(map(type.__call__, self._classes, batches))
