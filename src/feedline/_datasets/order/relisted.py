"""Resumes a version 1 checkpoint of a dataset that is now listed with other samples.

The epochs that had begun keep their old order, less the samples that are no longer listed. They
have other sizes than the epochs after them, so iterations are counted anew from the change.
"""

import functools
from typing import NamedTuple

import numpy as np

from feedline._datasets.order import version1
from feedline._datasets.order.courses import Pace, Stream, Turn
from feedline._datasets.order.orders import Order
from feedline._datasets.order.split import Place


class Change(NamedTuple):
    """Later checkpoints store this, so that they need the old listing only until the change."""

    saved_at: int  # the iteration of the version 1 checkpoint
    epoch: int  # the first over the new listing
    start: int  # how many samples the iterations before that epoch's start would hold


class _Remaining(Order):
    def __init__(self, old: Stream, new: Order, new_from: int) -> None:
        self._old, self._new, self._new_from = old, new, new_from
        self._listed = functools.lru_cache(2)(self._list)

    def _list(self, epoch: int) -> np.ndarray:
        numbers = self._old.order.at(epoch, np.arange(self._old.order.size(epoch)))
        numbers = numbers[numbers != version1.GONE]
        return numbers if len(numbers) or not self._old.pads else np.zeros(1, np.int64)

    def size(self, epoch: int) -> int:
        return len(self._listed(epoch)) if epoch < self._new_from else self._new.size(epoch)

    def at(self, epoch: int, positions: np.ndarray) -> np.ndarray:
        is_old = epoch < self._new_from
        return self._listed(epoch)[positions] if is_old else self._new.at(epoch, positions)


def _gone_before(old: Stream, place: Place) -> int:
    read = np.arange(min(place.position, old.order.size(place.epoch)))
    return int(np.count_nonzero(old.order.at(place.epoch, read) == version1.GONE))


def change_of(old: Stream, new: Stream, saved_at: int, old_iterations: int) -> Change:
    epoch, size = version1.epochs_begun(old, old_iterations), old.batch_size
    if old.pads:
        return Change(saved_at, epoch, epoch * old.locate(0)[1] * size)
    place, remaining = old.locate(saved_at)[0], _Remaining(old, new.order, epoch)
    left = sum(map(remaining.size, range(place.epoch, epoch)))
    return Change(
        saved_at, epoch, saved_at * size + left + _gone_before(old, place) - place.position
    )


class Relisted(Stream):
    def __init__(self, old: Stream | None, new: Stream, change: Change) -> None:
        """`old` is not needed once the change is past."""
        order = _Remaining(old, new.order, change.epoch) if old else new.order
        super().__init__(order, new.shards, new.batch_size, new.pads)
        self.old, self.change, self._new = old, change, new
        self._saved = old.locate(change.saved_at)[0] if old else Place(0, 0)
        self._gone = _gone_before(old, self._saved) if old else 0

    def paced(self, pace: Pace | None) -> "Relisted":
        stream = Relisted(self.old, self._new.paced(pace), self.change)
        stream.pace = pace
        return stream

    def _is_paced(self, iteration: int) -> bool:
        return bool(self.pace and iteration >= self.pace.first)

    def is_old(self, iteration: int) -> bool:
        return iteration * self.batch_size < self.change.start and not self._is_paced(iteration)

    def _unpaced(self, iteration: int) -> tuple[Place, int]:
        size, (_, epoch, start) = self.batch_size, self.change
        position = iteration * size - start
        if self.pads and position < 0:
            assert self.old
            (epoch, position), left = self.old.locate(iteration)
            return Place(epoch, position - self._gone * (epoch == self._saved.epoch)), left
        if self.pads:
            (later, position), left = self._new.paced(None).locate(position // size)
            return Place(epoch + later, position), left
        if position >= 0:
            later, position = self.shards._replace(first=self.shards.of(epoch)).locate(position)
            epoch += later
        while position < 0:
            epoch -= 1
            position += self.order.size(epoch)
        return Place(epoch, position), -(-(self.order.size(epoch) - position) // size)

    def locate(self, iteration: int) -> tuple[Place, int]:
        if self._is_paced(iteration):
            return super().locate(iteration)
        place, left = self._unpaced(iteration)
        return place, min(left, self.pace.first - iteration) if self.pace else left

    def _work_out(self, iteration: int) -> list[Turn]:
        """A pace has the new listing's steps, whichever epoch `set_epoch` may name."""
        if self._is_paced(iteration):
            return self._new._work_out(iteration)
        return super()._work_out(iteration)


def rest_of_iterator_epoch(stream: Stream, iteration: int, shard: int, counted: int) -> int:
    """Return how many samples of its shard an iterator of version 1 had still to give."""
    if not (isinstance(stream, Relisted) and (old := stream.old)):
        return len(stream.shards.span(shard)) - counted
    count = max(len(old.shards.span(shard)) - counted, 0)
    batches = [old.batch(iteration + step) for step in range(count // old.batch_size + 1)]
    return int(np.count_nonzero(np.concatenate(batches)[:count] != version1.GONE))
