"""Builds the lookup tables for deflate's Huffman codes (RFC 1951, 3.2.2 and 3.2.5).

An entry describes a symbol: `bits | extra << 8 | flags | base << 16`. Its value is `base` plus the
last `extra` of its `bits`, and an entry of zero stands for a longer code, or for none.
"""

import numpy as np

from feedline._compiler.kernel import record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    clear,
    copy,
    gather,
    inline,
    lanes_above,
    load,
    select,
    span_of,
    store,
    subroutine,
    trailing_zeros,
    unsigned_shift,
)

LOOKAHEAD = 11
ENTRIES = 1 << LOOKAHEAD
MOST_SYMBOLS = 288
END_OF_BLOCK = 256
IS_LITERAL, IS_END = 1 << 14, 1 << 15

CODE = record(
    entries=(np.int32, ENTRIES),  # indexed by the next bits
    # Indexed by code length, for the longer codes.
    limits=(np.int32, 16),  # the first 16-bit pattern that needs a longer code
    first_places=(np.int32, 16),  # added to a code, gives its symbol's place in `in_order`
    ends=(np.int32, 16),  # the place after the last symbol of this length
    in_order=(np.int32, MOST_SYMBOLS),  # the entries, by code
)

COMPLETE = 1 << 16
"""The share of all bit patterns that a code with no gaps covers."""

# A group is `bits | flags | length << 8 | literal count << 14 | literals << 16`.
LONGEST_QUICK_MATCH = 16
NO_MATCH = 1 << 7
NOT_QUICK = NO_MATCH | 63 << 8  # a length that no distance of such a group reaches


def _ranges(first: int, count: int, per_size: int) -> list[int]:
    """Return entries for consecutive ranges, which double in size every `per_size` symbols."""
    extras = np.maximum(np.arange(count) // per_size - 1, 0)
    bases = first + np.cumsum(1 << extras) - (1 << extras)
    return list(extras | extras << 8 | bases << 16)


# Entries, less the bits of their codes. Symbols past the ends of these lists are never valid.
LITERALS_AND_LENGTHS = np.array(
    [*(IS_LITERAL | byte << 16 for byte in range(256)), IS_END, *_ranges(3, 28, 4), 258 << 16],
    np.int32,
)
DISTANCES = np.array(_ranges(1, 30, 2), np.int32)

_MIRRORED = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")
_COUNTING = np.arange(LANES, dtype=np.int32)


@inline
def _mirror(word: int) -> int:
    """Reverse the lowest 16 bits. A code is packed from its highest bit, unlike all else."""
    return span_of(_MIRRORED)[word & 0xFF] << 8 | span_of(_MIRRORED)[word >> 8 & 0xFF]


@inline
def value_of(entry: int, word: int) -> int:
    extra = entry >> 8 & 63
    return (entry >> 16) + (unsigned_shift(word, entry - extra) & (1 << extra) - 1)


@inline
def look_up(code: Record, word: int, lookahead: int) -> int:
    """Return the entry of the symbol that `word` starts with, however long, or 0 if none."""
    entry = span_of(code.entries)[word & (1 << lookahead) - 1]
    if entry:
        return entry
    pattern = _mirror(word)
    fitting = lanes_above(load(span_of(code.limits), 0, 16), pattern)
    if not fitting:
        return 0
    length = trailing_zeros(fitting)
    return span_of(code.in_order)[(pattern >> 16 - length) + span_of(code.first_places)[length]]


@subroutine
def build_code(code: Record, lengths: Span, meanings: Span, lookahead: int) -> int:
    """Return how much of COMPLETE the code covers. If that is more, the tables are unusable."""
    limits, ends, in_order = span_of(code.limits), span_of(code.ends), span_of(code.in_order)
    first_places, entries = span_of(code.first_places), span_of(code.entries)
    clear(ends, 16)
    for symbol in range(len(lengths)):
        ends[lengths[symbol]] += 1
    covered = place = limits[0] = 0
    for length in range(1, 16):
        count, ends[length] = ends[length], place
        first_places[length] = place - (covered >> 16 - length)
        covered, place = covered + (count << 16 - length), place + count
        limits[length] = covered
    if covered > COMPLETE:
        return covered
    for symbol in range(len(lengths)):
        length = lengths[symbol]
        if length:
            in_order[ends[length]] = meanings[symbol] + length if symbol < len(meanings) else 0
            ends[length] += 1
    entries[0] = ends[0] = 0
    for length in range(1, lookahead + 1):
        copy(entries[1 << length - 1 :], entries, 1 << length - 1)
        for place in range(ends[length - 1], ends[length]):
            entries[_mirror(place - first_places[length] << 16 - length)] = in_order[place]
    return covered


@inline
def _as_group(entries: Vector, indices: Vector, room: Vector) -> tuple[Vector, Vector]:
    """Return each symbol as a group of one, and a mask of those that are quick and fit `room`."""
    bits, extra = entries & 63, entries >> 8 & 15
    value = (entries >> 16) + (indices >> bits - extra & (1 << extra) - 1)
    is_literal = (entries & IS_LITERAL) == IS_LITERAL
    is_quick = is_literal | (value <= LONGEST_QUICK_MATCH) & ((value == 0) ^ -1)
    group = bits | select(is_literal, NO_MATCH | 1 << 14 | value << 16, value << 8)
    return group, is_quick & (bits <= room)


@subroutine
def build_groups(code: Record, groups: Span) -> None:
    """Say what the next bits hold: a literal or a short match, perhaps after another literal."""
    entries = span_of(code.entries)
    for start in range(0, ENTRIES, LANES):
        indices = load(span_of(_COUNTING), 0, LANES) + start
        room = (indices & 0) + LOOKAHEAD
        first, usable = _as_group(load(entries, start, LANES), indices, room)
        bits = first & 31
        second, paired = _as_group(gather(entries, indices >> bits), indices >> bits, room - bits)
        paired &= (first & NO_MATCH) == NO_MATCH
        pair = first - NO_MATCH + (second & 0xFFFF) + (second >> 16 << 24)
        store(groups, start, select(usable, select(paired, pair, first), NOT_QUICK))
