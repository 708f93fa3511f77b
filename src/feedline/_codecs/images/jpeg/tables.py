"""Builds the lookup tables for a Huffman code (annex C).

An AC symbol says how many zero coefficients to pass, and how many bits of value follow its code.
Decoding time goes in the wait from one lookup to the next, so a lookup takes a group of one or two
symbols. Most photographs have codes of their own, so the tables are built a vector at a time.
"""

import numpy as np

from feedline._codecs.images.jpeg.stream import top_bits
from feedline._codecs.images.jpeg.symbols import (
    CODE,
    LONGEST_CODE,
    SIXTEEN_ZEROS,
    as_entry,
    read_code,
    symbol_of,
)
from feedline._compiler.kernel import record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    convert,
    gather,
    inline,
    load,
    load_word,
    span_of,
    splat,
    store,
    subroutine,
)

LOOKAHEAD = 11
_ENTRIES = 1 << LOOKAHEAD

# An advance counts coefficients. These two are so large that they pass the end of any block.
END_OF_BLOCK, TOO_LONG = 128, 255
PLACES = 320
"""More than any coefficient's number plus any advance, and a multiple of LANES."""

_LARGEST_SIZE = 10  # of an AC value in an 8-bit image
_LONGEST_GROUP = 19  # in bits, so that three fit in what `peek` returns

PAIR = np.dtype([("first_advance", np.uint8), ("first_value", np.int8), ("correction", np.int16)])
"""What a pair of symbols stores. The second's value is all the pair's bits plus `correction`."""

TABLE = record(
    # Indexed by the next LOOKAHEAD bits.
    symbols=(np.uint16, _ENTRIES + LANES),  # see `as_entry`
    # Of groups. One that starts with a DC symbol goes on with an AC one.
    bits=(np.uint8, _ENTRIES),
    advances=(np.uint8, _ENTRIES),
    pairs=(np.int32, _ENTRIES),  # a PAIR each
    code=CODE,  # for the longer codes
)

_COUNTING = np.arange(LANES, dtype=np.int32)


@inline
def next_symbol(table: Record, early: int, word: int) -> tuple[int, int]:
    """Return a code's length, or 0, and its symbol. `early` is `word`'s start, known sooner."""
    return symbol_of(span_of(table.symbols)[top_bits(early, LOOKAHEAD)], table.code, word)


@inline
def _choose(mask: Vector, where_set: Vector | int, elsewhere: Vector | int) -> Vector:
    return (where_set & mask) | (elsewhere & (mask ^ -1))


@inline
def _next_symbols(entries: Vector, used: Vector) -> tuple[Vector, Vector, Vector, Vector]:
    """Describe the symbols after `used` bits of some indices: each code's end, size and advance.

    The last result masks the lanes whose index holds all of that code, and its value's sign bit.
    """
    entries = convert(entries, np.int32)
    length, symbol = entries & 0xFF, entries >> 8
    size = symbol & 15
    ends_block = (size == 0) & (symbol < SIXTEEN_ZEROS)
    advance = _choose(ends_block, END_OF_BLOCK, (symbol >> 4) + 1)
    seen = used + length + _choose(size == 0, 0, 1) <= LOOKAHEAD
    fits = (size <= _LARGEST_SIZE) & (used + length + size <= _LONGEST_GROUP)
    return used + length, size, advance, seen & fits & ((length == 0) ^ -1)


@inline
def _correction(indices: Vector, code_end: Vector, size: Vector) -> Vector:
    """Return what turns the first `code_end + size` bits, as a number, into the symbol's value.

    It takes away the bits before the value. If the value's first bit is zero, the value is
    negative, and also lies `2**size - 1` lower (F.2.2.1).
    """
    before = indices << (code_end & 15) >> LOOKAHEAD
    is_negative = (indices << (code_end & 15) & _ENTRIES >> 1) == 0
    return 0 - (before << size) - (is_negative & (1 << size) - 1)


@subroutine
def _build_groups(table: Record, ac: Record, is_ac: bool) -> None:
    """Fill in a table's groups, whose second symbols are those of `ac`."""
    for first in range(0, _ENTRIES, LANES):
        indices = load(span_of(_COUNTING), 0, LANES) + first
        entries = load(span_of(table.symbols), first, LANES)
        code_end, size, advance, usable = _next_symbols(entries, indices & 0)
        bits, advances = (code_end + size) & usable, _choose(usable, advance * is_ac, TOO_LONG)
        correction = _correction(indices, code_end, size)
        value = (indices << bits >> LOOKAHEAD) + correction
        small = size < 8  # so that the value fits its byte

        entries = gather(span_of(ac.symbols), indices << bits & _ENTRIES - 1)
        code_end, size, advance, usable = _next_symbols(entries, bits)
        paired = usable & small & (advances < END_OF_BLOCK)
        # A lone symbol takes the second place. The first is then past the block, and discarded.
        pairs = _choose(paired, advances | (value & 0xFF) << 8, END_OF_BLOCK)
        correction = _choose(paired, _correction(indices, code_end, size), correction)
        bits, advances = _choose(paired, code_end + size, bits), advances + (advance & paired)
        store(span_of(table.pairs), first, pairs | correction << 16)
        store(span_of(table.bits), first, convert(bits, np.uint8))
        store(span_of(table.advances), first, convert(advances, np.uint8))


@inline
def _fill(symbols: Span, start: int, end: int, entry: int) -> None:
    """Set these entries, and perhaps some after them, which the next call overwrites."""
    while start < end:
        store(symbols, start, splat(entry, symbols, LANES))
        start += LANES


@subroutine
def build_symbols(table: Record, definition: Span, is_ac: bool) -> bool:
    """Build the tables of single symbols for a definition, and return whether it is valid."""
    if not read_code(table.code, definition):
        return False
    symbols, place, filled = span_of(table.symbols), LONGEST_CODE, 0
    for length in range(1, (LOOKAHEAD if is_ac else LONGEST_CODE) + 1):
        for _ in range(definition[length - 1]):
            symbol, place = definition[place], place + 1
            if symbol > 15 and not is_ac:
                return False
            if length <= LOOKAHEAD:
                start, filled = filled, filled + (1 << LOOKAHEAD - length)
                _fill(symbols, start, filled, as_entry(length, symbol))
    _fill(symbols, filled, _ENTRIES, 0)
    return True


@inline
def build_tables(dc: Record, ac: Record, dc_definition: Span, ac_definition: Span) -> bool:
    """As `build_symbols` for a component's two codes, with the tables of groups too."""
    if not (build_symbols(dc, dc_definition, False) and build_symbols(ac, ac_definition, True)):
        return False
    _build_groups(dc, ac, False)
    _build_groups(ac, ac, True)
    return True


@subroutine
def is_built_from(table: Record, definition: Span) -> bool:
    kept, size, differences = span_of(table.code.definition), LONGEST_CODE, 0
    for length in range(LONGEST_CODE):
        size += definition[length]
    for place in range(0, size, 8):
        at = min(place, size - 8)
        differences |= load_word(kept, at) ^ load_word(definition, at)
    return differences == 0
