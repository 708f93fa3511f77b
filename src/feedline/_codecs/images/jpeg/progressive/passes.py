"""Moves through the blocks of one progressive scan, keeping the coefficients of a window."""

from typing import NamedTuple

import numpy as np

from feedline._codecs.images.jpeg.block import BAD_BLOCK
from feedline._codecs.images.jpeg.progressive.bands import (
    Band,
    refine_block,
    start_block,
)
from feedline._codecs.images.jpeg.stream import peek, top_bits
from feedline._codecs.images.jpeg.symbols import read_value
from feedline._codecs.images.jpeg.tables import next_symbol
from feedline._codecs.images.window_job import MAX_COMPONENTS
from feedline._compiler.kernel import record
from feedline._compiler.language import Record, Span, clear, inline, likely, span_of, subroutine

GRID = record(
    across=np.int64,  # a component's blocks in an MCU
    down=np.int64,
    first_mask=np.int64,
    # The blocks that are kept.
    top=np.int64,
    left=np.int64,
    rows=np.int64,
    columns=np.int64,
    first_block=np.int64,  # block 0 takes all the others
)

CURSOR = record(
    position=np.int64,
    next_restart=np.int64,  # the unit before which the next restart marker stood
    # Each component's DC value or, for AC coefficients, how many blocks have been ended already.
    carried=(np.int64, MAX_COMPONENTS),
)


class Pass(NamedTuple):
    scan: Record
    bits: Span
    restarts: Span
    tables: Span  # for each component of the scan
    grids: Span
    masks: Span  # for each block, which AC coefficients are not zero
    blocks: Span


@inline
def block_number(grid: Record, row: int, column: int) -> int:
    y, x = row - grid.top, column - grid.left
    is_kept = (y >= 0) & (y < grid.rows) & (x >= 0) & (x < grid.columns)
    return (grid.first_block + y * grid.columns + x) * is_kept


@inline
def _restart(reading: Pass, cursor: Record, position: int, ended: int) -> int:
    """Return the position after a restart marker, or BAD_BLOCK if that is not what comes next."""
    interval = reading.scan.restart_interval
    start = reading.restarts[cursor.next_restart // interval - 1]
    cursor.next_restart += interval
    return 8 * start if position + 7 >> 3 == start and not ended else BAD_BLOCK


@inline
def _read_dc(reading: Pass, member: int, position: int, values: Span, block: Span) -> int:
    word, shift = peek(reading.bits, position), reading.scan.shift
    if reading.scan.is_refinement:
        block[0] |= top_bits(word, 1) << shift
        return position + 1
    length, size = next_symbol(reading.tables[member], word, word)
    values[member] += read_value(word, length, size)
    block[0] = values[member] << shift
    # A value that leaves 16 bits would not survive in a mark.
    is_sound = (length != 0) & (values[member] + 0x8000 >> 16 == 0)
    return position + length + size if is_sound else BAD_BLOCK


@subroutine
def _read_dc_row(reading: Pass, cursor: Record, row: int) -> int:
    scan, position, values = reading.scan, cursor.position, span_of(cursor.carried)
    for column in range(scan.units_across):
        if not likely(row * scan.units_across + column != cursor.next_restart):
            position = _restart(reading, cursor, position, 0)
            clear(values, MAX_COMPONENTS)
        for member in range(scan.count):
            grid = reading.grids[span_of(scan.components)[member]]
            across, down = (grid.across, grid.down) if scan.count > 1 else (1, 1)
            for y in range(row * down, (row + 1) * down):
                for x in range(column * across, (column + 1) * across):
                    if not likely(position <= 8 * scan.size):
                        return BAD_BLOCK
                    block = reading.blocks[64 * block_number(grid, y, x) :]
                    position = _read_dc(reading, member, position, values, block)
    return position


@inline
def _read_ac_row(reading: Pass, cursor: Record, row: int, is_refinement: bool) -> int:
    scan, position, ended = reading.scan, cursor.position, span_of(cursor.carried)[0]
    grid, first = reading.grids[span_of(scan.components)[0]], row * scan.units_across
    band = Band(reading.bits, reading.tables[0], scan.first, scan.last, scan.shift)
    masks = reading.masks[grid.first_mask + first :]
    for column in range(scan.units_across):
        if not likely(first + column != cursor.next_restart):
            position = _restart(reading, cursor, position, ended)
        if not likely(position <= 8 * scan.size):
            return BAD_BLOCK
        if ended and not (is_refinement and masks[column]):
            ended -= 1
            continue
        number = block_number(grid, row, column)
        block = reading.blocks[64 * number :]
        if not is_refinement:
            position, ended, new = start_block(band, position, block)
        elif number:
            position, ended, new = refine_block(band, position, ended, masks[column], True, block)
        else:
            position, ended, new = refine_block(band, position, ended, masks[column], False, block)
        masks[column] |= new
    span_of(cursor.carried)[0] = ended
    return position


@subroutine
def _start_row(reading: Pass, cursor: Record, row: int) -> int:
    return _read_ac_row(reading, cursor, row, False)


@subroutine
def _refine_row(reading: Pass, cursor: Record, row: int) -> int:
    return _read_ac_row(reading, cursor, row, True)


@inline
def read_row(reading: Pass, cursor: Record, row: int) -> bool:
    """Read the next row of units, and return whether it was regular."""
    if reading.scan.first == 0:
        cursor.position = _read_dc_row(reading, cursor, row)
    elif reading.scan.is_refinement:
        cursor.position = _refine_row(reading, cursor, row)
    else:
        cursor.position = _start_row(reading, cursor, row)
    return cursor.position <= 8 * reading.scan.size
