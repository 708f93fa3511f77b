"""Describes a scan, and moves through its MCUs in order, decoding some and skipping the rest."""

from typing import NamedTuple

import numpy as np

from feedline._codecs.images.jpeg.block import read_block
from feedline._codecs.images.jpeg.stream import are_zeros, is_wiped, padding_after
from feedline._codecs.images.window_job import MAX_COMPONENTS, NO_END, SPARE_BYTES
from feedline._compiler.kernel import record
from feedline._compiler.language import (
    Record,
    Span,
    inline,
    likely,
    reinterpret,
    span_of,
    subroutine,
)

CURSOR = record(
    mcu=np.int64,
    position=np.int64,
    dc=(np.int64, MAX_COMPONENTS),
    next_restart=np.int64,  # the MCU before which the next restart marker stood
)

MAX_BLOCKS = 6

BLOCK = record(
    component=np.int64,
    dc_table=np.int64,
    ac_table=np.int64,
    start=np.int64,  # where the first MCU's coefficients go
    stride=np.int64,  # and how much further each next MCU's
)

NEVER = 1 << 40

DOUBTFUL = -2


class Scan(NamedTuple):
    bits: Span
    bit_count: int
    tables: Span
    blocks: Span  # a BLOCK for each block of an MCU
    places: Span
    restart_interval: int  # NEVER if there are no restart markers
    restarts: Span


@inline
def _read_mcus(scan: Scan, cursor: Record, count: int, keep: bool, coefficients: Span) -> bool:
    position, dc = cursor.position, span_of(cursor.dc)
    for column in range(count):
        mcu = cursor.mcu + column
        if not likely(mcu != cursor.next_restart):
            restart = scan.restarts[mcu // scan.restart_interval - 1]
            if position + 7 >> 3 != restart:
                return False
            position, dc[0], dc[1], dc[2] = 8 * restart, 0, 0, 0
            cursor.next_restart += scan.restart_interval
        for number in range(len(scan.blocks)):
            block = scan.blocks[number]
            target = coefficients[block.start + column * block.stride if keep else 0 :]
            dc_table, ac_table = scan.tables[block.dc_table], scan.tables[block.ac_table]
            position, change = read_block(
                scan.bits, position, dc_table, ac_table, keep, target, scan.places
            )
            if not likely(position <= scan.bit_count):
                return False
            dc[block.component] += change
            if keep:
                target[scan.places[0]] = dc[block.component]
    cursor.position = position
    cursor.mcu += count
    return True


@subroutine
def decode_mcus(scan: Scan, cursor: Record, count: int, coefficients: Span) -> bool:
    """Decode the next MCUs into the coefficient rows, and return whether they were regular."""
    return _read_mcus(scan, cursor, count, True, coefficients)


@subroutine
def skip_to(scan: Scan, cursor: Record, mcu: int) -> bool:
    """Read on to an MCU, and return whether those before it were regular."""
    return _read_mcus(scan, cursor, mcu - cursor.mcu, False, reinterpret(scan.bits[:0], np.int16))


@inline
def judge_ending(header: Record, scan: Scan, position: int, has_end: bool) -> int:
    """Given where the last MCU ends, return 0, why the file is suspect, or DOUBTFUL.

    Spare bytes are plainly harmless if a writer's padding comes before them. Otherwise they may be
    blocks that damage has shifted, which `walk` looks into.
    """
    end, size = position + 7 >> 3, scan.bit_count >> 3
    if end < size:
        padding, ones = padding_after(scan.bits, position)
        if is_wiped(scan.bits, end) or not (padding == ones or are_zeros(scan.bits[end:size])):
            return DOUBTFUL
    return SPARE_BYTES * (end < size or header.has_litter != 0) if has_end else NO_END
