"""The CPU's loops, which take a kernel's results through an epilogue before they are stored."""

from typing import NamedTuple

import numpy as np

from feedline._compiler.kernel import DONE, kernel
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    inline,
    load,
    load_block,
    reinterpret,
    splat,
    store,
    subroutine,
)
from feedline._imaging.epilogue.formula import (
    EPILOGUE,
    Formula,
    evaluate,
    mixed,
    operations_of,
    weights_of,
)


class Tile(NamedTuple):
    """Vectors of float32 values, each of one channel, at `place * across + channel * apart`."""

    values: Span
    across: int
    apart: int


@subroutine
def _apply_operation(operation: Record, values: Span, start: int, end: int, step: int) -> None:
    """Apply an operation in place to the float32 vectors at `range(start, end, step)`."""
    formula = Formula(
        operation.mean,
        operation.scale,
        operation.shift,
        operation.divisor,
        operation.rounding,
        operation.low,
        operation.high,
    )
    while start < end:
        store(values, start, evaluate(formula, load(values, start, LANES)))
        start += step


@subroutine
def _mix_channels(operations: Span, tile: Tile, count: int) -> None:
    values, apart = tile.values, tile.apart
    red, green = weights_of(operations[0]), weights_of(operations[1])
    blue = weights_of(operations[2])
    for place in range(count):
        at = place * tile.across
        pixel = load_block(values, at, apart, 3, LANES)
        store(values, at, mixed(red, pixel))
        store(values, at + apart, mixed(green, pixel))
        store(values, at + 2 * apart, mixed(blue, pixel))


@inline
def run_epilogue(epilogue: Record, tile: Tile, count: int, channels: int) -> None:
    """Apply every step in place to `count` vectors of each of the source's `channels`."""
    for channel in range(channels, channels + epilogue.extra_channels):
        for place in range(count):
            at = channel * tile.apart + place * tile.across
            store(tile.values, at, splat(0, np.float32, LANES))
    for step in range(epilogue.steps):
        operations = operations_of(epilogue, step)
        if operations[0].mixes:
            _mix_channels(operations, tile, count)
        for channel in range(channels + epilogue.extra_channels):
            start, end = channel * tile.apart, channel * tile.apart + count * tile.across
            _apply_operation(operations[channel], tile.values, start, end, tile.across)


@kernel(EPILOGUE)
def apply_to_pixels(epilogue: Record, source: Span, target: Span, _work: Span) -> int:
    """Take each float32 pixel through a step of its own."""
    pixels, results = reinterpret(source, np.float32), reinterpret(target, np.float32)
    channels = epilogue.most_channels
    for number in range(epilogue.steps):
        operations, pixel = operations_of(epilogue, number), pixels[number * channels :]
        for channel in range(channels):
            operation, value = operations[channel], load(pixel, channel, 1)
            if operation.mixes and channel < 3:
                value = mixed(weights_of(operation), load_block(pixel, 0, 1, 3, 1))
            store(results, number * channels + channel, evaluate(operation, value))
    return DONE
