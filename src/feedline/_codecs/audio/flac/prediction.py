"""Adds predictions to residuals.

Each value depends on the one before, so a vector holds one value from each of a *group* of
subframes. The sums have up to 45 bits, which float64 holds exactly.
"""

from typing import Any

import numpy as np

from feedline._compiler.kernel import record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    clear,
    convert,
    copy,
    inline,
    load,
    multiply_add,
    round_down,
    select,
    span_of,
    splat,
    store,
    subroutine,
)
from feedline._compiler.routines.columns import copy_transposed

MAX_ORDER = 32
CHUNK = 128

GROUP = record(
    history=(np.float64, (MAX_ORDER + CHUNK) * LANES),
    weights=(np.float64, MAX_ORDER * LANES),  # a vector for each lag
    columns=(np.int32, CHUNK * LANES),
    orders=(np.int32, LANES),
    wasted=(np.int32, LANES),  # low bits that are zero in every value
    sizes=(np.int32, LANES),  # of the block, and its channel mode, at its first channel's lane
    modes=(np.int32, LANES),
    spare=(np.int32, MAX_ORDER),
)


@inline
def unfolded(value: Any) -> Any:
    """Return the int32 whose sign was moved to the lowest bit."""
    return ((value >> 1) & 0x7FFFFFFF) ^ (0 - (value & 1))


@inline
def reset(group: Record) -> None:
    clear(span_of(group.history), MAX_ORDER * LANES)
    clear(span_of(group.weights), MAX_ORDER * LANES)
    clear(span_of(group.orders), LANES)
    clear(span_of(group.sizes), LANES)


@subroutine
def predict(group: Record, lines: Span, pitch: int) -> None:
    """Finish the subframes, in place. `pitch` leaves room to fill up their last chunks."""
    history, weights, columns = (
        span_of(group.history),
        span_of(group.weights),
        span_of(group.columns),
    )
    orders = convert(load(span_of(group.orders), 0, LANES), np.float64)
    wasted, order, size = load(span_of(group.wasted), 0, LANES), 0, 0
    for lane in range(LANES):
        order, size = max(order, span_of(group.orders)[lane]), max(size, span_of(group.sizes)[lane])
    for first in range(0, size, CHUNK):
        copy_transposed(lines[first:], pitch, LANES, CHUNK, columns, LANES)
        for index in range(CHUNK):
            place, now = index * LANES, (MAX_ORDER + index) * LANES
            residual = convert(unfolded(load(columns, place, LANES)), np.float64)
            total = splat(0, np.float64, LANES)
            for lag in range(order * LANES, 0, -LANES):  # the latest value is needed last
                earlier = load(history, now - lag, LANES)
                total = multiply_add(load(weights, lag - LANES, LANES), earlier, total)
            value = select(orders <= first + index, residual + round_down(total), residual)
            store(history, now, value)
            store(columns, place, convert(value, np.int32) << wasted)
        copy_transposed(columns, LANES, CHUNK, LANES, lines[first:], pitch)
        copy(history, history[CHUNK * LANES :], MAX_ORDER * LANES)
