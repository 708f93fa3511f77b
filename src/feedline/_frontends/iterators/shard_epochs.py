"""The epochs of an iterator with `reader_name`.

It sets the readers' pace, so that each epoch starts at the start of its shard.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from feedline._compiler.kernel import round_up
from feedline._datasets.order import relisted, version1
from feedline._datasets.order.courses import Pace
from feedline._datasets.order.split import Place
from feedline._frontends.iterators.epochs import Epochs, LastBatchPolicy
from feedline._frontends.pipeline.checkpoint import Checkpoint
from feedline._frontends.pipeline.runtime import Runtime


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
        size = shards.largest if stream.pads else round_up(shards.largest, stream.batch_size)
        size = shards.smallest if policy is LastBatchPolicy.DROP else size
        super().__init__(size, stream.batch_size, 1, policy, stream.pads)
        self._steps = len(self)
        self._epoch = 0
        self.own_sizes = [size] * len(readers)  # the `counted` at which each one's samples end

    @property
    def shard_ids(self) -> list[int]:
        return [runtime.stream(self._name).shards.of(self._epoch) for runtime in self._runtimes]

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
        self.own_sizes = [len(self._shards.span(shard)) for shard in self.shard_ids]

    def _run_out(self, steps: int, own: Sequence[int], following: int) -> None:
        """End an epoch that had no pace with so many steps, which hold so many of its samples."""
        steps = max(steps, 0)  # an epoch over an old listing may have more than the others
        self._set_pace(following, steps)
        self._epoch, self.counted = following - 1, (self._steps - steps) * self._batch_size
        self.own_sizes = [self.counted + count for count in own]

    def _steps_in(self, samples: int) -> int:
        drops = self.policy is LastBatchPolicy.DROP
        return samples // self._batch_size if drops else -(-samples // self._batch_size)

    def start_next(self) -> None:
        self._enter(self._epoch + 1)

    def set_epoch(self, epoch: int) -> bool:
        """Go to an epoch's start, and return True. A resumed epoch that has yet to run goes on."""
        if self._runtimes[0].is_just_restored:
            return False
        self._enter(epoch)
        return True

    def begin(self) -> None:
        stream, (epoch, position) = self._runtimes[0].stream(self._name), self._places()[0]
        # A look at a batch costs nothing, but an epoch that an iterator broke off is over.
        self._enter(epoch + (stream.pace is not None and position > self._batch_size))

    def _resume_version_1(self, checkpoint: Checkpoint, state: Mapping[str, Any]) -> None:
        streams = [runtime.stream(self._name) for runtime in self._runtimes]
        own = [
            relisted.rest_of_iterator_epoch(stream, checkpoint.iteration, shard, state["counted"])
            for stream, shard in zip(streams, state["shard_ids"], strict=True)
        ]
        left = state["size"] - state["counted"]
        if isinstance(streams[0], relisted.Relisted):
            following = streams[0].change.epoch
            left = min(left, own[0]) if self._shards.shards == 1 else left  # no rank waits for it
        else:
            following = version1.epochs_begun(streams[0], checkpoint.old_iterations)
        self._run_out(self._steps_in(left), own, following)

    def resume(self, checkpoint: Checkpoint) -> None:
        stream, state = self._runtimes[0].stream(self._name), checkpoint.iterator
        places = self._places()
        epoch, position = places[0]
        if state and "borrowed" in state:  # of version 1, whose epochs strayed from the shards
            self._resume_version_1(checkpoint, state)
            return
        if state:
            self._require_own_kind(state)
        is_old = isinstance(stream, relisted.Relisted) and stream.is_old(checkpoint.iteration)
        if stream.pace and checkpoint.iteration < stream.pace.first and state:  # while running out
            own = [size - state["counted"] for size in state["own_sizes"]]
            self._run_out(stream.pace.first - checkpoint.iteration, own, stream.pace.epoch)
        elif position % self._batch_size == 0 and len(set(places)) == 1 and not is_old:
            self._enter(epoch, min(position // self._batch_size, self._steps))  # as any iterator
        else:  # saved under `run`, whose batches go on from one epoch into the next
            sizes = [r.stream(self._name).order.size(epoch) for r in self._runtimes]
            own = [size - place.position for size, place in zip(sizes, places, strict=True)]
            self._run_out(self._steps_in(max(own)), own, epoch + 1)
