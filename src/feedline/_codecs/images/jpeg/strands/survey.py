"""Reads every code of a scan, to find any damage and to make the marks of its seek index.

Restart markers say where strands can start. Without those, all but the first start at a guess.
They read nonsense for a while, but Huffman codes fall into step: once a strand ends an MCU where
the one before it does too, all that it has found from there on is right.
"""

import numpy as np

from feedline._codecs.images.jpeg.scan import Scan
from feedline._codecs.images.jpeg.seeking.index import Index
from feedline._codecs.images.jpeg.strands.states import tabulate
from feedline._codecs.images.jpeg.strands.steps import (
    BAD_END,
    END_SIZE,
    LONGEST_BURST,
    SURVEYORS,
    is_resting,
    start_strand,
    survey_burst,
)
from feedline._codecs.images.jpeg.stream import peek
from feedline._codecs.images.jpeg.symbols import read_value
from feedline._codecs.images.jpeg.tables import next_symbol
from feedline._codecs.images.window_job import MAX_COMPONENTS
from feedline._compiler.language import (
    Record,
    Span,
    address_of,
    copy,
    inline,
    likely,
    reinterpret,
    span_of,
    subroutine,
)

DAMAGED = -1

_OVERLAP = 4  # MCUs of the mean size, that a strand reads of the next one's part
_SHORT_BURST = 48


def survey_size(blocks: int) -> int:
    """Return enough work memory. Most of it is touched only if no strands fall into step."""
    return SURVEYORS * END_SIZE * blocks


@inline
def _read_intervals(scan: Scan, states: Record, strands: Span, ends: Span) -> bool:
    """Find the blocks' ends, with a strand for each restart interval in turn."""
    size, started = scan.restart_interval * len(scan.blocks), 0
    for number in range(SURVEYORS):
        start_strand(strands[number], scan, states, 0, ends, 0)
    is_busy = True
    while is_busy:
        for number in range(SURVEYORS):
            strand = strands[number]
            if is_resting(strand) and strand.output < strand.end_output:
                return False
            if is_resting(strand) and started <= len(scan.restarts):
                own = ends[started * size :][:size]
                position = 8 * scan.restarts[started - 1] if started else 0
                start_strand(strand, scan, states, position, own, END_SIZE * len(own))
                started += 1
        is_busy = survey_burst(strands, LONGEST_BURST)
    return True


@inline
def _count(strand: Record, ends: Span) -> int:
    return (strand.output - address_of(ends)) // END_SIZE


@inline
def _take_over(scan: Scan, strands: Span, ends: Span, other: Record, its_ends: Span) -> None:
    """Move the first strand on until the other is in step with it, and then to where that is."""
    strand, blocks, its_count = strands[0], len(scan.blocks), _count(other, its_ends)
    theirs = blocks  # both count blocks, up to an MCU's end
    while True:
        ours = _count(strand, ends) // blocks * blocks
        end = ends[ours - 1] if ours else BAD_END
        while theirs <= its_count and its_ends[theirs - 1] < end:
            theirs += blocks
        if theirs > its_count:
            return
        if end != BAD_END and its_ends[theirs - 1] == end:
            taken = min(its_count - theirs, len(ends) - ours)
            copy(ends[ours:], its_ends[theirs:], taken)
            strand.position, strand.state = other.position, other.state
            strand.output = address_of(ends) + END_SIZE * (ours + taken)
            return
        if not survey_burst(strands, _SHORT_BURST):
            return


@inline
def _read_by_guesses(scan: Scan, states: Record, strands: Span, room: Span, count: int) -> bool:
    """Find the ends of `count` blocks, which go to the start of `room`."""
    overlap = min(_OVERLAP * len(scan.blocks) * scan.bit_count // count, scan.bit_count)
    part = (scan.bit_count - overlap) // SURVEYORS
    for number in range(SURVEYORS):
        strand = strands[number]
        start_strand(strand, scan, states, number * part, room[number * count :], END_SIZE * count)
        if number < SURVEYORS - 1:
            strand.last_position = strand.position + part + overlap
    while survey_burst(strands, min(_SHORT_BURST + part // 256, LONGEST_BURST)):
        pass
    strands[0].last_position = strands[SURVEYORS - 1].last_position
    for number in range(1, SURVEYORS):
        _take_over(scan, strands, room[:count], strands[number], room[number * count :])
    while survey_burst(strands, LONGEST_BURST):
        pass
    return strands[0].output == strands[0].end_output


@inline
def _make_marks(scan: Scan, ends: Span, index: Index, dc: Span) -> int:
    """Add up the changes in DC, which blocks start with. Return where the last one ends."""
    blocks, origin = len(scan.blocks), 8 * address_of(scan.bits)
    position, marked, next_mark, next_restart = 0, 0, 0, scan.restart_interval
    dc[0], dc[1], dc[2] = 0, 0, 0
    for mcu in range(len(ends) // blocks):
        if not likely(mcu != next_restart):
            restart = scan.restarts[mcu // scan.restart_interval - 1]
            if position + 7 >> 3 != restart:
                return DAMAGED
            position, dc[0], dc[1], dc[2] = 8 * restart, 0, 0, 0
            next_restart += scan.restart_interval
        if mcu == next_mark:
            mark, marked, next_mark = index.marks[marked], marked + 1, next_mark + index.interval
            mark.position = position
            for component in range(MAX_COMPONENTS):
                span_of(mark.dc)[component] = dc[component]
        for number in range(blocks):
            block, word = scan.blocks[number], peek(scan.bits, position)
            length, size = next_symbol(scan.tables[block.dc_table], word, word)
            dc[block.component] += read_value(word, length, size)
            if not likely(ends[mcu * blocks + number] != BAD_END):
                return DAMAGED
            position = ends[mcu * blocks + number] - origin
    return position if position <= scan.bit_count else DAMAGED


@subroutine
def survey(scan: Scan, mcus: int, index: Index, states: Record, strands: Span, work: Span) -> int:
    """Fill in the marks, and return where the last MCU ends, or DAMAGED."""
    room, count = reinterpret(work, np.int64), mcus * len(scan.blocks)
    tabulate(states, scan, END_SIZE, END_SIZE)
    if len(scan.restarts):
        is_whole = _read_intervals(scan, states, strands, room[:count])
    else:
        is_whole = _read_by_guesses(scan, states, strands, room, count)
    return _make_marks(scan, room[:count], index, span_of(strands[0].dc)) if is_whole else DAMAGED
