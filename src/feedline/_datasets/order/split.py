"""Shards last: a step is a run of an order's positions, and the ranks split that run."""

import enum
import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from feedline._core.data.rows import numbers_in_runs, places_of
from feedline._datasets.order.orders import Order

_POSITION_BITS, _EPOCH_BITS = 40, 23  # of a sample's key


class Place(NamedTuple):
    """Where a step starts. It means the same for any number of ranks and any batch size."""

    epoch: int
    position: int


class Tail(enum.Enum):
    """What to do with a last step that the epoch does not fill."""

    FILL = "fill"  # with the epoch's first samples
    DROP = "drop"
    SHORT = "short"  # so a rank may get nothing


@dataclass(frozen=True)
class Split:
    """One rank's part in each step.

    An order's own steps stay as short as they are, unless a rank would get nothing in training.
    `is_presplit` says that the order is this rank's alone, so that it takes the whole of each step.
    """

    rank: int
    world_size: int
    batch_size: int
    tail: Tail
    is_presplit: bool = False

    @functools.cached_property
    def _ranks(self) -> int:
        return 1 if self.is_presplit else self.world_size

    @functools.cached_property
    def _step_size(self) -> int:
        return self._ranks * self.batch_size

    def _own_edges(self, order: Order, place: Place) -> np.ndarray | None:
        """Return the edges of the order's own steps from a place on, if it has any."""
        if (starts := order.step_starts(place.epoch)) is None:
            return None
        is_one_run = len(starts) == 2
        starts = np.append(place.position, starts[starts.searchsorted(place.position, "right") :])
        if order.has_whole_batches:
            is_short = (len(starts) - 1) % self._ranks
            edges = np.append(starts[: -1 : self._ranks], starts[-1])
        else:
            pieces = -(-np.diff(starts) // self._step_size)
            cuts = places_of(pieces)
            if is_one_run:
                cuts *= self._step_size
            else:  # steps that were made for larger batches: no piece must be too small to share
                each, extra = np.divmod(np.diff(starts).repeat(pieces), pieces.repeat(pieces))
                cuts = cuts * each + np.minimum(cuts, extra)
            edges = np.append(starts[:-1].repeat(pieces) + cuts, starts[-1])
            is_short = len(edges) > 1 and edges[-1] - edges[-2] < self._step_size
        return edges[:-1] if is_short and self.tail is Tail.DROP else edges

    def steps(self, order: Order, place: Place) -> int:
        """Return how many steps the epoch has from a place on. All ranks agree."""
        if (edges := self._own_edges(order, place)) is not None:
            return len(edges) - 1
        left = max(order.size(place.epoch) - place.position, 0)
        return left // self._step_size if self.tail is Tail.DROP else -(-left // self._step_size)

    def batches(self, order: Order, place: Place) -> int:
        """Return how many of those steps have a sample for this rank."""
        steps = self.steps(order, place)
        if self.tail is not Tail.SHORT:
            return steps
        first = max(steps - 1, 0) if order.step_starts(place.epoch) is None else 0
        return first + int(np.count_nonzero(self.parts(order, place, first, steps)[1]))

    def _end_of_step(self, order: Order, epoch: int, position: int) -> tuple[int, bool]:
        """Return where a step ends, and whether it is a last one that is short."""
        starts, size = order.step_starts(epoch), order.size(epoch)
        end = position + self._step_size
        if starts is None or position >= size:
            return end, end > size
        following = int(starts.searchsorted(position, "right"))
        if order.has_whole_batches:
            last = following + self._ranks - 1
            return int(starts[min(last, len(starts) - 1)]), last >= len(starts)
        left = int(starts[following]) - position
        pieces = -(-left // self._step_size)
        taken = min(left, self._step_size) if len(starts) == 2 else -(-left // pieces)
        return position + taken, end > size == starts[following]

    def after(self, order: Order, place: Place) -> Place:
        """Return where the next step starts."""
        epoch, end = place.epoch, self._end_of_step(order, *place)[0]
        is_dropped = self.tail is Tail.DROP and self._end_of_step(order, epoch, end)[1]
        return Place(epoch + 1, 0) if is_dropped or end >= order.size(epoch) else Place(epoch, end)

    def parts(
        self, order: Order, place: Place, first: int, end: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return this rank's first position in each of some steps, and how many it takes."""
        rank, least = self.rank % self._ranks, int(self.tail is not Tail.SHORT)
        if (edges := self._own_edges(order, place)) is not None:
            edges = edges[first : end + 1]
        else:
            edges = place.position + np.arange(first, end + 1) * self._step_size
            edges = edges if least else np.minimum(edges, order.size(place.epoch))
        if order.has_whole_batches and (starts := order.step_starts(place.epoch)) is not None:
            batches, count = starts.searchsorted(edges[:-1]) + rank, len(starts) - 1
            is_read, batches = (batches < count) | bool(least), batches % count
            return starts[batches], (starts[batches + 1] - starts[batches]) * is_read
        sizes = np.diff(edges)
        each, extra = np.divmod(sizes, self._ranks)
        offsets = np.where(each, each * rank + np.minimum(rank, extra), rank % sizes)
        return edges[:-1] + offsets, np.maximum(each + (rank < extra), least)

    def read(
        self, order: Order, place: Place, first: int, end: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return this rank's records and keys in some steps from a place on, and their counts."""
        firsts, counts = self.parts(order, place, first, end)
        positions = numbers_in_runs(firsts, counts)
        records = order.at(place.epoch, positions % order.size(place.epoch))
        if self.is_presplit:
            positions = positions * self.world_size + self.rank
        return records, positions + (place.epoch % (1 << _EPOCH_BITS) << _POSITION_BITS), counts
