"""The resampling filter: a sinc under a Hann window.

As it stands it cuts off at half of the source's rate. Stretched by the ratio of the rates, it cuts
off at half of the target's, and so removes what a lower rate would turn into aliases.
"""

import functools

import numpy as np

from feedline._compiler.language import (
    LANES,
    Span,
    Vector,
    absolute,
    clamp,
    convert,
    gather,
    inline,
    load,
    multiply_add,
    span_of,
    store,
    subroutine,
)

PHASE_BITS = 5
PHASES = 1 << PHASE_BITS  # places between two frames that have weights; others are interpolated

_POINTS_IN_A_LOBE = 512
_COUNTING = np.arange(LANES, dtype=np.float32)


@functools.cache
def curve(lobes: int) -> np.ndarray:
    """Return the filter from its middle outwards, ending in two zeros."""
    distances = np.arange(lobes * _POINTS_IN_A_LOBE + 2) / _POINTS_IN_A_LOBE
    window = np.cos(np.pi / 2 * distances / (lobes + 0.5 / PHASES)) ** 2
    return (np.sinc(distances) * window * (distances < lobes)).astype(np.float32)


@inline
def weights_from(points: Span, distance: float, stretch: float) -> Vector:
    """Return the weights of consecutive frames, the first of them `distance` past the middle."""
    pace = _POINTS_IN_A_LOBE / stretch
    places = load(span_of(_COUNTING), 0, LANES) * np.float32(pace) + np.float32(distance * pace)
    places = clamp(absolute(places), 0, len(points) - 2)
    indices = convert(places, np.int32)
    near, far = gather(points, indices), gather(points, indices + 1)
    between = places - convert(indices, np.float32)
    return multiply_add(far - near, between, near) * np.float32(1 / stretch)


@subroutine
def fill_table(
    points: Span, stretch: float, reach: int, taps: int, unit: float, table: Span
) -> None:
    """Write each phase's weights. Each vector is followed by its change over `unit` of a phase."""
    for tap in range(0, taps, LANES):
        weights = weights_from(points, tap + 1.0 - reach, stretch)
        for phase in range(PHASES):
            following = weights_from(points, tap + 1 - reach - (phase + 1) / PHASES, stretch)
            store(table, 2 * (phase * taps + tap), weights)
            store(table, 2 * (phase * taps + tap) + LANES, (following - weights) * np.float32(unit))
            weights = following
