"""Decides which samples make each batch: shards, epochs, padding and shuffling.

A batch depends only on its number, so resuming a run needs no state and replays nothing.
"""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from feedline._core.data.sizes import FARTHEST
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Hint
from feedline._core.graph.schema import Arguments
from feedline._datasets.order import weights as weighing
from feedline._operators.context import generator

_BLOCKS_MIXED = 64
_SHARED_SEED = 0  # for the orders that every rank must agree on
_WITHIN_SHARD, _EACH_EPOCH, _ONCE = range(3)


@dataclass(frozen=True)
class Sampling:
    """shard_id, num_shards
        Which of how many equal parts of the dataset to start with. Each epoch takes the next.
    stick_to_shard
        Whether to read the same shard in every epoch instead.
    pad_last_batch
        Whether to repeat an epoch's last sample until every shard has the same whole batches.
        Otherwise a batch runs on into the next epoch.
    random_shuffle
        Whether to shuffle the shard anew in each epoch.
    initial_fill
        How many records of a record file are mixed at a time. Separate files are all mixed.
    shuffle_after_epoch
        Whether to shuffle the files before each epoch, alike on all ranks, and then shard them.
    shuffle_after_epoch_seed
        The seed for that and for `weights`, which must be the same on all ranks.
    weights
        A number for each sample, in proportion to which it is read, or "balanced" to read every
        class equally often. An epoch keeps its length, is drawn alike on all ranks and is shuffled.
    seed
        Fixes `random_shuffle`. By default it is derived from the pipeline's seed.
    lazy_init
        Whether to open the dataset only when a batch or its size is first asked for, not at build.
    """

    shard_id: int = 0
    num_shards: int = 1
    stick_to_shard: bool = False
    pad_last_batch: bool = False
    random_shuffle: bool = False
    initial_fill: int = 1024
    shuffle_after_epoch: bool = False
    shuffle_after_epoch_seed: int | None = None
    weights: Any = None
    seed: int = -1
    lazy_init: bool = False
    dont_use_mmap: Hint[bool] = False
    prefetch_queue_depth: Hint[int] = 1
    read_ahead: Hint[bool] = False
    skip_cached_images: Hint[bool] = False
    tensor_init_bytes: Hint[int] = 1 << 20

    @staticmethod
    def check(arguments: Arguments) -> None:
        shard, shards = arguments["shard_id"], arguments["num_shards"]
        if not 0 <= shard < shards:
            raise PipelineError(f"`shard_id` must be below `num_shards`, {shards}; got {shard}.")
        if arguments["shuffle_after_epoch"] and arguments["stick_to_shard"]:
            raise PipelineError("`shuffle_after_epoch` and `stick_to_shard` exclude each other.")
        weights = arguments["weights"]
        if weights is not None and not (isinstance(weights, str) and weights == weighing.BALANCED):
            weighing.checked(weights)

    @property
    def shared_seed(self) -> int:
        return self.shuffle_after_epoch_seed or _SHARED_SEED

    @property
    def mixed_at_once(self) -> int:
        """`initial_fill`, which may be any large number to mix everything."""
        return min(max(self.initial_fill, 1), FARTHEST)

    @property
    def block_size(self) -> int:
        """How many neighbouring records are shuffled, and so read from storage, together."""
        return max(self.initial_fill // _BLOCKS_MIXED, 1)


def _checksum(values: np.ndarray) -> int:
    return zlib.crc32(values.astype("<f4").data)  # the last bits of a sum vary between machines


def _in_order(starts: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Return the numbers in the runs that begin at `starts` (the last is the end), run by run."""
    sizes = np.diff(starts)[order]
    return np.arange(sizes.sum()) + (starts[order] - (sizes.cumsum() - sizes)).repeat(sizes)


def _blocks_shuffled(numbers: np.ndarray, size: int, random: np.random.Generator) -> np.ndarray:
    starts = np.append(np.arange(0, len(numbers), size), len(numbers))
    return numbers[_in_order(starts, random.permutation(len(starts) - 1))]


class Sampler:
    def __init__(
        self,
        count: int,
        options: Sampling,
        batch_size: int,
        seed: int,
        file_starts: np.ndarray | None,
        weights: np.ndarray | None = None,
    ) -> None:
        """`file_starts` is as in `RecordSource`; None means that each sample is a file."""
        shards = options.num_shards
        if count < shards:
            raise PipelineError(f"{count} samples are too few for {shards} shards.")
        self._count, self._options, self._batch_size = count, options, batch_size
        self._seed, self._file_starts = seed, file_starts
        self._expected = None if weights is None else weighing.expected_counts(weights, count)
        self._sticks = options.stick_to_shard or options.shuffle_after_epoch
        self._shard_starts = np.arange(shards + 1) * count // shards
        self._largest_shard = -(-count // shards)
        self._latest = -1, np.zeros(0, np.int64)

    @property
    def meta(self) -> dict[str, int | bool]:
        options = self._options
        padded = self._largest_shard * options.num_shards if options.pad_last_batch else self._count
        # A checkpoint holds this, and so refuses to resume with other weights.
        weighted = {} if self._expected is None else {"weights": _checksum(self._expected)}
        return weighted | {
            "epoch_size": self._count,
            "epoch_size_padded": padded,
            "number_of_shards": options.num_shards,
            "shard_id": options.shard_id,
            "pad_last_batch": options.pad_last_batch,
            "stick_to_shard": self._sticks,
        }

    def _locate(self, position: int) -> tuple[int, int]:
        """Return the epoch of a position in the endless stream, and the place in that epoch."""
        options, starts = self._options, self._shard_starts
        if options.pad_last_batch:
            return divmod(position, -(-self._largest_shard // self._batch_size) * self._batch_size)
        if self._sticks:
            return divmod(position, int(starts[options.shard_id + 1] - starts[options.shard_id]))
        rounds, number = divmod(position + int(starts[options.shard_id]), self._count)
        shard = int(starts.searchsorted(number, "right")) - 1
        return rounds * options.num_shards + shard - options.shard_id, number - int(starts[shard])

    def _shard(self, epoch: int) -> np.ndarray:
        options = self._options
        shard = (
            options.shard_id if self._sticks else (options.shard_id + epoch) % options.num_shards
        )
        first, end = self._shard_starts[shard : shard + 2]
        if self._expected is not None:
            random = generator(options.shared_seed, epoch, _EACH_EPOCH)
            drawn = weighing.draw(self._expected, random)
            if self._file_starts is None:
                return random.permutation(drawn)[first:end]
            return _blocks_shuffled(drawn, options.block_size, random)[first:end]
        if options.shuffle_after_epoch:
            random = generator(options.shared_seed, epoch, _EACH_EPOCH)
            if self._file_starts is None:
                return random.permutation(self._count)[first:end]
            return _in_order(self._file_starts, random.permutation(len(self._file_starts) - 1))[
                first:end
            ]
        if options.random_shuffle and self._file_starts is None and options.num_shards > 1:
            # Folders list class after class, and a shard must not hold only a few of them.
            return generator(_SHARED_SEED, 0, _ONCE).permutation(self._count)[first:end]
        return np.arange(first, end)

    def _shuffled(self, numbers: np.ndarray, seed: int, epoch: int) -> np.ndarray:
        random = generator(seed, epoch, _WITHIN_SHARD)
        if self._file_starts is None:
            random.shuffle(numbers)
            return numbers
        numbers = _blocks_shuffled(numbers, self._options.block_size, random)
        fill = self._options.mixed_at_once
        whole = len(numbers) // fill * fill
        mixed = random.permuted(numbers[:whole].reshape(-1, fill), axis=1)
        return np.concatenate([mixed.ravel(), random.permutation(numbers[whole:])])

    def _epoch(self, epoch: int) -> np.ndarray:
        if self._latest[0] != epoch:
            numbers = self._shard(epoch)
            if self._options.random_shuffle:
                numbers = self._shuffled(numbers, self._seed, epoch)
            elif self._expected is not None and self._file_starts is not None:
                numbers = self._shuffled(numbers, self._options.shared_seed, epoch)
            self._latest = epoch, numbers
        return self._latest[1]

    def epoch_of(self, iteration: int) -> np.ndarray:
        """Return the numbers of all the samples in the epoch that a batch starts in."""
        return self._epoch(self._locate(iteration * self._batch_size)[0])

    def batch(self, iteration: int) -> np.ndarray:
        """Return the numbers of the samples in a batch."""
        epoch, place = self._locate(iteration * self._batch_size)
        numbers = self._epoch(epoch)[place : place + self._batch_size]
        while missing := self._batch_size - len(numbers):
            if self._options.pad_last_batch:
                return np.append(numbers, self._epoch(epoch)[-1].repeat(missing))
            epoch += 1
            numbers = np.append(numbers, self._epoch(epoch)[:missing])
        return numbers


class WholeEpochs(Sampler):
    """Gives every epoch `steps` batches. A shard is cut to that, or filled from its own start."""

    steps: int

    def epoch_of(self, iteration: int) -> np.ndarray:
        return self._epoch(iteration // self.steps)

    def batch(self, iteration: int) -> np.ndarray:
        places = iteration % self.steps * self._batch_size + np.arange(self._batch_size)
        return self.epoch_of(iteration).take(places, mode="wrap")
