"""Reads Huffman symbols one at a time (F.2.2): what every decoder here shares, on either device.

A `word` holds the next bits of the scan, with the first of them as its highest.
"""

import numpy as np

from feedline._codecs.images.jpeg.stream import top_bits
from feedline._compiler.kernel import record
from feedline._compiler.language import (
    Record,
    Span,
    copy,
    inline,
    lanes_above,
    likely,
    load,
    span_of,
    trailing_zeros,
)

LONGEST_CODE = 16
LAST = 63  # of a block's coefficients
SIXTEEN_ZEROS = 0xF0

CODE = record(
    # Indexed by code length less one.
    limits=(np.int32, LONGEST_CODE),  # the first 16-bit pattern that needs a longer code
    first_symbols=(np.int32, LONGEST_CODE),  # added to a code, gives its place in `definition`
    # As in the file: a count for each length, then up to 256 symbols. The rest makes the record
    # a multiple of 64 bytes, as a GPU loads `limits` only from such an address.
    definition=(np.uint8, 320),
)


@inline
def read_code(code: Record, definition: Span) -> bool:
    """Fill in a CODE from its definition (annex C), and return whether all its symbols fit."""
    first, place = 0, LONGEST_CODE
    for length in range(1, LONGEST_CODE + 1):
        end = first + definition[length - 1]
        if end >= 1 << length:
            return False
        span_of(code.first_symbols)[length - 1] = place - first
        span_of(code.limits)[length - 1] = end << LONGEST_CODE - length
        first, place = end << 1, place + end - first
    copy(span_of(code.definition), definition, place)
    return True


@inline
def search_symbol(code: Record, word: int) -> tuple[int, int]:
    """Return a code's length and its symbol, however long it is. Length 0 means no such code."""
    limits = load(span_of(code.limits), 0, LONGEST_CODE)
    fitting = lanes_above(limits, top_bits(word, LONGEST_CODE))
    if not fitting:
        return 0, 0
    length = trailing_zeros(fitting) + 1
    place = top_bits(word, length) + span_of(code.first_symbols)[length - 1]
    return length, span_of(code.definition)[place]


@inline
def as_entry(length: int, symbol: int) -> int:
    """Return what a lookup table holds for a code. It holds 0 for one that is too long for it."""
    return length | symbol << 8


@inline
def symbol_of(entry: int, code: Record, word: int) -> tuple[int, int]:
    """As `search_symbol`, given the lookup table's entry for the word's first bits."""
    length = entry & 0xFF
    if likely(length != 0):
        return length, entry >> 8
    return search_symbol(code, word)


@inline
def read_value(word: int, length: int, size: int) -> int:
    """Return the value that follows a code. It is negative if its first bit is zero (F.2.2.1)."""
    all_ones = (1 << size) - 1
    value = top_bits(word, length + size) & all_ones
    return value - (all_ones if 2 * value <= all_ones else 0)


@inline
def take_ac_symbol(
    word: int, length: int, symbol: int, done: int, keep: bool, block: Span, places: Span
) -> tuple[int, int]:
    """Act on the symbol after coefficient `done`. Return the bits taken, and the new `done`.

    That is LAST at the block's end, and more if the symbol is not allowed. With `keep`,
    coefficient number `k` goes to `block[places[k]]`.
    """
    size = symbol & 15
    if length and size == 0 and symbol != SIXTEEN_ZEROS:
        return length, LAST
    done += (symbol >> 4) + 1
    if length == 0 or done > LAST:
        return 0, LAST + 1
    if keep:
        block[places[done]] = read_value(word, length, size)
    return length + size, done
