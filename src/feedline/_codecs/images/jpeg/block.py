"""Decodes or skips the Huffman codes of one block (F.2.2). Most of a decoder's time goes here."""

from feedline._codecs.images.jpeg.stream import peek, top_bits
from feedline._codecs.images.jpeg.tables import (
    END_OF_BLOCK,
    LOOKAHEAD,
    PAIR,
    SIXTEEN_ZEROS,
    TOO_LONG,
)
from feedline._compiler.language import (
    Record,
    Span,
    inline,
    lanes_above,
    likely,
    load,
    reinterpret,
    span_of,
    trailing_zeros,
)

_LAST = 63
_LONGEST_GROUP = 23  # in bits: two of them, and then a lookup, fit in what `peek` returns

PLACES = _LAST + TOO_LONG + 1
"""How many entries a table from zigzag number to memory offset needs. Past 63, it discards."""

BAD_BLOCK = 1 << 40
"""A bit position past the end of any scan, returned for a block that cannot be decoded."""


@inline
def read_symbol(table: Record, word: int) -> tuple[int, int]:
    """Return a code's length and its symbol, however long it is. Length 0 means no such code."""
    fitting = lanes_above(load(span_of(table.limits), 0, 16), top_bits(word, 16))
    if not fitting:
        return 0, 0
    length = trailing_zeros(fitting) + 1
    place = top_bits(word, length) + span_of(table.first_symbols)[length - 1]
    return length, span_of(table.definition)[place]


@inline
def read_value(word: int, length: int, size: int) -> int:
    """Return the value that follows a code. It is negative if its first bit is zero (F.2.2.1)."""
    all_ones = (1 << size) - 1
    value = top_bits(word, length + size) & all_ones
    return value - (all_ones if 2 * value <= all_ones else 0)


@inline
def read_block(
    bits: Span, position: int, dc: Record, ac: Record, keep: bool, block: Span, places: Span
) -> tuple[int, int]:
    """Return the position after the block, and the change in its DC value.

    With `keep`, AC coefficient number `k` goes to `block[places[k]]`, which starts as zero.
    """
    word = fresh = peek(bits, position)
    entry = span_of(dc.symbols)[top_bits(word, LOOKAHEAD)]
    length, size = entry & 0xFF, entry >> 8
    if not likely(length != 0):
        length, size = read_symbol(dc, word)
        if length == 0:
            return BAD_BLOCK, 0
    dc_change, used = read_value(word, length, size), length + size
    if not likely(used <= _LONGEST_GROUP):
        position, used = position + used, 0
        word = fresh = peek(bits, position)

    group_bits = span_of(ac.pair_bits) if keep else span_of(ac.skip_bits)
    advances = span_of(ac.pair_advances) if keep else span_of(ac.skip_advances)
    pairs = reinterpret(span_of(ac.pairs), PAIR)
    done = 0
    while True:
        # The lookup's bits were loaded two groups ago, so that it need not wait for memory.
        index = top_bits(word << used, LOOKAHEAD)
        position += used
        word, fresh = fresh << used, peek(bits, position)
        used, reached = group_bits[index], done + advances[index]
        if keep:
            pair = pairs[index]
            block[places[done + pair.first_advance]] = pair.first_value
            block[places[reached]] = top_bits(word, used) + pair.correction
        if likely(reached < _LAST):
            done = reached
            continue
        # One test, not two: which way a block ends is as good as random.
        if likely((reached == _LAST) + (END_OF_BLOCK <= reached < END_OF_BLOCK + _LAST) == 1):
            return position + used, dc_change

        # The code is long, or the group runs into the next block. Take one symbol only.
        length, symbol = read_symbol(ac, fresh)
        size = symbol & 15
        if length and size == 0 and symbol != SIXTEEN_ZEROS:
            return position + length, dc_change
        done += (symbol >> 4) + 1
        if length == 0 or done > _LAST:
            return BAD_BLOCK, 0
        if keep:
            block[places[done]] = read_value(fresh, length, size)
        position, used = position + length + size, 0
        if done == _LAST:
            return position, dc_change
        word = fresh = peek(bits, position)
