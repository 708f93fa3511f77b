"""The per-pixel operations that run on a kernel's results before they are stored."""

from typing import NamedTuple

import numpy as np

from feedline._compiler.kernel import record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    clamp,
    convert,
    inline,
    load,
    reinterpret,
    round_away,
    round_to_even,
    span_at,
    span_of,
    splat,
    store,
    subroutine,
)

UNROUNDED, HALVES_TO_EVEN, HALVES_AWAY, TO_FLOAT16 = range(4)

OPERATION = record(
    mean=np.float32,
    scale=np.float32,
    shift=np.float32,
    divisor=np.float32,
    rounding=np.int32,
    low=np.float32,
    high=np.float32,
    mixes=np.int32,
    mix=(np.float32, 3),
)
"""For one channel: `((value - mean) * scale + shift) / divisor`, then any rounding and limits.

If it `mixes`, each of the first three channels first becomes a weighted sum of the three.
"""

EPILOGUE = record(
    operations=np.int64,  # the address of an OPERATION for each step and channel
    steps=np.int64,
    most_channels=np.int64,  # of any sample
    extra_channels=np.int64,  # added to the source's, as zeros
)

_OPERATION_SIZE = OPERATION.itemsize


class Tile(NamedTuple):
    """Vectors of float32 values, each of one channel, at `place * across + channel * apart`."""

    values: Span
    across: int
    apart: int


@subroutine
def apply_operation(operation: Record, values: Span, start: int, end: int, step: int) -> None:
    """Apply an operation in place to the float32 vectors at `range(start, end, step)`."""
    mean, scale, shift = operation.mean, operation.scale, operation.shift
    divisor = operation.divisor
    rounding, low, high = operation.rounding, operation.low, operation.high
    while start < end:
        vector = (load(values, start, LANES) - mean) * scale + shift
        if divisor != 1:
            vector = vector / divisor
        if rounding == HALVES_TO_EVEN:
            vector = round_to_even(clamp(vector, low, high))
        elif rounding == HALVES_AWAY:
            vector = round_away(clamp(vector, low, high))
        elif rounding == TO_FLOAT16:
            vector = convert(convert(vector, np.float16), np.float32)
        store(values, start, vector)
        start += step


@inline
def _weights(operation: Record) -> tuple[float, float, float]:
    mix = span_of(operation.mix)
    return mix[0], mix[1], mix[2]


@subroutine
def _mix_channels(operations: Span, tile: Tile, count: int) -> None:
    values, apart = tile.values, tile.apart
    red, green, blue = _weights(operations[0]), _weights(operations[1]), _weights(operations[2])
    for place in range(count):
        at = place * tile.across
        first, second = load(values, at, LANES), load(values, at + apart, LANES)
        third = load(values, at + 2 * apart, LANES)
        # Not fused, so that NumPy gets the same results for the pixels of a border.
        store(values, at, first * red[0] + second * red[1] + third * red[2])
        store(values, at + apart, first * green[0] + second * green[1] + third * green[2])
        store(values, at + 2 * apart, first * blue[0] + second * blue[1] + third * blue[2])


@inline
def run_epilogue(epilogue: Record, tile: Tile, count: int, channels: int) -> None:
    """Apply every step in place to `count` vectors of each of the source's `channels`."""
    size = epilogue.steps * epilogue.most_channels * _OPERATION_SIZE
    table = reinterpret(span_at(epilogue.operations, size), OPERATION)
    for channel in range(channels, channels + epilogue.extra_channels):
        for place in range(count):
            at = channel * tile.apart + place * tile.across
            store(tile.values, at, splat(0, np.float32, LANES))
    for step in range(epilogue.steps):
        operations = table[step * epilogue.most_channels :]
        if operations[0].mixes:
            _mix_channels(operations, tile, count)
        for channel in range(channels + epilogue.extra_channels):
            start, end = channel * tile.apart, channel * tile.apart + count * tile.across
            apply_operation(operations[channel], tile.values, start, end, tile.across)
