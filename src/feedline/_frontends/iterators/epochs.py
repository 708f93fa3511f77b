"""Counts samples to say where an epoch ends, and how much of its last batches is kept.

The pipelines give an endless stream of full batches. The counting rules are DALI's, to the step,
because training scripts depend on their epochs' lengths.
"""

import enum
from collections.abc import Mapping
from typing import Any

from feedline._frontends.pipeline.checkpoint import Checkpoint


class LastBatchPolicy(enum.Enum):
    """What to do when an epoch's samples do not fill its last batch."""

    FILL = 0  # keep what the reader filled it with: repeats, or the next epoch's first samples
    DROP = 1
    PARTIAL = 2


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
        # What fills an unpadded last batch comes from the next epoch, and so counts towards it.
        borrows = self.policy is LastBatchPolicy.FILL and not self.is_padded
        self.counted = self.counted % self.size if borrows and self.size > 0 else 0

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._saved}

    def _require_own_kind(self, state: Mapping[str, Any]) -> None:
        def form(value: Any) -> Any:
            return list(map(type, value)) if isinstance(value, list) else type(value)

        if {k: form(v) for k, v in state.items()} != {k: form(v) for k, v in self.state().items()}:
            raise ValueError(
                "The checkpoint is from an iterator that counted its epochs another way."
            )

    def begin(self) -> None:
        """Start the first epoch."""

    def resume(self, checkpoint: Checkpoint) -> None:
        """Go on with the epoch that the pipelines were saved in."""
        if state := checkpoint.iterator:
            self._require_own_kind(state)
            self.size, self.counted = state["size"], state["counted"]
