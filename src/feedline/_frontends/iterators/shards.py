"""One rank's share of a pipeline's data, in whole epochs, from which any batch can be had."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from feedline._core.errors import PipelineError
from feedline._datasets.order.orders import Given
from feedline._datasets.order.split import Place, Split, Tail
from feedline._datasets.order.version1 import under_loader
from feedline._frontends.graph.tensors import TensorList
from feedline._frontends.iterators.runner import Runner
from feedline._frontends.pipeline.pipeline import Pipeline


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


class Shard:
    """Runs a copy of a pipeline. A batch depends on its epoch and step, and on nothing before."""

    def __init__(
        self, pipeline: Pipeline, division: Division, number: int, seed: int, **settings: Any
    ) -> None:
        self._runner = runner = Runner(pipeline, seed, **settings)
        self.pipeline, self.samples, self.dataset = runner.pipeline, runner.samples, runner.dataset
        runner.order(train=division.train, seed=division.seed, step_size=1)
        self._division, self._number, self._epoch = division, number, -1
        self._steps = division.steps(self.samples, number)
        if not self._steps:
            raise PipelineError(
                f"With `drop_last`, {self.samples} samples leave no batch of {division.batch_size} "
                f"for each of {division.shards} shards."
            )

    def batch(self, epoch: int, step: int) -> tuple[Sequence[TensorList], slice | np.ndarray]:
        """Return a batch's outputs, and which of their samples belong to the epoch."""
        division, leader = self._division, self._runner.leader
        if epoch != self._epoch:
            old = replace(leader.as_in_version_1(), count=self.samples)
            old = under_loader(old, division.train, division.seed)
            part = division.part(self.samples, self._number)
            numbers = old.within_shard(old.whole(epoch)[part.start : part.stop], epoch)
            if division.train:
                numbers = np.resize(numbers, self._steps * division.batch_size)
            self._epoch, self._order = epoch, Given(leader.selection.unweighted(), numbers)
        tail = Tail.FILL if division.train else Tail.SHORT
        split = Split(self._number, division.shards, division.batch_size, tail, is_presplit=True)
        return self._runner.batch(self._order, split, Place(epoch, step * division.batch_size))
