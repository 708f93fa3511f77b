"""Several datasets as one, in exact shares. Records are numbered one dataset after another."""

import itertools
import math
import zlib
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from feedline._core.errors import PipelineError
from feedline._datasets.order.orders import Order, Packing
from feedline._datasets.order.permutation import key_of
from feedline._datasets.order.selection import Pool
from feedline._datasets.order.shuffling import ByFile, Shuffled

_STRETCH = 1024  # of separate files, which stands for a file where ranks dwell on files


def shares(weights: Sequence[float], total: int) -> list[int]:
    """Divide a total by weights. What rounding leaves over goes to the largest fractions."""
    exact = [Fraction(weight) * total / sum(map(Fraction, weights)) for weight in weights]
    counts = list(map(math.floor, exact))
    by_fraction = sorted(range(len(counts)), key=lambda part: counts[part] - exact[part])
    for part in by_fraction[: total - sum(counts)]:
        counts[part] += 1
    return counts


class Cycled(Order):
    """Each epoch takes the next `count` positions of an order, round and round.

    So no record comes twice more often than another, in one epoch or in all so far.
    """

    def __init__(self, inner: Order, count: int) -> None:
        self._inner, self._count, self.packing = inner, count, inner.packing

    def size(self, epoch: int) -> int:
        return self._count

    def at(self, epoch: int, positions: np.ndarray) -> np.ndarray:
        length = self._inner.size(epoch)
        return self._inner.at(epoch, (epoch * self._count % length + positions) % length)

    def file_starts(self, epoch: int) -> np.ndarray:
        length = self._inner.size(epoch)
        if not (self.packing and self.packing.files_at_once) or length < _STRETCH:
            return np.append(np.arange(0, self._count, _STRETCH), self._count)
        rounds = np.arange(self._count // length + 2) * length - epoch * self._count % length
        return np.unique((rounds[:, None] + self._inner.file_starts(epoch)).clip(0, self._count))


class Joined(Order):
    """One order after another. Each one's records are numbered from its `firsts` on."""

    def __init__(self, parts: Sequence[Order], firsts: Sequence[int]) -> None:
        self._parts, self._firsts = parts, firsts
        self._starts = [0, *itertools.accumulate(part.size(0) for part in parts)]
        if packings := [part.packing for part in parts if part.packing]:
            dwelling = [packing.files_at_once for packing in packings if packing.files_at_once]
            self.packing = Packing(max(p.block for p in packings), min(dwelling, default=None))

    def size(self, epoch: int) -> int:
        return self._starts[-1]

    def at(self, epoch: int, positions: np.ndarray) -> np.ndarray:
        records = np.empty_like(positions)
        for part, start, first in zip(self._parts, self._starts, self._firsts, strict=False):
            own = np.flatnonzero((positions >= start) & (positions < start + part.size(epoch)))
            records[own] = first + part.at(epoch, positions[own] - start)
        return records

    def file_starts(self, epoch: int) -> np.ndarray:
        starts = zip(self._parts, self._starts, strict=False)
        return np.unique(
            np.concatenate([start + part.file_starts(epoch) for part, start in starts])
        )


def _in_a_fixed_shuffle(order: Order, seed: int) -> Order:
    """A part of a sorted dataset must not hold only a few classes."""
    if order.packing and order.packing.files_at_once:
        return ByFile(order, seed, is_fixed=True)
    return Shuffled(order, seed, order.packing.block if order.packing else 1, is_fixed=True)


class Mixed:
    """The `Pool` of a mix. `firsts` has each part's first record, and then the count of all."""

    is_mixed = True

    def __init__(
        self, parts: Sequence[Pool], firsts: Sequence[int], weights: Sequence[float] | None
    ) -> None:
        self._parts, self._firsts = parts, firsts
        self._counts = [part.size for part in parts]
        self.size = sum(self._counts)
        self.is_weighted = weights is not None or any(part.is_weighted for part in parts)
        if weights is not None:
            self._counts = shares(weights, self.size)
            for part, (weight, count) in enumerate(zip(weights, self._counts, strict=True)):
                if weight and not count:
                    raise PipelineError(
                        f"the weight {weight:g} gives part {part} no sample in an epoch of "
                        f"{self.size}. Raise it, or make it 0."
                    )
        facts = [part.facts for part in parts]
        self.facts: dict[str, Any] = {"weights": zlib.crc32(repr([self._counts, facts]).encode())}

    def order(self, seed: int, is_for_shuffling: bool) -> Order:
        orders: list[Order] = []
        for number, (part, count) in enumerate(zip(self._parts, self._counts, strict=True)):
            order = part.order(key_of(seed, number), is_for_shuffling)
            if is_for_shuffling and (count % part.size or not order.packing):
                order = _in_a_fixed_shuffle(order, key_of(seed, number))
            orders.append(Cycled(order, count))
        return Joined(orders, self._firsts)

    def by_record(self, name: str, values: np.ndarray) -> np.ndarray:
        if len(values) not in (self._firsts[-1], self.size):
            raise PipelineError(f"`{name}` has {len(values)} numbers, for {self.size} samples.")
        sizes = np.cumsum([part.size for part in self._parts])
        ends = self._firsts[1:] if len(values) == self._firsts[-1] else sizes
        pieces = zip(self._parts, np.split(values, ends[:-1]), strict=True)
        return np.concatenate([part.by_record(name, piece) for part, piece in pieces])
