"""Moves strands on, a group of symbols at a time. Most of a decoder's time goes here.

A strand that decodes stores coefficients, with each DC as the change that the file has. One that
surveys stores the position at which each block ends. Both hold addresses in place of indices, as
the loop has no register to spare.
"""

import numpy as np

from feedline._codecs.images.jpeg.scan import Scan
from feedline._codecs.images.jpeg.strands.states import OUT_OF_BOUNDS, SPAN
from feedline._codecs.images.jpeg.stream import PADDING, peek, top_bits
from feedline._codecs.images.jpeg.symbols import LAST, SIXTEEN_ZEROS, read_value, search_symbol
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

STRANDS = 4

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

_TABLE_SIZE = TABLE.itemsize

Registers = tuple[int, int, int]  # a strand's first three fields


@inline
def start_strand(strand: Record, scan: Scan, position: int, output: Span, size: int) -> None:
    """Put a strand before an MCU, to go on until its output has moved by `size` bytes."""
    origin = 8 * address_of(scan.bits)
    strand.position, strand.last_position = origin + position, origin + scan.bit_count
    strand.state = (len(scan.blocks) - 1) * SPAN + LAST
    strand.output, strand.end_output = address_of(output), address_of(output) + size


@inline
def is_resting(strand: Record) -> bool:
    return (strand.position > strand.last_position) | (strand.output >= strand.end_output)


@inline
def _store_coefficient(states: Record, state: int, output: int, value: int) -> None:
    reinterpret(span_at(output + 2 * span_of(states.places)[state], 2), np.int16)[0] = value


@inline
def _store_end(output: int, position: int) -> None:
    reinterpret(span_at(output, END_SIZE), np.int64)[0] = position


@inline
def _take_symbol(states: Record, strand: Registers, word: int, decodes: bool) -> Registers:
    """Take one symbol, whose code is long or whose group would run into the next block."""
    position, state, output = strand
    table = reinterpret(span_at(span_of(states.tables)[state], _TABLE_SIZE), TABLE)[0]
    length, symbol = search_symbol(table.code, word)
    origin, size = span_of(states.origins)[state], symbol & 15
    advance = (symbol >> 4) + 1 if size or symbol == SIXTEEN_ZEROS else END_OF_BLOCK
    state = origin + (advance if origin == state else 0)  # a block starts with its DC
    position += length + size
    if length == 0 or span_of(states.moves)[state] == OUT_OF_BOUNDS:
        if decodes:
            return position, state, BROKEN
        _store_end(output, BAD_END)
        return position + 1, origin + END_OF_BLOCK, output + END_SIZE
    if decodes:
        _store_coefficient(states, state, output, read_value(word, length, size))
    else:
        _store_end(output, position)
    return position, state, output + span_of(states.moves)[state]


@inline
def _step(states: Record, strand: Registers, decodes: bool) -> Registers:
    position, state, output = strand
    word = peek(span_at(position >> 3, 8), position & 7)
    table = reinterpret(span_at(span_of(states.tables)[state], _TABLE_SIZE), TABLE)[0]
    index = top_bits(word, LOOKAHEAD)
    origin = span_of(states.origins)[state]
    reached = origin + span_of(table.advances)[index]
    move = span_of(states.moves)[reached]
    if not likely(move >= 0):
        return _take_symbol(states, strand, word, decodes)
    used = span_of(table.bits)[index]
    if decodes:
        pair = reinterpret(span_of(table.pairs), PAIR)[index]
        _store_coefficient(states, origin + pair.first_advance, output, pair.first_value)
        _store_coefficient(states, reached, output, top_bits(word, used) + pair.correction)
    else:
        _store_end(output, position + used)
    return position + used, reached, output + move


@inline
def _registers(strand: Record) -> Registers:
    return strand.position, strand.state, strand.output


@inline
def _put_back(strand: Record, registers: Registers) -> None:
    strand.position, strand.state, strand.output = registers


@inline
def _burst(states: Record, strands: Span, steps: int, decodes: bool) -> bool:
    """Move all the strands on until one rests, or less far. Return whether any was not resting."""
    busy = 0
    while is_resting(strands[busy]):
        busy += 1
        if busy == STRANDS:
            return False
    # In the place of one that rests, another does its own work twice.
    first = strands[busy if is_resting(strands[0]) else 0]
    second = strands[busy if is_resting(strands[1]) else 1]
    third = strands[busy if is_resting(strands[2]) else 2]
    fourth = strands[busy if is_resting(strands[3]) else 3]
    a, b, c, d = _registers(first), _registers(second), _registers(third), _registers(fourth)
    a_end, b_end = first.end_output, second.end_output
    c_end, d_end = third.end_output, fourth.end_output
    for _ in range(steps):
        a, b = _step(states, a, decodes), _step(states, b, decodes)
        c, d = _step(states, c, decodes), _step(states, d, decodes)
        if not likely(a[2] < a_end):
            break
        if not likely(b[2] < b_end):
            break
        if not likely(c[2] < c_end):
            break
        if not likely(d[2] < d_end):
            break
    _put_back(first, a)
    _put_back(second, b)
    _put_back(third, c)
    _put_back(fourth, d)
    return True


@subroutine
def decode_burst(states: Record, strands: Span) -> bool:
    return _burst(states, strands, LONGEST_BURST, True)


@subroutine
def survey_burst(states: Record, strands: Span, steps: int) -> bool:
    return _burst(states, strands, steps, False)
