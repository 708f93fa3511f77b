"""Turns the `weights` of a reader into the samples of an epoch."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from feedline._core.data.rows import owners_of, places_of
from feedline._core.errors import PipelineError
from feedline._datasets.order.orders import Listing, Order
from feedline._datasets.order.permutation import key_of, permutation

BALANCED = "balanced"
_ROUNDING = 8  # what the keys are for, apart from those of `shuffling`


def checked(weights: Any) -> np.ndarray:
    """Return a user's weights as an array."""
    try:
        array = np.asarray(weights)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.ndim != 1 or array.dtype.kind not in "biuf":
        raise PipelineError(
            f'`weights` takes a number for each sample, or "{BALANCED}"; got {weights!r:.100}.'
        )
    if len(bad := np.flatnonzero(~np.isfinite(array) | (array < 0))):
        raise PipelineError(
            f"`weights` must be finite and not negative; number {bad[0]} is {array[bad[0]]}."
        )
    if not array.any():
        raise PipelineError("`weights` needs at least one that is above zero.")
    return array


def balancing(classes: np.ndarray | None) -> np.ndarray:
    """Return the weights that give every class the same total."""
    if classes is None:
        raise PipelineError(
            f'`weights="{BALANCED}"` needs one integer label for each sample, known before any is '
            "read, and this reader has none. Give an array, such as "
            "`1 / np.bincount(labels)[labels]`."
        )
    values, counts = np.unique(classes, return_counts=True)
    return 1 / counts[values.searchsorted(classes)]


def expected_counts(weights: np.ndarray) -> np.ndarray:
    """Return how often each sample comes, on average, in an epoch of as many samples."""
    if not weights.any():
        raise PipelineError("`weights` needs at least one within `subset` that is above zero.")
    expected = weights.astype(np.float64)
    expected /= expected.max()  # so that the sum cannot overflow
    expected *= len(weights) / expected.sum()
    return expected


def copies_in_turn(counts: np.ndarray) -> np.ndarray:
    """Return each number so often. For record files they ascend: first copies, then second."""
    copies = places_of(counts)
    narrow = copies.astype(np.min_scalar_type(counts.max()))  # which NumPy sorts by radix
    return owners_of(counts)[narrow.argsort(kind="stable")]


def rounded(
    expected: np.ndarray, shuffle: Callable[[np.ndarray], Any], draw: Callable[[], float]
) -> np.ndarray:
    """Round each count up or down, so that the total and every average stay as they are."""
    counts = expected.astype(np.int64)
    if missing := len(expected) - int(counts.sum()):
        # The fractions lie end to end in a random order, and evenly spaced points pick from them.
        order = shuffle(np.flatnonzero(expected > counts))
        ends = (expected - counts)[order].cumsum()
        points = (np.arange(missing) + draw()) * (ends[-1] / missing)
        picked = order[ends[:-1].searchsorted(points, "right")]
        counts += np.bincount(picked, minlength=len(counts))
    return counts


def _drawn(expected: np.ndarray, seed: int, epoch: int) -> np.ndarray:
    key = key_of(seed, epoch, _ROUNDING)
    counts = rounded(expected, lambda some: some[permutation(len(some), key)], lambda: key / 2**64)
    return copies_in_turn(counts)


class Weighted(Listing):
    """Each position comes its expected number of times in an epoch, rounded. It is not shuffled."""

    def __init__(self, inner: Order, expected: np.ndarray, seed: int) -> None:
        super().__init__(inner)
        self._epochs = functools.lru_cache(2)(functools.partial(_drawn, expected, seed))

    def size(self, epoch: int) -> int:
        return self.inner.size(epoch)

    def listed(self, epoch: int) -> np.ndarray:
        return self._epochs(epoch)
