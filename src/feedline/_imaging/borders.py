"""The rules for what shows outside a sample, for filters, warps, crops and frames of sound."""

from typing import Any

import numpy as np

from feedline._compiler.language import Vector, absolute, inline, minimum, round_down

CONSTANT, CLAMP, REFLECT_1001, REFLECT_101, WRAP = range(5)
"""The last three repeat the sample. The digits are the indices that show around its start."""


@inline
def repeats(rule: int) -> bool:
    return rule > CLAMP


@inline
def period_of(size: Any, rule: int) -> Any:
    """Return how far apart the repetitions are. Outside kernels, it takes an array of sizes."""
    return np.maximum(size if rule == WRAP else 2 * (size - (rule == REFLECT_101)), 1)


@inline
def inside(index: int, size: int, rule: int) -> int:
    """Return the index that stands in for one outside the sample, or -1 for the constant."""
    if 0 <= index < size:
        return index
    if rule == CONSTANT:
        return -1
    if rule == CLAMP:
        return min(max(index, 0), size - 1)
    period = period_of(size, rule)
    index = index if index >= 0 else index + period
    if not 0 <= index < period:  # seldom, and dividing is slow
        index %= period
    return index if index < size else period - (rule == REFLECT_1001) - index


@inline
def folded(place: Vector, size: int, rule: int) -> Vector:
    """As `inside`, for a rule that `repeats` and a vector of places that may lie between pixels."""
    period = period_of(size, rule)
    place -= round_down((place + 0.5) / period) * period
    if rule == WRAP:
        return place
    if rule == REFLECT_1001:
        return minimum(place, (period - 1) - place)
    return minimum(absolute(place), period - place)
