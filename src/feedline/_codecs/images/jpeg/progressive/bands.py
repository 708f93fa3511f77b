"""Decodes one block's part of a progressive scan of AC coefficients (G.1.2.2 and G.1.2.3).

A block's coefficients lie in coded order, and sets of them are masks with a bit for each. Reading
a refinement needs only the mask of those that are not zero, so that is all that is kept of a block
outside the window.
"""

from typing import NamedTuple

import numpy as np

from feedline._codecs.images.jpeg.block import BAD_BLOCK
from feedline._codecs.images.jpeg.stream import peek
from feedline._codecs.images.jpeg.symbols import read_value
from feedline._codecs.images.jpeg.tables import LOOKAHEAD, next_symbol
from feedline._compiler.language import (
    HAS_DEPOSIT,
    Record,
    Span,
    Vector,
    count_ones,
    deposit_bits,
    inline,
    likely,
    load,
    reverse_bits,
    select,
    span_of,
    splat,
    store,
    trailing_zeros,
    unsigned_shift,
)

_LONGEST_RUN = 15  # with no value, it stands for sixteen zeros; shorter ones end the block
_LARGEST_SIZE = 14  # so that a coefficient fits in 16 bits
_LONGEST_STEP = 57 - LOOKAHEAD  # in bits: that, and then a lookup, fit in what `peek` returns
_LANE_BITS = (1 << np.arange(16)).astype(np.int16)


class Band(NamedTuple):
    bits: Span
    table: Record
    first: int
    last: int
    shift: int


@inline
def _top_bits_or_none(word: int, count: int) -> int:
    return unsigned_shift(unsigned_shift(word, 1), 63 - count)


@inline
def _read_bits(bits: Span, position: int, count: int) -> int:
    """Return the next `count` bits, for a count from 0 to 63."""
    word = peek(bits, position) | unsigned_shift(peek(bits, position + 32), 32)
    return _top_bits_or_none(word, count)


@inline
def _read_ending(position: int, word: int, length: int, run: int) -> tuple[int, int]:
    """Return the position after a symbol that ends a block, and how many more blocks it ends."""
    more = (1 << run) - 1 + _top_bits_or_none(word << length, run)
    return position + length + run if length else BAD_BLOCK, more


@inline
def _spread(word: int, places: int) -> int:
    """Move the lowest bits of `word` to the ones of `places`."""
    if HAS_DEPOSIT:
        return deposit_bits(word, places)
    result = 0
    while word and places:
        lowest = places & -places
        result |= lowest * (word & 1)
        word, places = unsigned_shift(word, 1), places ^ lowest
    return result


@inline
def start_block(band: Band, position: int, block: Span) -> tuple[int, int, int]:
    """Read the high bits of a band. Return the position, the blocks to pass, and those nonzero."""
    number, nonzero, early = band.first, 0, peek(band.bits, position)
    while True:
        word = peek(band.bits, position)
        length, symbol = next_symbol(band.table, early, word)
        run, size = symbol >> 4, symbol & 15
        if size == 0 and run < _LONGEST_RUN:
            position, ended = _read_ending(position, word, length, run)
            return position, ended, nonzero
        number += run
        if not likely(number <= band.last) or not likely(size + band.shift <= _LARGEST_SIZE):
            return BAD_BLOCK, 0, 0
        block[number] = read_value(word, length, size) << band.shift
        nonzero |= min(size, 1) << number
        position, early = position + length + size, word << length + size
        if number == band.last:
            return position, 0, nonzero
        number += 1


@inline
def _lanes_in(mask: int) -> Vector:
    lanes = load(span_of(_LANE_BITS), 0, 16)
    return (splat(mask, np.int16, 16) & lanes) == lanes


@inline
def _grow(block: Span, chosen: int, negative: int, step: int) -> None:
    """Move the chosen coefficients away from zero. `negative` gives the way for those at zero."""
    for start in (0, 16, 32, 48):
        values, steps = load(block, start, 16), _lanes_in(chosen >> start) & step
        downwards = _lanes_in(negative >> start) | values
        store(block, start, select(downwards, values - steps, values + steps))


@inline
def refine_block(
    band: Band, position: int, ended: int, nonzero: int, keep: bool, block: Span
) -> tuple[int, int, int]:
    """Read one more bit of a band. Return the position, the blocks to pass, and the new nonzero.

    A symbol's run counts only zeros. Each other coefficient that it passes has a bit after it.
    """
    whole = -1 << band.first & ~(-2 << band.last)
    old, ahead, number = nonzero & whole, whole, band.first
    new = negative = corrections = 0
    early = peek(band.bits, position)
    while ahead and not ended:
        word = peek(band.bits, position)
        length, symbol = next_symbol(band.table, early, word)
        run, size = symbol >> 4, symbol & 15
        if size == 0 and run < _LONGEST_RUN:
            position, ended = _read_ending(position, word, length, run)
            if not likely(position != BAD_BLOCK):
                return BAD_BLOCK, 0, 0
            ended += 1
            break
        found = _spread(1 << run, ahead & ~old)
        if not likely(found != 0) or not likely(size <= 1):
            return BAD_BLOCK, 0, 0
        reached = trailing_zeros(found)
        passed, used = reached - number - run, reached + (length + size - number - run)
        new |= found & -size
        if keep:
            negative |= found & ~(word << length >> 63)
            corrections = corrections << passed | _top_bits_or_none(word << length + size, passed)
        position += used
        if likely(used <= _LONGEST_STEP):
            early = word << used
        else:
            corrections |= _read_bits(band.bits, position - passed, passed)
            early = peek(band.bits, position)
        ahead, number = ahead & -2 << reached, reached + 1
    passed = count_ones(old & ahead)
    if keep:
        corrections = corrections << passed | _read_bits(band.bits, position, passed)
        corrected = _spread(reverse_bits(corrections << 63 - count_ones(old) << 1), old)
        _grow(block, corrected | new, negative & new, 1 << band.shift)
    return position + passed, max(ended - 1, 0), new
