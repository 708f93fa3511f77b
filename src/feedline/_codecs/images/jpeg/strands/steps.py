"""Moves strands on, a group of symbols at a time. Most of a decoder's time goes here.

A strand that decodes stores coefficients, with each DC as the change that the file has. One that
surveys stores the position at which each block ends. Both hold addresses in place of indices, as
the loop has no register to spare.
"""

import numpy as np

from feedline._codecs.images.jpeg.scan import Scan
from feedline._codecs.images.jpeg.strands.states import OUT_OF_BOUNDS, STEP, before_mcu, fields_of
from feedline._codecs.images.jpeg.stream import PADDING, peek, top_bits
from feedline._codecs.images.jpeg.symbols import SIXTEEN_ZEROS, read_value, search_symbol
from feedline._codecs.images.jpeg.tables import END_OF_BLOCK, LOOKAHEAD, PAIR, TABLE
from feedline._codecs.images.window_job import MAX_COMPONENTS
from feedline._compiler.kernel import record
from feedline._compiler.language import (
    Record,
    Span,
    address_of,
    inline,
    likely,
    reinterpret,
    span_at,
    span_of,
    subroutine,
)

# More would have to keep their numbers in memory, on x86. Decoding takes more registers.
DECODERS, SURVEYORS = 3, 4

STRAND = record(
    position=np.int64,  # in bits, from address 0
    state=np.int64,
    output=np.int64,
    # It rests once it has passed the one, or has reached the other.
    last_position=np.int64,
    end_output=np.int64,
    # What `rows` keeps.
    row=np.int64,
    start=np.int64,  # of its run, among the coefficients
    mcus=np.int64,
    dc=(np.int64, MAX_COMPONENTS),  # before them
)

LONGEST_BURST = PADDING // 8  # steps, of at most 31 bits, between looks at `last_position`
END_SIZE, BAD_END = 8, 0  # what a survey stores for a block, and for one that breaks a rule
BROKEN = 1 << 60  # where a strand that decodes goes if it meets one

_STRIDE = 3  # steps
_TABLE_SIZE = TABLE.itemsize

Registers = tuple[int, int, int]  # a strand's first three fields


@inline
def start_strand(
    strand: Record, scan: Scan, states: Record, position: int, output: Span, size: int
) -> None:
    """Put a strand before an MCU, to go on until its output has moved by `size` bytes."""
    origin = 8 * address_of(scan.bits)
    strand.position, strand.last_position = origin + position, origin + scan.bit_count
    strand.state = before_mcu(states, scan)
    strand.output, strand.end_output = address_of(output), address_of(output) + size


@inline
def is_resting(strand: Record) -> bool:
    return (strand.position > strand.last_position) | (strand.output >= strand.end_output)


@inline
def _store_coefficient(state: int, output: int, value: int) -> None:
    reinterpret(span_at(output + 2 * fields_of(state).place, 2), np.int16)[0] = value


@inline
def _store_end(output: int, position: int) -> None:
    reinterpret(span_at(output, END_SIZE), np.int64)[0] = position


@inline
def _table_of(state: int) -> Record:
    return reinterpret(span_at(fields_of(state).table, _TABLE_SIZE), TABLE)[0]


@inline
def _take_symbol(strand: Registers, word: int, decodes: bool) -> Registers:
    """Take one symbol, whose code is long or whose group would run into the next block."""
    position, state, output = strand
    length, symbol = search_symbol(_table_of(state).code, word)
    origin, size = fields_of(state).origin, symbol & 15
    advance = (symbol >> 4) + 1 if size or symbol == SIXTEEN_ZEROS else END_OF_BLOCK
    state = origin + STEP * (advance if origin == state else 0)  # a block starts with its DC
    position += length + size
    if length == 0 or fields_of(state).move == OUT_OF_BOUNDS:
        if decodes:
            return position, state, BROKEN
        _store_end(output, BAD_END)
        return position + 1, origin + STEP * END_OF_BLOCK, output + END_SIZE
    if decodes:
        _store_coefficient(state, output, read_value(word, length, size))
    else:
        _store_end(output, position)
    return position, state, output + fields_of(state).move


@inline
def _word_at(position: int) -> int:
    return peek(span_at(position >> 3, 8), position & 7)


@inline
def _step(strand: Registers, word: int, decodes: bool) -> tuple[Registers, int]:
    """Take a group from the start of `word`, and return what is left of that too."""
    position, state, output = strand
    table, origin, index = _table_of(state), fields_of(state).origin, top_bits(word, LOOKAHEAD)
    reached = origin + STEP * span_of(table.advances)[index]
    move = fields_of(reached).move
    if not likely(move >= 0):
        strand = _take_symbol(strand, _word_at(position), decodes)
        return strand, _word_at(strand[0])
    used = span_of(table.bits)[index]
    if decodes:
        pair = reinterpret(span_of(table.pairs), PAIR)[index]
        _store_coefficient(origin + STEP * pair.first_advance, output, pair.first_value)
        _store_coefficient(reached, output, top_bits(word, used) + pair.correction)
    else:
        _store_end(output, position + used)
    return (position + used, reached, output + move), word << used


@inline
def _stride(strand: Registers, end: int, decodes: bool) -> tuple[Registers, bool]:
    """Take the three steps that one word is sure to hold. Return whether the strand may go on."""
    strand, word = _step(strand, _word_at(strand[0]), decodes)
    if not likely(strand[2] < end):
        return strand, False
    strand, word = _step(strand, word, decodes)
    if not likely(strand[2] < end):
        return strand, False
    strand, word = _step(strand, word, decodes)
    return strand, likely(strand[2] < end)


@inline
def _registers(strand: Record) -> Registers:
    return strand.position, strand.state, strand.output


@inline
def _put_back(strand: Record, registers: Registers) -> None:
    strand.position, strand.state, strand.output = registers


@inline
def _or_busy(strands: Span, number: int, busy: int) -> Record:
    """In the place of a strand that rests, another does its own work twice."""
    return strands[busy if is_resting(strands[number]) else number]


@inline
def _burst(strands: Span, steps: int, decodes: bool) -> bool:
    """Move all the strands on until one rests, or less far. Return whether any was not resting."""
    busy, count = 0, DECODERS if decodes else SURVEYORS
    while busy < count and is_resting(strands[busy]):
        busy += 1
    if busy == count:
        return False
    first, second = _or_busy(strands, 0, busy), _or_busy(strands, 1, busy)
    third, fourth = _or_busy(strands, 2, busy), _or_busy(strands, count - 1, busy)
    a, b, c, d = _registers(first), _registers(second), _registers(third), _registers(fourth)
    a_end, b_end = first.end_output, second.end_output
    c_end, d_end = third.end_output, fourth.end_output
    for _ in range(0, steps, _STRIDE):
        a, goes_on = _stride(a, a_end, decodes)
        if not goes_on:
            break
        b, goes_on = _stride(b, b_end, decodes)
        if not goes_on:
            break
        c, goes_on = _stride(c, c_end, decodes)
        if not goes_on:
            break
        if not decodes:
            d, goes_on = _stride(d, d_end, decodes)
            if not goes_on:
                break
    # Of two that stand for one strand, the earlier is the further on.
    if not decodes:
        _put_back(fourth, d)
    _put_back(third, c)
    _put_back(second, b)
    _put_back(first, a)
    return True


@subroutine
def decode_burst(strands: Span) -> bool:
    return _burst(strands, LONGEST_BURST, True)


@subroutine
def survey_burst(strands: Span, steps: int) -> bool:
    return _burst(strands, steps, False)
