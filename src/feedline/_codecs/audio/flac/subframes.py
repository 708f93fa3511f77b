"""Reads a subframe: its predictor, and its first values and residuals, with their signs folded.

Positions count bits. Functions return the position after what they read, or `BAD`.
"""

import numpy as np

from feedline._codecs.audio.flac.prediction import MAX_ORDER, unfolded
from feedline._codecs.images.jpeg.stream import peek, top_bits
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    clear,
    inline,
    leading_zeros,
    likely,
    span_of,
    subroutine,
)

PADDING = 320
"""Bytes that the source must have after the stream: more than is read between two checks."""

BAD = 1 << 60  # past the end of any stream, so one test catches both

_SURE_BITS = 57  # that `peek` returns
_CONSTANT, _VERBATIM, _FIXED, _LINEAR = 0, 1, 8, 32  # the last two are added to an order
_FIXED_WEIGHTS = np.array([0, 0, 0, 0, 1, 0, 0, 0, 2, -1, 0, 0, 3, -3, 1, 0, 4, -6, 4, -1])


@inline
def end_of(data: Span) -> int:
    return 8 * (len(data) - PADDING)


@subroutine
def _read_plain(data: Span, position: int, width: int, values: Span) -> int:
    if position + width * len(values) > end_of(data):
        return BAD
    for index in range(len(values)):
        value = peek(data, position + index * width) >> (64 - width) if width else 0
        values[index] = (value << 1) ^ (value >> 63)
    return position + width * len(values)


@inline
def _take_code(word: int, parameter: int, values: Span, index: int) -> tuple[int, int]:
    """Decode the Rice code at the top of a word. Return the rest, and the code's length."""
    zeros = leading_zeros(word)
    length = zeros + parameter + 1
    # The one that ends the zeros is read with the remainder, and counted off the quotient.
    values[index] = ((zeros - 1) << parameter) + top_bits(word, length)
    return word << (length & 63), length


@subroutine
def _read_codes(data: Span, position: int, parameter: int, values: Span) -> int:
    index, end, last_four = 0, end_of(data), len(values) - 4 if parameter <= 11 else -1
    while index < len(values):
        while index <= last_four and position <= end:
            word, first = _take_code(peek(data, position), parameter, values, index)
            word, second = _take_code(word, parameter, values, index + 1)
            word, third = _take_code(word, parameter, values, index + 2)
            word, fourth = _take_code(word, parameter, values, index + 3)
            if not likely(first + second + third + fourth <= _SURE_BITS):
                break
            index, position = index + 4, position + first + second + third + fourth
        if index == len(values):
            break
        start = position
        while position <= end and not peek(data, position) >> 32:
            position += 32
        if position > end:
            return BAD
        position += leading_zeros(peek(data, position))
        quotient = position - start - 1
        code = top_bits(peek(data, position), parameter + 1)
        values[index] = (quotient << parameter) + code
        index, position = index + 1, position + parameter + 1
    return position


@inline
def _read_residuals(data: Span, position: int, order: int, values: Span) -> int:
    word = peek(data, position)
    method, splits = top_bits(word, 2), top_bits(word << 2, 4)
    size, width, first = len(values) >> splits, 4 + method, order
    if method > 1 or size << splits != len(values) or size < order:
        return BAD
    position += 6
    for partition in range(1 << splits):
        if position > end_of(data):
            return BAD
        word, end = peek(data, position), (partition + 1) * size
        parameter = top_bits(word, width)
        if parameter == (1 << width) - 1:
            plain_width = top_bits(word << width, 5)
            position = _read_plain(data, position + width + 5, plain_width, values[first:end])
        else:
            position = _read_codes(data, position + width, parameter, values[first:end])
        first = end
    return position


@inline
def _read_weights(data: Span, position: int, order: int, group: Record, lane: int) -> int:
    word, whole = peek(data, position), span_of(group.spare)[:order]
    precision, shift = top_bits(word, 4) + 1, top_bits(word << 4, 5)
    if precision > 15 or shift > 15:
        return BAD
    position = _read_plain(data, position + 9, precision, whole)
    for lag in range(order):
        span_of(group.weights)[lag * LANES + lane] = unfolded(whole[lag]) / (1 << shift)
    return position


@subroutine
def read_subframe(
    data: Span, position: int, depth: int, group: Record, lane: int, values: Span
) -> int:
    word = peek(data, position)
    kind = top_bits(word, 7)
    wasted = leading_zeros(word << 8) + 1 if top_bits(word << 7, 1) else 0
    position, depth = position + 8 + wasted, depth - wasted
    if _LINEAR <= kind < _LINEAR + MAX_ORDER:
        order = kind - _LINEAR + 1
    elif _FIXED <= kind <= _FIXED + 4:
        order = kind - _FIXED
    elif kind <= _VERBATIM:
        order = 1 - kind  # a constant is one value, and a prediction that repeats it
    else:
        return BAD
    if depth < 1 or order > len(values):
        return BAD
    span_of(group.orders)[lane], span_of(group.wasted)[lane] = order, wasted
    position = _read_plain(data, position, depth, values if kind == _VERBATIM else values[:order])
    if kind == _VERBATIM or position == BAD:
        return position
    if kind >= _LINEAR:
        position = _read_weights(data, position, order, group, lane)
    else:
        for lag in range(order):
            span_of(group.weights)[lag * LANES + lane] = span_of(_FIXED_WEIGHTS)[4 * order + lag]
    if kind == _CONSTANT or position == BAD:
        clear(values[1:], len(values) - 1)
        return position
    return _read_residuals(data, position, order, values)
