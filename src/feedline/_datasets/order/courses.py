"""Courses: which records one process reads in each iteration, worked out many at a time."""

import abc
import bisect
import itertools
import threading
from typing import NamedTuple

import numpy as np

from feedline._datasets.order.orders import Order, Shards
from feedline._datasets.order.permutation import below
from feedline._datasets.order.split import Place, Split

_SAMPLES_AT_ONCE, _BATCHES_AT_ONCE = 1 << 14, 512


class Turn(NamedTuple):
    """What is read in one iteration."""

    numbers: np.ndarray
    keys: np.ndarray  # for the samples' random draws


class Course(abc.ABC):
    """An iteration's samples depend on its number alone, so resuming replays nothing."""

    order: Order
    end: int | None = None  # the first iteration that it lacks

    def __init__(self, order: Order, batch_size: int) -> None:
        self.order, self.batch_size = order, batch_size
        self._at_once = min(max(_SAMPLES_AT_ONCE // batch_size, 1), _BATCHES_AT_ONCE)
        self._latest: dict[int, Turn] = {}
        self._earlier: dict[int, Turn] = {}  # for a batch that is run again

    @abc.abstractmethod
    def epoch_of(self, iteration: int) -> int: ...

    @abc.abstractmethod
    def _work_out(self, iteration: int) -> list[Turn]:
        """Return the turns of this iteration and of some after it."""

    def turn(self, iteration: int) -> Turn:
        if turn := self._latest.get(iteration) or self._earlier.get(iteration):
            return turn
        turns = self._work_out(iteration)
        self._earlier, self._latest = self._latest, dict(enumerate(turns, iteration))
        return turns[0]

    def batch(self, iteration: int) -> np.ndarray:
        return self.turn(iteration).numbers

    def drawn(self, iteration: int, keys: np.ndarray, key: int) -> np.ndarray:
        """Return a random record of an iteration's epoch for each of its samples' keys."""
        epoch = self.epoch_of(iteration)
        return self.order.at(epoch, below(self.order.size(epoch), keys, key))


class Share(Course):
    """A rank's part of every step from a place on, which is iteration 0."""

    def __init__(self, order: Order, split: Split, start: Place) -> None:
        super().__init__(order, split.batch_size)
        self._split, self._start = split, start
        self._epoch_starts, self._lock = [0, split.steps(order, start)], threading.Lock()
        self.end = self._epoch_starts[1] if order.has_one_epoch else None

    def epoch_of(self, iteration: int) -> int:
        starts = self._epoch_starts
        with self._lock:
            while starts[-1] <= iteration:
                place = Place(self._start.epoch + len(starts) - 1, 0)
                starts.append(starts[-1] + max(self._split.steps(self.order, place), 1))
        return self._start.epoch + bisect.bisect_right(starts, iteration) - 1

    def _work_out(self, iteration: int) -> list[Turn]:
        if self.end is not None and iteration >= self.end:  # only reading ahead asks
            return [Turn(np.zeros(0, np.int64), np.zeros(0, np.int64))]
        epoch = self.epoch_of(iteration)
        place = self._start if epoch == self._start.epoch else Place(epoch, 0)
        begin, end = self._epoch_starts[epoch - self._start.epoch :][:2]
        steps = iteration - begin, min(iteration + self._at_once, end) - begin
        numbers, keys, counts = self._split.read(self.order, place, *steps)
        edges = itertools.pairwise([0, *counts.cumsum().tolist()])
        return [Turn(numbers[first:last], keys[first:last]) for first, last in edges]


class Pace(NamedTuple):
    """From iteration `first` on, which starts `epoch`, every epoch has `steps` batches."""

    first: int
    epoch: int
    steps: int

    def leads_to(self, other: "Pace") -> bool:
        """Return whether another pace only says what this one does, from a later epoch on."""
        epochs = other.epoch - self.epoch
        return epochs >= 0 and other == (self.first + epochs * self.steps, other.epoch, self.steps)


class Stream(Course):
    """DALI's endless full batches from one shard after another.

    An epoch's last batch repeats its last sample if it `pads`, or else runs on into the next epoch.
    With a pace, that epoch starts from its own start all the same.
    """

    def __init__(
        self, order: Order, shards: Shards, batch_size: int, pads: bool, pace: Pace | None = None
    ) -> None:
        super().__init__(order, batch_size)
        self.shards, self.pads, self.pace = shards, pads, pace

    def paced(self, pace: Pace | None) -> "Stream":
        return Stream(self.order, self.shards, self.batch_size, self.pads, pace)

    def through(self, order: Order) -> "Stream":
        return Stream(order, self.shards, self.batch_size, self.pads, self.pace)

    def locate(self, iteration: int) -> tuple[Place, int]:
        """Return where an iteration starts, and how many from there on start in the same epoch."""
        pace, size = self.pace, self.batch_size
        if pace and iteration >= pace.first:
            epochs, step = divmod(iteration - pace.first, pace.steps)
            return Place(pace.epoch + epochs, step * size), pace.steps - step
        if self.pads:
            steps = -(-self.shards.largest // size)
            epoch, step = divmod(iteration, steps)
            position, left = step * size, steps - step
        else:
            epoch, position = self.shards.locate(iteration * size)
            left = -(-(self.order.size(epoch) - position) // size)
        return Place(epoch, position), min(left, pace.first - iteration) if pace else left

    def epoch_of(self, iteration: int) -> int:
        return self.locate(iteration)[0].epoch

    def _records(self, place: Place, count: int) -> np.ndarray:
        epoch, position = place
        if self.pads:
            last = self.order.size(epoch) - 1
            return self.order.at(epoch, np.minimum(np.arange(position, position + count), last))
        parts = []
        while count:
            size = self.order.size(epoch)
            parts.append(self.order.at(epoch, np.arange(position, min(position + count, size))))
            epoch, position, count = epoch + 1, max(position - size, 0), count - len(parts[-1])
        return np.concatenate(parts)

    def _work_out(self, iteration: int) -> list[Turn]:
        place, left = self.locate(iteration)
        batches, size = min(left, self._at_once), self.batch_size
        numbers = self._records(place, batches * size).reshape(batches, size)
        # As if the shards' batches lay side by side, so that one seed serves all the ranks.
        steps = (iteration + np.arange(batches)) * self.shards.shards + self.shards.first
        return list(map(Turn, numbers, steps[:, None] * size + np.arange(size)))
