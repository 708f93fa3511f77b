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
    address_of,
    convert,
    copy,
    inline,
    load,
    load_block,
    multiply_add,
    prefetch,
    reinterpret,
    span_at,
    store,
    store_block,
    store_past_cache,
    trailing_zeros,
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

_LINE = 64  # bytes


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


@inline
def _store_row(values: Span, stored: Span, length: int, work: Span) -> None:
    if length >= LANES:
        for x in range(0, length - LANES, LANES):
            store(stored, x, convert(load(values, x, LANES), stored))
        store(stored, length - LANES, convert(load(values, length - LANES, LANES), stored))
    elif length:
        spare = reinterpret(work, stored)
        store(spare, 0, convert(load(values, 0, LANES), stored))
        copy(stored, spare, length)


@kernel(STRIP)
def store_rows(strip: Record, source: Span, target: Span, work: Span) -> int:
    """Convert float32 rows, already rounded and in range, and write exactly their elements."""
    for row in range(strip.rows):
        stored = target[strip.start + row * strip.stride :]
        _store_row(source[row * strip.pitch :], stored, strip.length, work)
    return DONE


@kernel(STRIP)
def stream_rows(strip: Record, source: Span, target: Span, work: Span) -> int:
    """As `store_rows`, for a target that is in no cache, and will not be read while it could be.

    Whole lines go straight to memory. That halves the traffic, and evicts nothing.
    """
    length, shift = strip.length, trailing_zeros(len(reinterpret(target[:1], np.uint8)))
    for row in range(strip.rows):
        values, stored = source[row * strip.pitch :], target[strip.start + row * strip.stride :]
        first = min((-address_of(stored) & _LINE - 1) >> shift, length)
        end = first + (((length - first) << shift & -_LINE) >> shift)
        for x in range(first, end, LANES):
            store_past_cache(stored, x, convert(load(values, x, LANES), target))
        if end - first < length:
            prefetch(stored, LANES * strip.stride)  # the next strip's partial lines
            prefetch(stored, LANES * strip.stride + end)
            _store_row(values, stored, first, work)
            _store_row(values[end:], stored[end:], length - end, work)
    return DONE
