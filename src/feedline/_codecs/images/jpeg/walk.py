"""Reads the codes of one scan of any Huffman-coded JPEG, and copies it without its spare bytes.

It is slower than the decoders, and makes no pixels. It is for files that something is odd about.
"""

from typing import NamedTuple

import numpy as np

from feedline._codecs.images.jpeg import stream
from feedline._codecs.images.jpeg.block import BAD_BLOCK
from feedline._codecs.images.jpeg.header import FIRST_RESTART
from feedline._codecs.images.jpeg.progressive.bands import (
    Band,
    next_symbol,
    refine_block,
    start_block,
)
from feedline._codecs.images.jpeg.scan import NEVER
from feedline._codecs.images.jpeg.tables import TABLE, build_symbols
from feedline._compiler.kernel import DONE, carve, kernel, record
from feedline._compiler.language import (
    Record,
    Span,
    inline,
    reinterpret,
    span_at,
    span_of,
    subroutine,
)

MOST_MEMBERS = 4
DEFINITION_SIZE = 16 + 256
FIRST_MARKER = 0xC0  # after 0xFF, a lower code is only litter

JOB = record(
    members=np.int64,  # the scan's components
    blocks=(np.int64, MOST_MEMBERS),  # of each, in a unit
    definitions=(np.uint8, 2 * MOST_MEMBERS * DEFINITION_SIZE),  # each one's DC and AC codes
    first=np.int64,  # the band of coefficients, which is 0 to 63 if the file is not progressive
    last=np.int64,
    is_refinement=np.int64,
    units=np.int64,
    restart_interval=np.int64,  # in units
    masks=np.int64,  # the address of a word for each unit, and one more, if the band has no DC
    work=np.int64,  # the address of WORK_SIZE bytes more than the source has
    findings=np.int64,  # the address of a FINDINGS
)

FINDINGS = record(
    read=np.int64,  # up to the marker after the scan
    written=np.int64,
    has_spare=np.int64,
    ends_in_padding=np.int64,  # of ones, or of zeros
)

BREAKS_A_RULE, LACKS_BLOCKS, IS_SHIFTED = 1, 2, 3

_TABLES_SIZE, _FINDINGS_SIZE = 2 * MOST_MEMBERS * TABLE.itemsize, FINDINGS.itemsize
WORK_SIZE = _TABLES_SIZE + 256 + stream.PADDING


class _Reading(NamedTuple):
    bits: Span
    tables: Span
    masks: Span  # for each block, which AC coefficients are not zero
    discards: Span


@inline
def _skip_block(job: Record, reading: _Reading, member: int, position: int) -> int:
    """Return the position after a block of a scan that has DC coefficients."""
    if job.is_refinement:
        return position + 1
    word = stream.peek(reading.bits, position)
    length, size = next_symbol(reading.tables[2 * member], word, word)
    if length == 0:
        return BAD_BLOCK
    position, ended = position + length + size, 0
    if job.last:
        band = Band(reading.bits, reading.tables[2 * member + 1], 1, job.last, 0)
        position, ended, _ = start_block(band, position, reading.discards)
    return BAD_BLOCK if ended else position


@subroutine
def _skip_units(
    job: Record, reading: _Reading, first: int, end: int, position: int, bit_count: int
) -> int:
    """Return the position after some units, or more than `bit_count`."""
    band, ended = Band(reading.bits, reading.tables[1], job.first, job.last, 0), 0
    for unit in range(first, end):
        for member in range(job.members):
            for _ in range(span_of(job.blocks)[member]):
                if position > bit_count:
                    return position
                if job.first == 0:
                    position = _skip_block(job, reading, member, position)
                elif job.is_refinement:
                    position, ended, new = refine_block(
                        band, position, ended, reading.masks[unit], False, reading.discards
                    )
                    reading.masks[unit] |= new
                elif ended:
                    ended -= 1
                else:
                    position, ended, new = start_block(band, position, reading.discards)
                    reading.masks[unit] |= new
    return BAD_BLOCK if ended else position


@inline
def _is_shifted(job: Record, reading: _Reading, position: int, size: int) -> bool:
    """Return whether what follows the last unit is more units, which damage has pushed along.

    Huffman codes fall back into step after damage. So such a stream has no padding where its units
    run out, and reads on to padding in its last byte. Neither is so of spare bytes, but by chance.
    """
    padding, ones = stream.padding_after(reading.bits, position)
    if padding == ones or stream.are_zeros(reading.bits[position + 7 >> 3 : size]):
        return False
    while position <= 8 * size:
        padding, ones = stream.padding_after(reading.bits, position)
        if position + 7 >> 3 == size and padding == ones:
            return True
        if job.first:
            reading.masks[job.units] = 0
        position = _skip_units(job, reading, job.units, job.units + 1, position, 8 * size)
    return False


@inline
def _build_tables(job: Record, tables: Span) -> bool:
    for number in range(2 * job.members):
        definition = span_of(job.definitions)[number * DEFINITION_SIZE :]
        if not build_symbols(tables[number], definition, number % 2 == 1):
            return False
    return True


@inline
def _stuff(data: Span, target: Span, at: int) -> int:
    for byte in range(len(data)):
        target[at], target[at + 1] = data[byte], 0
        at += 1 + (data[byte] == 0xFF)
    return at


@kernel(JOB)
def walk_scan(job: Record, coded: Span, clean: Span, _work: Span) -> int:
    """`clean` needs two bytes more than `coded` has."""
    found = reinterpret(span_at(job.findings, _FINDINGS_SIZE), FINDINGS)[0]
    tables, work = carve(span_at(job.work, WORK_SIZE + len(coded)), _TABLES_SIZE)
    discards, bits = carve(work, 2 * 64)
    masks = reinterpret(span_at(job.masks, 8 * (job.units + 1) * (job.first > 0)), np.int64)
    reading = _Reading(bits, reinterpret(tables, TABLE), masks, reinterpret(discards, np.int16))
    no_restarts = reinterpret(work[:0], np.int32)
    if not _build_tables(job, reading.tables):
        return BREAKS_A_RULE
    at = 0
    for first in range(0, job.units, job.restart_interval):
        if first:
            marker = FIRST_RESTART + (first // job.restart_interval - 1) % 8
            if at == len(coded) or coded[at] != marker:
                return LACKS_BLOCKS
            clean[found.written], clean[found.written + 1] = 0xFF, marker
            at, found.written = at + 1, found.written + 2
        size, read = stream.unstuff_scan(coded[at:], bits, NEVER, no_restarts)
        end = min(first + job.restart_interval, job.units)
        position = _skip_units(job, reading, first, end, 0, 8 * size)
        if position > 8 * size:
            return BREAKS_A_RULE if position >= BAD_BLOCK else LACKS_BLOCKS
        at, used = at + read, position + 7 >> 3
        if used < size and stream.is_wiped(bits, used):
            return LACKS_BLOCKS
        if used < size and _is_shifted(job, reading, position, size):
            return IS_SHIFTED
        padding, ones = stream.padding_after(bits, position)
        found.ends_in_padding = padding == ones or padding == 0
        found.has_spare |= used < size
        found.written = _stuff(bits[:used], clean, found.written)
        while at < len(coded) and coded[at] < FIRST_MARKER:
            _, read = stream.unstuff_scan(coded[at + 1 :], bits, NEVER, no_restarts)
            at, found.has_spare = at + 1 + read, 1
    found.read = at - (at < len(coded))
    return DONE
