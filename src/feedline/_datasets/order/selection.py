"""Which of a dataset's samples an epoch holds, before any shuffling: its subset and its weights."""

import zlib
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from feedline._core.errors import PipelineError
from feedline._datasets.order import weights as weighing
from feedline._datasets.order.orders import Order, Picked, Stored


class Pool(Protocol):
    """What an order can be made of: one reader's `Selection`, or a mix of them."""

    size: int  # of an epoch
    is_weighted: bool
    is_mixed: bool  # whether it is shuffled across the ranks even if nobody asks
    facts: dict[str, Any]  # what a saved place must share with it

    def order(self, seed: int, is_for_shuffling: bool) -> Order: ...

    def by_record(self, name: str, values: np.ndarray) -> np.ndarray: ...


def indices_or_mask(name: str, given: Any) -> np.ndarray:
    """Return a user's choice of samples as an array."""
    try:
        array = np.asarray(sorted(given) if isinstance(given, set | frozenset) else given)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.ndim != 1 or (len(array) and array.dtype.kind not in "biu"):
        raise PipelineError(
            f"`{name}` takes the numbers of samples, or a bool for each; got {given!r:.100}."
        )
    if not (array.any() if array.dtype == bool else len(array)):
        raise PipelineError(f"`{name}` has no samples.")
    return array


def indices(name: str, given: Any, count: int) -> np.ndarray:
    """Return the numbers that a user chose among so many samples."""
    array = indices_or_mask(name, given)
    if array.dtype == bool:
        if len(array) != count:
            raise PipelineError(f"`{name}` has {len(array)} bools, for {count} samples.")
        return np.flatnonzero(array)
    if len(bad := np.flatnonzero((array < 0) | (array >= count))):
        raise PipelineError(f"`{name}` has the number {array[bad[0]]}, for {count} samples.")
    return array.astype(np.int64)


class Selection:
    def __init__(
        self, stored: Stored, subset: Any, weights: Any, classes: Callable[[], np.ndarray | None]
    ) -> None:
        self._stored, self._count = stored, stored.size(0)
        self._subset = None if subset is None else indices("subset", subset, self._count)
        self.size = self._count if self._subset is None else len(self._subset)
        self.is_weighted, self.expected = weights is not None, None
        self.is_mixed = self.is_weighted
        self.facts: dict[str, Any] = {}
        if isinstance(weights, str):
            labels = classes()
            weights = weighing.balancing(None if labels is None else self._chosen("labels", labels))
            self.expected = weighing.expected_counts(weights)
        elif weights is not None:
            weights = self._chosen("weights", weighing.checked(weights))
            self.expected = weighing.expected_counts(weights)
        if self.expected is not None:  # the last bits of a sum vary between machines
            self.facts["weights"] = zlib.crc32(self.expected.astype("<f4").data)
        if self._subset is not None:
            self.facts["subset"] = zlib.crc32(self._subset.astype("<i8").data)

    def _require_fitting(self, name: str, values: np.ndarray) -> None:
        if len(values) not in (self._count, self.size):
            subset = "" if self._subset is None else f", of which `subset` has {self.size}"
            raise PipelineError(
                f"`{name}` has {len(values)} numbers, for {self._count} samples{subset}."
            )

    def _chosen(self, name: str, values: np.ndarray) -> np.ndarray:
        """Return a value for each sample of the subset, given those or the whole dataset's."""
        self._require_fitting(name, values)
        is_whole = self._subset is not None and len(values) == self._count
        return values[self._subset] if is_whole else values

    def by_record(self, name: str, values: np.ndarray) -> np.ndarray:
        """Return a value for each record, given those or the subset's. The others get -1."""
        if self._subset is None:
            self._require_fitting(name, values)
            return values
        spread = np.full(self._count, -1)
        spread[self._subset] = self._chosen(name, values)
        return spread

    def unweighted(self) -> Order:
        """Return each sample of the subset, in the user's order."""
        return self._stored if self._subset is None else Picked(self._stored, self._subset)

    def order(self, seed: int, is_for_shuffling: bool) -> Order:
        order, expected = self.unweighted(), self.expected
        if self._subset is not None and is_for_shuffling and order.packing:  # it needs neighbours
            ascending = self._subset.argsort(kind="stable")
            order = Picked(self._stored, self._subset[ascending])
            expected = None if expected is None else expected[ascending]
        return order if expected is None else weighing.Weighted(order, expected, seed)
