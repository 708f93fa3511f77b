"""Batches of like samples: of about one length, or with one key."""

import functools
from typing import Any

import numpy as np

from feedline._core.data.rows import numbers_in_runs, places_of
from feedline._core.errors import PipelineError
from feedline._datasets.order.orders import Listing, Order
from feedline._datasets.order.permutation import key_of, permutation

_STEPS_SORTED = 64  # together. More would save little padding, and give the same batches again.
_FEWEST_POOLS = 2
_STEPS = 16  # what the keys of permutations are for, apart from those of `shuffling`


def ranked(keys: Any) -> tuple[np.ndarray, bool]:
    """Return each key's place among the distinct ones, and whether they are single numbers."""
    try:
        array = np.asarray(keys)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.ndim not in (1, 2) or array.dtype.kind not in "biufSU" or not array.size:
        raise PipelineError(
            "`bucket_by` takes a number, a string or a row of numbers for each sample; "
            f"got {keys!r:.100}."
        )
    if array.dtype.kind == "f" and np.isnan(array).any():
        raise PipelineError(f"`bucket_by` has NaN for sample {np.argwhere(np.isnan(array))[0, 0]}.")
    places = np.unique(array, return_inverse=True, axis=0 if array.ndim == 2 else None)[1]
    return places.ravel(), array.ndim == 1 and array.dtype.kind in "iuf"


def _lay_out(
    inner: Order,
    keys: np.ndarray,
    are_kinds: bool,
    step_size: int,
    seed: int | None,
    drops: bool,
    epoch: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of an epoch, and where its steps start."""
    size = inner.size(epoch)
    if drops and not are_kinds:
        size -= size % step_size  # before sorting, or it would be the longest samples that went
    keys = keys[inner.at(epoch, np.arange(size))]
    if are_kinds:
        groups = keys
    elif seed is None:
        groups = np.zeros(size, np.int64)
    else:
        steps = min(max(size // step_size // _FEWEST_POOLS, 1), _STEPS_SORTED)
        groups = np.arange(size) // (steps * step_size)
    positions, counts = np.lexsort((keys, groups)), np.bincount(groups)
    starts = np.flatnonzero(places_of(counts) % step_size == 0)
    sizes = np.diff(starts, append=size)
    taken = np.flatnonzero(sizes >= (step_size if drops else 1))
    if seed is not None:
        taken = taken[permutation(len(taken), key_of(seed, epoch, _STEPS))]
    sizes = sizes[taken]
    return positions[numbers_in_runs(starts[taken], sizes)], np.append(0, sizes.cumsum())


class Bucketed(Listing):
    """Sorts an order by its records' keys, a pool at a time, and shuffles the steps, given a seed.

    Keys that are kinds and not lengths never share a step, so each kind may end in a short one.
    Numbers count as kinds if there are so few that the average one fills a step.
    """

    def __init__(
        self,
        inner: Order,
        keys: np.ndarray,
        are_numbers: bool,
        step_size: int,
        seed: int | None,
        drops: bool,
    ) -> None:
        super().__init__(inner)
        distinct = np.count_nonzero(np.bincount(keys[keys >= 0]))
        are_kinds = not are_numbers or bool(distinct * step_size <= inner.size(0))
        self._epochs = functools.lru_cache(2)(
            functools.partial(_lay_out, inner, keys, are_kinds, step_size, seed, drops)
        )

    def listed(self, epoch: int) -> np.ndarray:
        return self._epochs(epoch)[0]

    def step_starts(self, epoch: int) -> np.ndarray:
        return self._epochs(epoch)[1]
