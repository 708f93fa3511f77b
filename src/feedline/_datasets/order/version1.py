"""The order that version 1 checkpoints and loader states were saved in, to finish their epochs.

It lists a whole epoch with NumPy's generator. Nothing here may change.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from feedline._core.data.rows import numbers_in_runs
from feedline._datasets.order.courses import Stream
from feedline._datasets.order.orders import Listing, Order, Shards, Stored
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.order.weights import copies_in_turn, rounded

_WITHIN_SHARD, _EACH_EPOCH, _ONCE = range(3)

GONE = -1
"""In place of the number of a sample that is no longer listed."""


def _generator(seed: int, epoch: int, use: int) -> np.random.Generator:
    return np.random.Generator(np.random.Philox(key=seed % 2**64, counter=[0, epoch, use, 0]))


def _runs_shuffled(starts: np.ndarray, random: np.random.Generator) -> np.ndarray:
    runs = random.permutation(len(starts) - 1)
    return numbers_in_runs(starts[runs], np.diff(starts)[runs])


@dataclass(frozen=True)
class OldReader:
    count: int
    options: Sampling
    seed: int
    file_starts: np.ndarray | None
    expected: np.ndarray | None  # from its weights
    new_numbers: np.ndarray | None = None  # of its samples, if they are now listed in another way

    def renumbered(self, numbers: np.ndarray) -> np.ndarray:
        return numbers if self.new_numbers is None else self.new_numbers[numbers]

    def _by_blocks(self, numbers: np.ndarray, random: np.random.Generator) -> np.ndarray:
        starts = np.append(np.arange(0, len(numbers), self.options.block_size), len(numbers))
        return numbers[_runs_shuffled(starts, random)]

    def whole(self, epoch: int) -> np.ndarray:
        """Return what the shards of an epoch were cut from."""
        options, is_packed = self.options, self.file_starts is not None
        random = _generator(options.shared_seed, epoch, _EACH_EPOCH)
        if self.expected is not None:
            drawn = copies_in_turn(rounded(self.expected, random.permutation, random.random))
            return self._by_blocks(drawn, random) if is_packed else random.permutation(drawn)
        if options.shuffle_after_epoch:
            if self.file_starts is None:
                return random.permutation(self.count)
            return _runs_shuffled(self.file_starts, random)
        if options.random_shuffle and not is_packed and options.num_shards > 1:
            return _generator(0, 0, _ONCE).permutation(self.count)
        return np.arange(self.count)

    def within_shard(self, numbers: np.ndarray, epoch: int) -> np.ndarray:
        options, is_packed = self.options, self.file_starts is not None
        if not (options.random_shuffle or (is_packed and self.expected is not None)):
            return numbers
        seed = self.seed if options.random_shuffle else options.shared_seed
        random = _generator(seed, epoch, _WITHIN_SHARD)
        if not is_packed:
            return random.permutation(numbers)
        numbers, fill = self._by_blocks(numbers, random), options.mixed_at_once
        whole = len(numbers) // fill * fill
        mixed = random.permuted(numbers[:whole].reshape(-1, fill), axis=1)
        return np.concatenate([mixed.ravel(), random.permutation(numbers[whole:])])


def _shard(old: OldReader, shards: Shards, epoch: int) -> np.ndarray:
    span = shards.span(shards.of(epoch))
    return old.renumbered(old.within_shard(old.whole(epoch)[span.start : span.stop], epoch))


class _Finishing(Order):
    def __init__(self, old: OldReader, new: Stream, old_epochs: int) -> None:
        self._new, self._old_epochs = new.order, old_epochs
        self._old = _OldShards(old, new.shards)

    def size(self, epoch: int) -> int:
        return self._new.size(epoch)

    def at(self, epoch: int, positions: np.ndarray) -> np.ndarray:
        return (self._old if epoch < self._old_epochs else self._new).at(epoch, positions)


def epochs_begun(stream: Stream, iterations: int) -> int:
    """Return how many epochs the furthest rank can have begun. All must change over together."""
    shards, size = stream.shards, stream.batch_size
    if stream.pads:
        return -(-iterations // -(-shards.largest // size))
    if shards.sticks:
        return -(-iterations * size // shards.smallest)
    return -(-iterations * size * shards.shards // shards.samples)


def finishing(old: OldReader, stream: Stream, iterations: int) -> Order:
    """Return a reader's order, but the old one in the epochs that so many iterations began."""
    return _Finishing(old, stream, epochs_begun(stream, iterations))


class _OldShards(Order):
    def __init__(self, old: OldReader, shards: Shards) -> None:
        self._listed = functools.lru_cache(2)(lambda epoch: _shard(old, shards, epoch))

    def size(self, epoch: int) -> int:
        return len(self._listed(epoch))

    def at(self, epoch: int, positions: np.ndarray) -> np.ndarray:
        return self._listed(epoch)[positions]


def stream_of(old: OldReader, new: Stream) -> Stream:
    """Return all that a reader would have gone on to read."""
    shards = new.shards._replace(samples=old.count)
    return Stream(_OldShards(old, shards), shards, new.batch_size, new.pads)


class _Rest(Listing):
    has_one_epoch = True

    def __init__(self, count: int, records: np.ndarray) -> None:
        super().__init__(Stored(count))
        self._records = records

    def listed(self, epoch: int) -> np.ndarray:
        return self._records


def under_loader(old: OldReader, train: bool, seed: int) -> OldReader:
    options = replace(
        old.options, random_shuffle=False, shuffle_after_epoch=train, shuffle_after_epoch_seed=seed
    )
    is_by_blocks = train and old.expected is None and old.file_starts is not None
    return replace(
        old, options=options, expected=np.ones(old.count) if is_by_blocks else old.expected
    )


def rest_of_loader_epoch(old: OldReader, state: Mapping[str, Any]) -> Order:
    """Return what all the ranks of a loader had still to read, step after step."""
    epoch, size = state["epoch"], state["batch_size"]
    shards = Shards(old.count, state["shards"], 0, True)
    old = under_loader(old, state["train"], state["seed"])
    steps = (
        old.count // (shards.shards * size) if state["drop_last"] else -(-shards.largest // size)
    )
    places, whole = np.arange(state["step"] * size, steps * size), old.whole(epoch)
    table = np.empty((len(places) // size, shards.shards, size), np.int64)
    for shard in range(shards.shards):
        span = shards.span(shard)
        numbers = old.renumbered(old.within_shard(whole[span.start : span.stop], epoch))
        # What filled the last batches is left out. Whoever reads the rest fills them anew.
        own = np.where(places < len(numbers), numbers.take(places, mode="clip"), GONE)
        table[:, shard] = own.reshape(-1, size)
    return _Rest(old.count, table[table != GONE])
