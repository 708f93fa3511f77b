"""What an epilogue makes of one value. Each device's loop calls this, with vectors of any width.

No product is fused with a sum, so every processor rounds alike.
"""

from typing import NamedTuple

import numpy as np

from feedline._compiler.kernel import record
from feedline._compiler.language import (
    Block,
    Record,
    Span,
    Vector,
    clamp,
    convert,
    inline,
    reinterpret,
    round_away,
    round_to_even,
    span_at,
    span_of,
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
"""A `Formula` for one channel.

If it `mixes`, each of the first three channels first becomes a weighted sum of the three.
"""

EPILOGUE = record(
    operations=np.int64,  # the address of an OPERATION for each step and channel
    steps=np.int64,
    most_channels=np.int64,  # of any sample
    extra_channels=np.int64,  # added to the source's, as zeros
)

Weights = tuple[float, float, float]

_OPERATION_SIZE = OPERATION.itemsize


class Formula(NamedTuple):
    """An OPERATION's numbers, where a loop can keep them in registers."""

    mean: Vector | float
    scale: Vector | float
    shift: float
    divisor: float
    rounding: int
    low: float
    high: float


@inline
def operations_of(epilogue: Record, step: int) -> Span:
    """Return a step's OPERATION for each channel."""
    size = epilogue.most_channels * _OPERATION_SIZE
    return reinterpret(span_at(epilogue.operations + step * size, size), OPERATION)


@inline
def evaluate(formula: Formula | Record, value: Vector) -> Vector:
    value = (value - formula.mean) * formula.scale + formula.shift
    if formula.divisor != 1:
        value = value / formula.divisor
    if formula.rounding == HALVES_TO_EVEN:
        return round_to_even(clamp(value, formula.low, formula.high))
    if formula.rounding == HALVES_AWAY:
        return round_away(clamp(value, formula.low, formula.high))
    if formula.rounding == TO_FLOAT16:
        return convert(convert(value, np.float16), np.float32)
    return value


@inline
def weights_of(operation: Record) -> Weights:
    mix = span_of(operation.mix)
    return mix[0], mix[1], mix[2]


@inline
def mixed(weights: Weights, pixel: Block) -> Vector:
    return pixel[0] * weights[0] + pixel[1] * weights[1] + pixel[2] * weights[2]
