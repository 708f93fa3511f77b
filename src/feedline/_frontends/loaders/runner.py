"""Runs a copy of a pipeline over any order, for any rank, from any place."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from feedline._core.errors import PipelineError
from feedline._datasets.order import version1
from feedline._datasets.order.buckets import Bucketed, ranked
from feedline._datasets.order.courses import Share
from feedline._datasets.order.orders import Given, Order
from feedline._datasets.order.selection import indices
from feedline._datasets.order.shuffling import shuffled
from feedline._datasets.order.split import Place, Split, Tail
from feedline._datasets.reader import Reader
from feedline._frontends.graph.tensors import TensorList
from feedline._frontends.pipeline.old_listings import old_reader
from feedline._frontends.pipeline.pipeline import Pipeline, built, copy_of


def _leading_reader(readers: Sequence[Reader]) -> Reader:
    """Return the reader whose order all of them will follow."""
    if len(sizes := {len(reader.source) for reader in readers}) > 1:
        raise PipelineError(f"A loader's readers must be of one length; got {sorted(sizes)}.")
    if any(reader.options.num_shards > 1 for reader in readers):
        raise PipelineError("A loader does the sharding: leave out `shard_id` and `num_shards`.")
    leader = max(readers, key=lambda r: (len(r.selection.facts), r.source.file_starts is not None))
    for reader in readers:
        for name, _ in reader.selection.facts.items() - leader.selection.facts.items():
            raise PipelineError(
                f"A loader's readers are kept in step, so their `{name}` must agree."
            )
    return leader


class Runner:
    def __init__(self, pipeline: Pipeline, seed: int, **settings: Any) -> None:
        """`seed` stands for the pipeline's. Ranks share it, as draws depend on positions too."""
        if pipeline.is_restored_from_checkpoint:
            raise PipelineError("A loader resumes with `load_state_dict`, not with `checkpoint`.")
        self.pipeline = copy_of(pipeline, seed=seed, **settings)
        runtime = built(self.pipeline)
        self._readers = runtime.executor.readers
        if runtime.schedule.feeds or not self._readers:
            raise PipelineError(
                "A loader needs a pipeline with a reader and no external source. "
                "`DALIGenericIterator` takes the others."
            )
        self._schedule = runtime.schedule
        self.leader = _leading_reader(list(self._readers.values()))
        self._pool = self.leader.selection
        self.samples = self._pool.size
        self.sources = [reader.source for reader in self._readers.values()]
        self.dataset = runtime.checkpoint().graph["datasets"]  # enough to tell it from another
        self._expected: tuple[Order, Split, Place] | None = None  # what is being prefetched

    def order(
        self,
        *,
        train: bool,
        seed: int,
        step_size: int,
        drop_last: bool = False,
        bucket_by: Any = None,
    ) -> Order:
        """`step_size` is the batch size of all ranks together. An epoch must keep its first one."""
        if self._pool.is_weighted and not train:
            raise PipelineError("Evaluation reads each sample once, so it cannot use `weights`.")
        order = self._pool.order(seed, train)
        order = shuffled(order, seed, step_size) if train else order
        if bucket_by is None:
            return order
        keys, are_numbers = ranked(bucket_by)
        keys = self._pool.by_record("bucket_by", keys)
        return Bucketed(order, keys, are_numbers, step_size, seed if train else None, drop_last)

    def _given(self, name: str, numbers: Sequence[Any], batches: np.ndarray | None) -> Order:
        if self._pool.is_weighted:
            raise PipelineError(f"`{name}` chooses the samples, so leave out `weights`.")
        return Given(self._pool.order(0, False), indices(name, numbers, self.samples), batches)

    def sampled(self, numbers: Iterable[Any]) -> Order:
        """Return one epoch of a user's sampler, which counts within the subset."""
        return self._given("sampler", list(numbers), None)

    def batched(self, batches: Iterable[Iterable[Any]]) -> Order:
        """Return one epoch of a user's batch sampler. The ranks take its batches in turn."""
        try:
            lists = [numbers for numbers in map(list, batches) if numbers]
        except TypeError as error:
            raise PipelineError(f"`batch_sampler` must give lists of numbers: {error}.") from error
        sizes = np.array(list(map(len, lists)), np.int64)
        if sizes.max(initial=0) > self.pipeline.max_batch_size:
            raise PipelineError(
                f"`batch_sampler` gave a batch of {sizes.max()}, and the pipeline's `batch_size` "
                f"is {self.pipeline.max_batch_size}. Make that the size of the largest."
            )
        return self._given("batch_sampler", [n for numbers in lists for n in numbers], sizes)

    def rest_of_old_epoch(self, state: Mapping[str, Any]) -> Order:
        """Return, as an epoch, what all ranks had left when a state with no version was saved."""
        executor, stored = built(self.pipeline).executor, state["dataset"]
        if not isinstance(stored, list) or len(stored) != len(self.dataset):
            raise PipelineError(f"The state is for dataset={stored!r}; this has {self.dataset!r}.")
        olds = {
            reader: old_reader(executor, node, facts)
            for (node, reader), facts in zip(self._readers.items(), stored, strict=True)
        }
        return version1.rest_of_loader_epoch(olds[self.leader], state)

    def batch(
        self, order: Order, split: Split, place: Place, following: Place | None = None
    ) -> tuple[Sequence[TensorList], slice | np.ndarray]:
        """Return a rank's outputs for a step, if it has samples in it, and the rows that count."""
        schedule = self._schedule
        if (order, split, place) != self._expected:
            schedule.follow(dict.fromkeys(self._readers, Share(order, split, place)), 0)
        self._expected = None  # in case of Ctrl-C
        self.pipeline.schedule_run()
        following = following or split.after(order, place)  # a caller that knows it saves the calls
        attempts = schedule.in_flight[0].pending.attempts
        consumed = schedule.consumed
        try:
            outputs = self.pipeline.share_outputs()
        finally:
            if schedule.consumed > consumed and (following.position or not order.has_one_epoch):
                self._expected = order, split, following
        self.pipeline.schedule_run()
        if split.tail is Tail.SHORT and attempts.replaced is not None:
            return outputs, np.flatnonzero(~attempts.replaced)  # a substitute would count twice
        return outputs, slice(None)
