"""Counts samples to say where an epoch ends, and how much of its last batches is kept.

Pipelines give an endless stream of full batches; epochs exist only here. The counting rules are
DALI's, to the step, because training scripts depend on their epochs' lengths.
"""

import enum
from collections.abc import Mapping, Sequence
from typing import Any


class LastBatchPolicy(enum.Enum):
    """What to do when an epoch's samples do not fill its last batch."""

    FILL = 0  # keep what the reader filled it with: repeats, or the next epoch's first samples
    DROP = 1
    PARTIAL = 2


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


class Epochs:
    """Epochs of `size` samples, counted over all the pipelines. A negative size never ends."""

    _saved: tuple[str, ...] = ("size", "counted")

    def __init__(
        self, size: int, batch_size: int, pipelines: int, policy: LastBatchPolicy, padded: bool
    ) -> None:
        self.size, self.counted, self.policy = size, 0, policy
        self._batch_size, self._pipelines = batch_size, pipelines
        self._per_step = batch_size * pipelines
        self.is_padded = padded

    @property
    def _borrows(self) -> bool:
        """What fills an unpadded last batch comes from the next epoch, and so counts towards it."""
        return self.policy is LastBatchPolicy.FILL and not self.is_padded

    def __len__(self) -> int:
        if self.size < 0:
            raise TypeError("An iterator has a length only if it is given `size` or `reader_name`.")
        if self.policy is LastBatchPolicy.DROP:
            return self.size // self._per_step
        return -(-self.size // self._per_step)

    def is_over(self, after_steps: int = 0) -> bool:
        """Return whether the epoch has no more steps to yield, now or after so many more."""
        left = self.size - self.counted - after_steps * self._per_step
        return self.size >= 0 and left < (
            self._per_step if self.policy is LastBatchPolicy.DROP else 1
        )

    @property
    def has_leftovers(self) -> bool:
        """Whether an epoch that is over still has a step to be thrown away."""
        return self.counted < self.size

    def count_step(self) -> None:
        self.counted += self._per_step

    def own_samples(self) -> list[int]:
        """Return for each pipeline how many samples of the latest step belong to the epoch."""
        left = self._per_step if self.size < 0 else self.size - (self.counted - self._per_step)
        return [self._within_batch(left - i * self._batch_size) for i in range(self._pipelines)]

    def _within_batch(self, count: int) -> int:
        return min(max(count, 0), self._batch_size)

    def kept(self) -> list[int] | None:
        """Return how many samples of the latest step each pipeline yields, or None for all."""
        if self.policy is not LastBatchPolicy.PARTIAL:
            return None
        return [count for count in self.own_samples() if count]

    def start_next(self) -> None:
        self.counted = self.counted % self.size if self._borrows and self.size > 0 else 0

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._saved}

    def restore(self, state: Mapping[str, Any]) -> None:
        def form(value: Any) -> Any:
            return list(map(type, value)) if isinstance(value, list) else type(value)

        if {k: form(v) for k, v in state.items()} != {k: form(v) for k, v in self.state().items()}:
            raise ValueError(
                "The checkpoint is from an iterator that counted its epochs another way."
            )
        for name in self._saved:
            setattr(self, name, state[name])


class ReaderEpochs(Epochs):
    """Epochs that follow a reader's shards, counted for one pipeline. All ranks agree on them."""

    _saved = ("size", "counted", "shard_ids", "upcoming", "borrowed")

    def __init__(
        self, readers: Sequence[Mapping[str, Any]], batch_size: int, policy: LastBatchPolicy
    ) -> None:
        meta = readers[0]
        for key in ("epoch_size", "number_of_shards", "pad_last_batch", "stick_to_shard"):
            if any(other[key] != meta[key] for other in readers):
                raise ValueError(
                    f"The readers must agree on `{key}`; got {[r[key] for r in readers]}."
                )
        count, shards, padded = meta["epoch_size"], meta["number_of_shards"], meta["pad_last_batch"]
        self.shard_sizes = [count * (s + 1) // shards - count * s // shards for s in range(shards)]
        self._rotates = not meta["stick_to_shard"]
        largest = max(self.shard_sizes)
        if policy is LastBatchPolicy.DROP:
            size = min(self.shard_sizes)
        else:
            size = largest if padded else _round_up(largest, batch_size)
        super().__init__(size, batch_size, 1, policy, padded)
        self._padded_size = largest if padded else 0
        self.shard_ids = [reader["shard_id"] for reader in readers]
        # For every rank: the size of its shard, and how much of that the last epoch has used.
        self.upcoming, self.borrowed = list(self.shard_sizes), [0] * shards

    @property
    def has_leftovers(self) -> bool:
        return self.counted < max(self.size, self._padded_size)

    def own_samples(self) -> list[int]:
        before = self.counted - self._batch_size
        return [self._within_batch(self.shard_sizes[shard] - before) for shard in self.shard_ids]

    def kept(self) -> list[int] | None:
        return self.own_samples() if self.policy is LastBatchPolicy.PARTIAL else None

    def _rotate_upcoming(self) -> None:
        self.upcoming.insert(0, self.upcoming.pop())

    def start_next(self) -> None:
        read, self.counted = self.counted - min(self.borrowed), 0
        if self._rotates:
            self.shard_ids = [(shard + 1) % len(self.upcoming) for shard in self.shard_ids]
        if not self._borrows:
            return
        self.borrowed = [
            old + read - size for old, size in zip(self.borrowed, self.upcoming, strict=True)
        ]
        if self._rotates:
            self._rotate_upcoming()
        unread = max(size - used for size, used in zip(self.upcoming, self.borrowed, strict=True))
        self.size, self.counted = _round_up(unread, self._batch_size), min(self.borrowed)
        if self.size <= self.counted:  # the next epoch would be empty, so start afresh
            self._rotate_upcoming()
            self.borrowed, self.counted = [0] * len(self.upcoming), 0
            self.size = _round_up(max(self.upcoming), self._batch_size)
