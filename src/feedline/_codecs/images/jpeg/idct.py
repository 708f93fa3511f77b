"""The inverse DCT, with exactly the results of the integer one that libjpeg calls "islow".

That is the factorization of Loeffler, Ligtenberg and Moschytz (ICASSP 1989) with 13-bit constants.
It rounds only at the end of each pass, so a pass equals a product with an integer matrix. Done
that way, it is made of sums of two 16-bit products, which processors have an instruction for.
A vector holds one row of several blocks, so a pass transforms all their columns at once.
"""

import numpy as np

from feedline._compiler.language import (
    LANES,
    Block,
    Span,
    Vector,
    clamp,
    convert,
    inline,
    lanes_above,
    load_block,
    narrow_pairs,
    pair_up,
    span_of,
    splat,
    stack,
    store_block,
    subroutine,
    sum_of_products,
    transpose,
)

WIDTH = 2 * LANES
"""How many columns are transformed at once."""

ZIGZAG = np.array(
    sorted(range(64), key=lambda n: (n // 8 + n % 8, n // 8 if (n // 8 + n % 8) % 2 else n % 8)),
    np.uint8,
)
"""For each coefficient in coded order, its place in a block stored by rows."""

_FRACTION_BITS = 13
_EXTRA_BITS = 2  # kept between the two passes
FIRST_SHIFT, SECOND_SHIFT = _FRACTION_BITS - _EXTRA_BITS, _FRACTION_BITS + _EXTRA_BITS + 3
LEVEL = 128  # samples are coded as differences from this

# No real image exceeds this between the passes. Past it, libjpeg-turbo's own sums overflow.
LARGEST_INTERMEDIATE = 1 << 14


def _factorized_matrix() -> np.ndarray:
    """Return the weight of each coefficient in the first four outputs. The others mirror them."""

    def times(value: np.ndarray, factor: float) -> np.ndarray:
        return value * round(factor * (1 << _FRACTION_BITS))

    x = np.eye(8, dtype=np.int64)
    rotation = times(x[2] + x[6], 0.541196100)
    inner, outer = rotation - times(x[6], 1.847759065), rotation + times(x[2], 0.765366865)
    total, difference = times(x[0] + x[4], 1), times(x[0] - x[4], 1)
    even = [total + outer, difference + inner, difference - inner, total - outer]

    shared = times(x[7] + x[3] + x[5] + x[1], 1.175875602)
    from_7_3, from_7_1 = shared - times(x[7] + x[3], 1.961570560), times(x[7] + x[1], 0.899976223)
    from_5_1, from_5_3 = shared - times(x[5] + x[1], 0.390180644), times(x[5] + x[3], 2.562915447)
    odd = [
        times(x[1], 1.501321110) + from_5_1 - from_7_1,
        times(x[3], 3.072711026) + from_7_3 - from_5_3,
        times(x[5], 2.053119869) + from_5_1 - from_5_3,
        times(x[7], 0.298631336) + from_7_3 - from_7_1,
    ]
    return np.add(even, odd).astype(np.int16).ravel()


MATRIX = _factorized_matrix()


@inline
def _weigh(pairs: Block, output: int, first: int, second: int) -> Block:
    """Return the part of an output that comes from two paired coefficients."""
    weights = span_of(MATRIX)[8 * output :]
    return sum_of_products(pairs, weights[first], weights[second])


@inline
def _odd_part(ones_threes: Block, fives_sevens: Block, output: int) -> Block:
    return _weigh(ones_threes, output, 1, 3) + _weigh(fives_sevens, output, 5, 7)


@inline
def _butterfly(even: Block, odd: Block, shift: int) -> tuple[Vector, Vector]:
    return narrow_pairs((even + odd) >> shift), narrow_pairs((even - odd) >> shift)


@inline
def _transform_columns(rows: Block, shift: int, level: int) -> Block:
    """Return the 1-D inverse DCT of each column, rounded, shifted down, and raised by `level`."""
    bias = (1 << shift - 1) + (level << shift)
    zeros_fours, twos_sixes = pair_up(rows[0], rows[4]), pair_up(rows[2], rows[6])
    ones_threes, fives_sevens = pair_up(rows[1], rows[3]), pair_up(rows[5], rows[7])
    total, difference = _weigh(zeros_fours, 0, 0, 4) + bias, _weigh(zeros_fours, 1, 0, 4) + bias
    outer, inner = _weigh(twos_sixes, 0, 2, 6), _weigh(twos_sixes, 1, 2, 6)
    row0, row7 = _butterfly(total + outer, _odd_part(ones_threes, fives_sevens, 0), shift)
    row1, row6 = _butterfly(difference + inner, _odd_part(ones_threes, fives_sevens, 1), shift)
    row2, row5 = _butterfly(difference - inner, _odd_part(ones_threes, fives_sevens, 2), shift)
    row3, row4 = _butterfly(total - outer, _odd_part(ones_threes, fives_sevens, 3), shift)
    return stack(row0, row1, row2, row3, row4, row5, row6, row7)


@inline
def to_samples(coefficients: Block, quantizers: Block, overflows: Vector) -> tuple[Block, Vector]:
    """Transform the blocks that lie side by side in 8 rows of int16.

    Also return `overflows`, made negative in the lanes that went past LARGEST_INTERMEDIATE.
    """
    block = _transform_columns(coefficients * quantizers, FIRST_SHIFT, 0)
    raised = block + LARGEST_INTERMEDIATE  # negative if it was too far either way
    overflows |= raised[0] | raised[1] | raised[2] | raised[3]
    overflows |= raised[4] | raised[5] | raised[6] | raised[7]
    block = transpose(_transform_columns(transpose(block), SECOND_SHIFT, LEVEL))
    return convert(clamp(block, 0, 255), np.uint8), overflows


@inline
def has_overflowed(overflows: Vector) -> bool:
    return lanes_above(overflows & 0, overflows) != 0


@subroutine
def transform_blocks(
    coefficients: Span, pitch: int, width: int, quantizer: Span, samples: Span, sample_pitch: int
) -> bool:
    """Turn 8 rows of coefficients into samples, and clear them; return whether they were sane.

    `quantizer` has 8 rows of WIDTH factors, and the rows are padded to a multiple of WIDTH.
    """
    overflows = splat(0, np.int16, WIDTH)
    for x in range(0, width, WIDTH):
        block = load_block(coefficients, x, pitch, 8, WIDTH)
        store_block(coefficients, x, pitch, block & 0)
        block, overflows = to_samples(block, load_block(quantizer, 0, WIDTH, 8, WIDTH), overflows)
        store_block(samples, x, sample_pitch, block)
    return not has_overflowed(overflows)
