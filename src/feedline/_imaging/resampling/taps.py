"""Works out which source samples, with which weights, make each output sample along one axis."""

from typing import NamedTuple

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import (
    Record,
    Span,
    clear,
    copy,
    inline,
    reinterpret,
    span_at,
    subroutine,
)

PROFILE_STEPS = 3072
"""A filter's profile is a float32 table of its weight at this many steps from centre to edge."""

AXIS = record(
    first=np.int64,  # the outputs wanted, in the whole output's coordinates
    count=np.int64,
    origin=np.float64,  # where the output's edge lies in the source
    scale=np.float64,  # source samples per output sample
    radius=np.float64,  # in source samples
    profile=np.int64,  # its address, or 0 to take the nearest sample
    support=np.int64,  # taps per output
    drops_outside=np.int64,  # whether weights outside the source are left out, as PyTorch does
    source_size=np.int64,
    source_first=np.int64,  # the first source sample that is in memory
    source_stride=np.int64,  # in elements
    target_stride=np.int64,
)


FILTER = record(
    radius=np.float64,  # when it is not stretched
    profile=np.int64,
    lean=np.float64,  # moves the outputs a little, to settle ties
)

FILTERS = record(table=np.int64, size=np.int64, axes=np.int64, antialias=np.int64)

UNKNOWN_FILTER = 1

PLACES = record(ndim=np.int64, rows=np.int64, columns=np.int64, sampling=np.int64)

_PAIR_SIZE = 2 * AXIS.itemsize


class Taps(NamedTuple):
    firsts: Span  # for each output, its first source sample among those in memory
    weights: Span  # and its `support` weights
    support: int


@inline
def _centre(axis: Record, output: int) -> float:
    """Return the centre of an output sample, where source sample `i` has its centre at `i`."""
    return axis.origin + (output + 0.5) * axis.scale - 0.5


@inline
def _floor(value: float) -> int:
    whole = np.int64(value)
    return int(whole - (whole > value))


@inline
def _first_tap(axis: Record, output: int) -> int:
    """Return where an output's filter starts, which may be outside the source."""
    return _floor(_centre(axis, output) - axis.radius) + 1


@inline
def _inside(axis: Record, tap: int, support: int) -> int:
    return min(max(tap, 0), axis.source_size - support)


@subroutine
def compute_taps(axis: Record, backwards: bool, taps: Taps) -> None:
    """Fill in `taps`. Weights outside the source go to the sample at its edge, or are dropped."""
    profile = reinterpret(span_at(axis.profile, 4 * (PROFILE_STEPS + 2)), np.float32)
    support, last = taps.support, axis.source_size - 1
    reach, steps_per_sample = -_floor(-2 * axis.radius), PROFILE_STEPS / axis.radius
    clear(taps.weights, axis.count * support)
    for place in range(axis.count):
        output = axis.first + (axis.count - 1 - place if backwards else place)
        centre = _centre(axis, output)
        start = _first_tap(axis, output)
        first = _inside(axis, start, support)
        taps.firsts[place] = first - axis.source_first
        weights = taps.weights[place * support :]
        if not axis.profile:
            weights[0] = 1
            continue
        total = 0.0
        for tap in range(start, start + reach):
            distance = abs(tap - centre) * steps_per_sample
            if distance <= PROFILE_STEPS and (0 <= tap <= last or not axis.drops_outside):
                step = np.int64(distance)
                weight = profile[step] + (distance - step) * (profile[step + 1] - profile[step])
                weights[min(max(tap, 0), last) - first] += weight
                total += weight
        gain = 1 / total
        for tap in range(support):
            weights[tap] *= gain


@kernel(FILTERS)
def choose_filters(plan: Record, source: Span, target: Span, _work: Span) -> int:
    """Fill in an AXIS for each sample and axis, as far as it does not depend on the box.

    The source has four tables with a column for each axis: the output's two edges, its sizes and
    the source's. Then come each sample's filter for shrinking, and for growing.
    """
    filters = reinterpret(span_at(plan.table, plan.size), FILTER)
    tables, axes = reinterpret(source, np.float64), reinterpret(target, AXIS)
    count = len(axes)
    samples = count // plan.axes
    for sample in range(samples):
        for at in range(sample * plan.axes, (sample + 1) * plan.axes):
            axis = axes[at]
            axis.scale = (tables[count + at] - tables[at]) / tables[2 * count + at]
            axis.source_size, stretch = int(tables[3 * count + at]), abs(axis.scale)
            kind = tables[4 * count + sample + (0 if stretch > 1 else samples)]
            if not 0 <= kind < len(filters):
                return UNKNOWN_FILTER
            chosen = filters[int(kind)]
            widens = plan.antialias and chosen.profile and stretch > 1
            axis.radius = chosen.radius * stretch if widens else chosen.radius
            axis.origin, axis.profile = tables[at] - chosen.lean, chosen.profile
            axis.support = min(-_floor(-2 * axis.radius), axis.source_size)
    return DONE


@kernel(PLACES)
def find_sources(places: Record, source: Span, target: Span, _work: Span) -> int:
    """Turn the boxes' starts and shapes into those of the source samples that their taps use.

    Each task's two AXIS rows learn which outputs are wanted, and where those samples start.
    """
    boxes, needed = reinterpret(source, np.int64), reinterpret(target, np.int64)
    half = len(boxes) // 2
    count = half // places.ndim
    axes = reinterpret(span_at(places.sampling, count * _PAIR_SIZE), AXIS)
    copy(needed, boxes, len(boxes))
    for number in range(2 * count):
        axis = axes[number]
        at = number // 2 * places.ndim + (places.columns if number % 2 else places.rows)
        axis.first, axis.count = boxes[at], boxes[half + at]
        one = _inside(axis, _first_tap(axis, axis.first), axis.support)
        other = _inside(axis, _first_tap(axis, axis.first + axis.count - 1), axis.support)
        needed[at] = axis.source_first = min(one, other)
        needed[half + at] = abs(one - other) + axis.support if axis.count > 0 else 0
    return DONE
