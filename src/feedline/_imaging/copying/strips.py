"""Moves strips of rows between a sample's own element type and float32.

These are the only parts of resampling, filtering and per-pixel work that depend on a type, so only
they are compiled for each.
"""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    convert,
    copy,
    load,
    load_block,
    multiply_add,
    prefetch,
    reinterpret,
    span_at,
    store,
    store_block,
)

STRIP = record(
    rows=np.int64,
    length=np.int64,  # elements in each row
    start=np.int64,  # in the sample, in elements
    stride=np.int64,
    pitch=np.int64,  # between the float32 rows
    # For `blend_rows`: the addresses of the rows' taps.
    firsts=np.int64,
    weights=np.int64,
    support=np.int64,
)

BLEND_STEP = 4 * LANES
"""`blend_rows` reads and writes whole steps of this many elements."""


@kernel(STRIP)
def blend_rows(strip: Record, source: Span, target: Span, _work: Span) -> int:
    """Write float32 rows, each a weighted sum of consecutive source rows."""
    support, stride, length = strip.support, strip.stride, strip.length
    firsts = reinterpret(span_at(strip.firsts, 8 * strip.rows), np.int64)
    all_weights = reinterpret(span_at(strip.weights, 4 * strip.rows * support), np.float32)
    for row in range(strip.rows):
        top, weights = strip.start + firsts[row] * stride, all_weights[row * support :]
        blended = target[row * strip.pitch :]
        for x in range(0, length, BLEND_STEP):
            total = convert(load_block(source, top + x, LANES, 4, LANES), np.float32) * weights[0]
            for tap in range(1, support):
                values = load_block(source, top + tap * stride + x, LANES, 4, LANES)
                total = multiply_add(convert(values, np.float32), weights[tap], total)
            store_block(blended, x, LANES, total)
    return DONE


@kernel(STRIP)
def store_rows(strip: Record, source: Span, target: Span, work: Span) -> int:
    """Convert float32 rows, already rounded and in range, and write exactly their elements."""
    length, stride = strip.length, strip.stride
    for row in range(strip.rows):
        values, stored = source[row * strip.pitch :], target[strip.start + row * stride :]
        if length < LANES:
            spare = reinterpret(work, target)
            store(spare, 0, convert(load(values, 0, LANES), target))
            copy(stored, spare, length)
            continue
        for x in range(0, length - LANES, LANES):
            store(stored, x, convert(load(values, x, LANES), target))
            prefetch(stored, x + LANES * stride)  # for the next strip: batches are never in cache
        store(stored, length - LANES, convert(load(values, length - LANES, LANES), target))
    return DONE
