"""Turns the `weights` of a reader into the samples of an epoch."""

from typing import Any

import numpy as np

from feedline._core.data.rows import owners_of, places_of
from feedline._core.errors import PipelineError

BALANCED = "balanced"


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


def expected_counts(weights: np.ndarray, count: int) -> np.ndarray:
    """Return how often each sample comes, on average, in an epoch of `count` samples."""
    if len(weights) != count:
        raise PipelineError(f"`weights` has {len(weights)} numbers, for {count} samples.")
    expected = weights.astype(np.float64)
    expected /= expected.max()  # so that the sum cannot overflow
    expected *= count / expected.sum()
    return expected


def draw(expected: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return an epoch in which each sample comes its expected number of times, rounded.

    The numbers ascend, for the sake of record files: all first copies, then all second ones.
    """
    counts = expected.astype(np.int64)
    if missing := len(expected) - int(counts.sum()):
        # The fractions lie end to end in a random order, and evenly spaced points pick from them.
        order = random.permutation(np.flatnonzero(expected > counts))
        ends = (expected - counts)[order].cumsum()
        points = (np.arange(missing) + random.random()) * (ends[-1] / missing)
        picked = order[ends[:-1].searchsorted(points, "right")]
        counts += np.bincount(picked, minlength=len(counts))
    copies = places_of(counts)
    narrow = copies.astype(np.min_scalar_type(counts.max()))  # which NumPy sorts by radix
    return owners_of(counts)[narrow.argsort(kind="stable")]
