"""What an order is, and the orders that only pick from another."""

import abc
from typing import NamedTuple

import numpy as np


class Packing(NamedTuple):
    """How records that share files should be read."""

    block: int  # so many neighbours are fetched together
    files_at_once: int | None = None  # if set, all ranks together dwell on about so many


class Order(abc.ABC):
    """A pure function from an epoch and positions in it to the numbers of records."""

    packing: Packing | None = None
    """None if each sample is a file, so that any order is as quick as any other."""

    has_one_epoch = False
    """Whether it is only for the epoch that it is started in."""

    has_whole_batches = False
    """Whether `step_starts` are those of batches, which the ranks take in turn and never cut."""

    @abc.abstractmethod
    def size(self, epoch: int) -> int:
        """Return how many positions an epoch has."""

    @abc.abstractmethod
    def at(self, epoch: int, positions: np.ndarray) -> np.ndarray:
        """Return the record at each position."""

    def file_starts(self, epoch: int) -> np.ndarray:
        """Return where each stretch of records from one file starts, and then the size."""
        return np.array([0, self.size(epoch)])

    def step_starts(self, epoch: int) -> np.ndarray | None:
        """Return where each step starts, and then the size, if the order has steps of its own."""
        return None


class Stored(Order):
    """Every record, as the dataset lists them."""

    def __init__(
        self, count: int, file_starts: np.ndarray | None = None, packing: Packing | None = None
    ) -> None:
        self._count, self._file_starts, self.packing = count, file_starts, packing

    def size(self, epoch: int) -> int:
        return self._count

    def at(self, epoch: int, positions: np.ndarray) -> np.ndarray:
        return positions

    def file_starts(self, epoch: int) -> np.ndarray:
        return super().file_starts(epoch) if self._file_starts is None else self._file_starts


class Wrapper(Order):
    """An order that takes its records from positions of another."""

    def __init__(self, inner: Order) -> None:
        self.inner, self.packing = inner, inner.packing

    @abc.abstractmethod
    def inner_positions(self, epoch: int, positions: np.ndarray) -> np.ndarray: ...

    def size(self, epoch: int) -> int:
        return self.inner.size(epoch)

    def at(self, epoch: int, positions: np.ndarray) -> np.ndarray:
        return self.inner.at(epoch, self.inner_positions(epoch, positions))


class Listing(Wrapper):
    """A wrapper that lists its positions. Only an array of the user's justifies the memory."""

    @abc.abstractmethod
    def listed(self, epoch: int) -> np.ndarray: ...

    def size(self, epoch: int) -> int:
        return len(self.listed(epoch))

    def inner_positions(self, epoch: int, positions: np.ndarray) -> np.ndarray:
        return self.listed(epoch)[positions]

    def file_starts(self, epoch: int) -> np.ndarray:
        files = self.inner.file_starts(epoch).searchsorted(self.listed(epoch), "right")
        return np.flatnonzero(np.diff(files, prepend=-1, append=-1))


class Picked(Listing):
    """The same positions in every epoch: a subset."""

    def __init__(self, inner: Order, positions: np.ndarray) -> None:
        super().__init__(inner)
        self._positions = positions

    def listed(self, epoch: int) -> np.ndarray:
        return self._positions


class Given(Picked):
    """One epoch as someone else has drawn it, such as a sampler. `batches` are their sizes."""

    has_one_epoch = True

    def __init__(
        self, inner: Order, positions: np.ndarray, batches: np.ndarray | None = None
    ) -> None:
        super().__init__(inner, positions)
        self.has_whole_batches = batches is not None
        self._starts = np.append(0, len(positions) if batches is None else batches.cumsum())

    def step_starts(self, epoch: int) -> np.ndarray:
        return self._starts


class Shards(NamedTuple):
    """DALI's cut of `samples` positions into `shards` runs, and the run that a reader starts on."""

    samples: int
    shards: int
    first: int
    sticks: bool  # or else each epoch takes the next run

    def span(self, shard: int) -> range:
        return range(self.samples * shard // self.shards, self.samples * (shard + 1) // self.shards)

    def of(self, epoch: int) -> int:
        return self.first if self.sticks else (self.first + epoch) % self.shards

    @property
    def smallest(self) -> int:
        return self.samples // self.shards

    @property
    def largest(self) -> int:
        return -(-self.samples // self.shards)

    def locate(self, count: int) -> tuple[int, int]:
        """Return the epoch and the position that come after so many samples."""
        if self.sticks:
            return divmod(count, len(self.span(self.first)))
        rounds, position = divmod(count + self.span(self.first).start, self.samples)
        shard = ((position + 1) * self.shards - 1) // self.samples
        return rounds * self.shards + shard - self.first, position - self.span(shard).start


class Sharded(Wrapper):
    """One of DALI's shards in each epoch."""

    def __init__(self, inner: Order, shards: Shards) -> None:
        super().__init__(inner)
        self._shards = shards

    def _span(self, epoch: int) -> range:
        return self._shards.span(self._shards.of(epoch))

    def size(self, epoch: int) -> int:
        return len(self._span(epoch))

    def inner_positions(self, epoch: int, positions: np.ndarray) -> np.ndarray:
        return positions + self._span(epoch).start

    def file_starts(self, epoch: int) -> np.ndarray:
        span = self._span(epoch)
        return np.unique((self.inner.file_starts(epoch) - span.start).clip(0, len(span)))
