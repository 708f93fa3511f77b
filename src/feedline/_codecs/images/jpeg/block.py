"""Decodes or skips the Huffman codes of one block (F.2.2), for files too small for `strands`.

A GPU takes one symbol at a time. The CPU does so only where a group of them does not fit: with
that loop alone, decoding windows of photographs took twice as long.
"""

from feedline._codecs.images.jpeg.stream import peek, top_bits
from feedline._codecs.images.jpeg.symbols import LAST, read_value, search_symbol, take_ac_symbol
from feedline._codecs.images.jpeg.tables import END_OF_BLOCK, LOOKAHEAD, PAIR, next_symbol
from feedline._compiler.language import (
    Record,
    Span,
    inline,
    likely,
    reinterpret,
    span_of,
)

_LONGEST_GROUP = 23  # in bits: two of them, and then a lookup, fit in what `peek` returns

BAD_BLOCK = 1 << 40
"""A bit position past the end of any scan, returned for a block that cannot be decoded."""


@inline
def read_block(
    bits: Span, position: int, dc: Record, ac: Record, keep: bool, block: Span, places: Span
) -> tuple[int, int]:
    """Return the position after the block, and the change in its DC value.

    With `keep`, AC coefficient number `k` goes to `block[places[k]]`, which starts as zero.
    """
    word = fresh = peek(bits, position)
    length, size = next_symbol(dc, word, word)
    if not likely(length != 0):
        return BAD_BLOCK, 0
    dc_change, used = read_value(word, length, size), length + size
    if not likely(used <= _LONGEST_GROUP):
        position, used = position + used, 0
        word = fresh = peek(bits, position)

    group_bits, advances = span_of(ac.bits), span_of(ac.advances)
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
        if likely(reached < LAST):
            done = reached
            continue
        # One test, not two: which way a block ends is as good as random.
        if likely((reached == LAST) + (END_OF_BLOCK <= reached < END_OF_BLOCK + LAST) == 1):
            return position + used, dc_change

        # The code is long, or the group runs into the next block. Take one symbol only.
        length, symbol = search_symbol(ac.code, fresh)
        taken, done = take_ac_symbol(fresh, length, symbol, done, keep, block, places)
        position, used = position + taken, 0
        if done >= LAST:
            return position if done == LAST else BAD_BLOCK, dc_change
        word = fresh = peek(bits, position)
