"""Counts samples to say where an epoch ends, and how much of its last batches is kept.

With `size`, the pipelines give an endless stream, and the counting rules are DALI's, to the step.
With `reader_name`, the readers are paced, so that each epoch starts at the start of its shard.
"""

import enum
from collections.abc import Mapping, Sequence
from typing import Any

from feedline._datasets.order import version1
from feedline._datasets.order.courses import Pace
from feedline._datasets.order.split import Place
from feedline._frontends.pipeline.checkpoint import Checkpoint
from feedline._frontends.pipeline.runtime import Runtime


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


class ShardEpochs(Epochs):
    """Whole epochs of a reader's shards, counted for one pipeline. All ranks agree on them."""

    _saved = ("size", "counted", "own_sizes")

    def __init__(self, runtimes: Sequence[Runtime], name: str, policy: LastBatchPolicy) -> None:
        self._runtimes, self._name = runtimes, name
        readers = [runtime.reader_meta(name) for runtime in runtimes]
        for key in ("epoch_size", "number_of_shards", "pad_last_batch", "stick_to_shard"):
            if any(other[key] != readers[0][key] for other in readers):
                raise ValueError(
                    f"The readers must agree on `{key}`; got {[r[key] for r in readers]}."
                )
        stream = runtimes[0].stream(name)
        self._shards = shards = stream.shards
        size = shards.largest if stream.pads else _round_up(shards.largest, stream.batch_size)
        size = shards.smallest if policy is LastBatchPolicy.DROP else size
        super().__init__(size, stream.batch_size, 1, policy, stream.pads)
        self._steps = len(self)
        self._epoch, self.shard_ids = 0, [reader["shard_id"] for reader in readers]
        self.own_sizes = [size] * len(
            readers
        )  # where each pipeline's samples end, as `counted` counts

    @property
    def shard_sizes(self) -> list[int]:
        return [len(self._shards.span(shard)) for shard in range(self._shards.shards)]

    @property
    def has_leftovers(self) -> bool:
        return False

    def own_samples(self) -> list[int]:
        before = self.counted - self._batch_size
        return [self._within_batch(size - before) for size in self.own_sizes]

    def kept(self) -> list[int] | None:
        return self.own_samples() if self.policy is LastBatchPolicy.PARTIAL else None

    def _places(self) -> list[Place]:
        return [r.stream(self._name).locate(r.schedule.consumed)[0] for r in self._runtimes]

    def _set_pace(self, epoch: int, steps_away: int) -> None:
        for runtime in self._runtimes:
            stream, consumed = runtime.stream(self._name), runtime.schedule.consumed
            pace = Pace(consumed + steps_away, epoch, self._steps)
            if not (stream.pace and stream.pace.leads_to(pace)):
                runtime.set_pace(self._name, pace)

    def _enter(self, epoch: int, step: int = 0) -> None:
        """Have the pipelines' next batches be a step of an epoch."""
        self._set_pace(epoch, -step)
        self._epoch, self.counted = epoch, step * self._batch_size
        self.shard_ids = [r.stream(self._name).shards.of(epoch) for r in self._runtimes]
        self.own_sizes = [len(self._shards.span(shard)) for shard in self.shard_ids]

    def _run_out(self, steps: int, own: Sequence[int], following: int) -> None:
        """End an epoch that had no pace with so many steps, which hold so many of its samples."""
        steps = min(max(steps, 0), self._steps)
        self._set_pace(following, steps)
        self._epoch, self.counted = following - 1, (self._steps - steps) * self._batch_size
        self.shard_ids = [r.stream(self._name).shards.of(self._epoch) for r in self._runtimes]
        self.own_sizes = [self.counted + count for count in own]

    def _steps_in(self, samples: int) -> int:
        drops = self.policy is LastBatchPolicy.DROP
        return samples // self._batch_size if drops else -(-samples // self._batch_size)

    def start_next(self) -> None:
        self._enter(self._epoch + 1)

    def set_epoch(self, epoch: int) -> bool:
        """Go to an epoch's start, and return True. A resumed epoch that has yet to run goes on."""
        runtime = self._runtimes[0]
        if runtime.is_just_restored:
            return False
        self._enter(epoch)
        return True

    def begin(self) -> None:
        stream, (epoch, position) = self._runtimes[0].stream(self._name), self._places()[0]
        # A look at a batch costs nothing, but an epoch that an iterator broke off is over.
        self._enter(epoch + (stream.pace is not None and position > self._batch_size))

    def resume(self, checkpoint: Checkpoint) -> None:
        stream, state = self._runtimes[0].stream(self._name), checkpoint.iterator
        places = self._places()
        epoch, position = places[0]
        if state and "borrowed" in state:  # of version 1, whose epochs strayed from the shards
            sizes, counted = self.shard_sizes, state["counted"]
            own = [sizes[shard] - counted for shard in state["shard_ids"]]
            following = version1.epochs_begun(stream, checkpoint.old_iterations)
            self._run_out(self._steps_in(state["size"] - counted), own, following)
            return
        if state:
            self._require_own_kind(state)
        if stream.pace and checkpoint.iteration < stream.pace.first and state:
            own = [size - state["counted"] for size in state["own_sizes"]]
            self._run_out(stream.pace.first - checkpoint.iteration, own, stream.pace.epoch)
        elif position % self._batch_size == 0 and len(set(places)) == 1:
            self._enter(epoch, min(position // self._batch_size, self._steps))
        else:
            sizes = [r.stream(self._name).order.size(epoch) for r in self._runtimes]
            own = [size - place.position for size, place in zip(sizes, places, strict=True)]
            self._run_out(self._steps_in(max(own)), own, epoch + 1)
