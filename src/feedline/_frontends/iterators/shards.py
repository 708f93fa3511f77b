"""One rank's share of a pipeline's data, in whole epochs, from which any batch can be had."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from feedline._core.errors import PipelineError
from feedline._datasets.order.sampler import WholeEpochs
from feedline._datasets.reader import Reader
from feedline._engine.running.resources import derived_seed
from feedline._frontends.graph.tensors import TensorList
from feedline._frontends.pipeline.pipeline import Pipeline, built, copy_of


@dataclass(frozen=True)
class Division:
    """How a dataset is dealt out to `shards` ranks. They must all agree on it."""

    train: bool
    drop_last: bool
    seed: int
    shards: int
    batch_size: int

    def steps(self, samples: int, shard: int) -> int:
        """Return how many batches a shard has in each epoch."""
        if self.drop_last:
            return samples // (self.shards * self.batch_size)
        largest = -(-samples // self.shards)
        return -(-(largest if self.train else len(self.part(samples, shard))) // self.batch_size)

    def part(self, samples: int, shard: int) -> range:
        """Return the numbers of the samples that a shard has in evaluation."""
        return range(samples * shard // self.shards, samples * (shard + 1) // self.shards)


def _leading_reader(readers: Sequence[Reader]) -> Reader:
    """Return the reader whose order all of them will follow."""
    if len(sizes := {len(reader.source) for reader in readers}) > 1:
        raise PipelineError(f"A loader's readers must be of one length; got {sorted(sizes)}.")
    if any(reader.options.num_shards > 1 for reader in readers):
        raise PipelineError("A loader does the sharding: leave out `shard_id` and `num_shards`.")
    if len({reader.meta.get("weights") for reader in readers} - {None}) > 1:
        raise PipelineError("A loader's readers are kept in step, so their `weights` must agree.")
    return max(readers, key=lambda r: ("weights" in r.meta, r.source.file_starts is not None))


def _sampler(reader: Reader, division: Division, shard: int) -> WholeEpochs:
    count, starts, weights = len(reader.source), reader.source.file_starts, reader.weights()
    if weights is not None and not division.train:
        raise PipelineError("Evaluation reads each sample once, so it cannot use `weights`.")
    if weights is None and starts is not None and division.train:
        weights = np.ones(count, bool)  # so that ranks trade blocks, and not only whole files
    options = replace(
        reader.options,
        shard_id=shard,
        num_shards=division.shards,
        stick_to_shard=not division.train,
        random_shuffle=False,
        shuffle_after_epoch=division.train,
        shuffle_after_epoch_seed=division.seed,
    )
    sampler = WholeEpochs(count, options, division.batch_size, division.seed, starts, weights)
    sampler.steps = division.steps(count, shard)
    if not sampler.steps:
        raise PipelineError(
            f"With `drop_last`, {count} samples leave no batch of {division.batch_size} "
            f"for each of {division.shards} shards."
        )
    return sampler


class Shard:
    """Runs a copy of a pipeline. A batch depends on its epoch and step, and on nothing before."""

    def __init__(
        self, pipeline: Pipeline, division: Division, number: int, seed: int, **settings: Any
    ) -> None:
        """`seed` stands for the pipeline's. Each shard derives its own augmentations from it."""
        if pipeline.is_restored_from_checkpoint:
            raise PipelineError("A loader resumes with `load_state_dict`, not with `checkpoint`.")
        self.pipeline = copy_of(pipeline, seed=derived_seed(seed, number), **settings)
        runtime = built(self.pipeline)
        readers = list(runtime.executor.readers.values())
        if runtime.schedule.feeds or not readers:
            raise PipelineError(
                "A loader needs a pipeline with a reader and no external source. "
                "`DALIGenericIterator` takes the others."
            )
        leader = _leading_reader(readers)
        self.samples = len(leader.source)
        self.dataset = runtime.checkpoint().graph["datasets"]  # enough to tell it from another
        self._sampler = _sampler(leader, division, number)
        for reader in readers:
            reader.sampler = self._sampler
        self._division, self._part = division, division.part(self.samples, number)

    def _go_to(self, iteration: int) -> None:
        schedule = built(self.pipeline).schedule
        while len(schedule) and schedule.consumed != iteration:
            with contextlib.suppress(PipelineError):  # nobody asked for this batch
                schedule.take()
        schedule.consumed = iteration

    def _kept(self, step: int, outputs: Sequence[TensorList]) -> slice | np.ndarray:
        if self._division.train:
            return slice(None)
        own = self._part[step * self._division.batch_size :][: self._division.batch_size]
        count = len(own)
        if self.pipeline.on_error == "skip":  # a substitute would be counted twice
            for output in outputs:
                if (origins := output._batch.origins) is not None:
                    is_own = origins.numbers[:count] == np.arange(own.start, own.stop)
                    return slice(count) if is_own.all() else np.flatnonzero(is_own)
        return slice(count)

    def batch(self, epoch: int, step: int) -> tuple[Sequence[TensorList], slice | np.ndarray]:
        """Return a batch's outputs, and which of their samples belong to the epoch."""
        self._go_to(epoch * self._sampler.steps + step)
        outputs = self.pipeline.run()
        self.pipeline.schedule_run()
        return outputs, self._kept(step, outputs)
