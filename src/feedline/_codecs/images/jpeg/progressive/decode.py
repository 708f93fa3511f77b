"""The kernel that decodes one window of one progressive JPEG.

The scans share the marks of the seek index equally. Those are at the same rows of MCUs in every
scan, since a refinement can be read only where the earlier scans have been.
"""

from typing import NamedTuple

import numpy as np

from feedline._codecs.images.jpeg import stream
from feedline._codecs.images.jpeg.progressive import progression
from feedline._codecs.images.jpeg.progressive.passes import (
    CURSOR,
    GRID,
    Pass,
    block_number,
    read_row,
)
from feedline._codecs.images.jpeg.progressive.progression import MOST_SCANS, SCAN, list_scans
from feedline._codecs.images.jpeg.seeking.index import Index, conclude, index_size, open_index
from feedline._codecs.images.jpeg.tables import TABLE, build_symbols
from feedline._codecs.images.jpeg.window import (
    Window,
    by_rows,
    count_mcus,
    open_window,
    transform_row,
    window_size,
    write_ready,
)
from feedline._codecs.images.window_job import (
    IRREGULAR,
    JOB,
    MAX_COMPONENTS,
    PROGRESSIVE,
    SPARE_BYTES,
    is_settled,
)
from feedline._compiler.kernel import DONE, carve, kernel
from feedline._compiler.language import (
    Record,
    Span,
    clear,
    inline,
    load,
    load_block,
    reinterpret,
    span_of,
    store,
    store_block,
    subroutine,
)

_TABLES_SIZE, _GRIDS_SIZE = MAX_COMPONENTS * TABLE.itemsize, MAX_COMPONENTS * GRID.itemsize
_SCANS_SIZE, _CURSOR_SIZE = MOST_SCANS * SCAN.itemsize, CURSOR.itemsize
_BLOCK_SIZE = 2 * 64


class _Rows(NamedTuple):
    """The rows of MCUs to read of each scan."""

    first: int
    end: int
    per_mark: int
    marks_per_scan: int  # there is none for row 0


def work_size(file_size: int, jobs: np.ndarray) -> int:
    """Return enough work memory for any of these jobs; `decode_progressive` carves it up."""
    headers = jobs["header"]
    across, down = headers["blocks_across"], headers["blocks_down"]
    mcus = count_mcus(headers["width"], across) * count_mcus(headers["height"], down)
    kept = (count_mcus(jobs["width"], across) + 2) * (count_mcus(jobs["height"], down) + 2)
    blocks = (8 * mcus + _BLOCK_SIZE * kept) * (across * down + headers["components"] - 1)
    fixed = _TABLES_SIZE + _SCANS_SIZE + progression.WORK_SIZE + 2048 + stream.PADDING
    fixed += index_size(file_size, int(mcus.max()))
    return fixed + window_size(int(jobs["width"].max())) + int(blocks.max()) + 3 * file_size


@inline
def _lay_out(header: Record, window: Window, mcu_count: int, grids: Span) -> tuple[int, int]:
    """Describe each component's blocks. Return how many there are, and how many need memory."""
    masks, blocks = 0, 1
    for component in range(header.components):
        grid = grids[component]
        grid.across = 1 if component else header.blocks_across
        grid.down = 1 if component else header.blocks_down
        grid.top, grid.left = window.first_row * grid.down, window.first_column * grid.across
        grid.rows, grid.columns = (
            window.end_row * grid.down - grid.top,
            window.columns * grid.across,
        )
        grid.first_mask, grid.first_block = masks, blocks
        masks += mcu_count * grid.across * grid.down
        blocks += grid.rows * grid.columns
    return masks, blocks


@inline
def _choose_rows(job: Record, window: Window, index: Index, scan_count: int) -> _Rows:
    mcus_down = count_mcus(job.header.height, job.header.blocks_down)
    marks_per_scan = len(index.marks) // scan_count
    per_mark = (mcus_down + marks_per_scan) // (marks_per_scan + 1)
    first = window.first_row // per_mark * per_mark if index.is_found else 0
    must_check = job.checks_rest != 0 and not index.is_found
    return _Rows(first, mcus_down if must_check else window.end_row, per_mark, marks_per_scan)


@inline
def _build_tables(scan: Record, data: Span, tables: Span) -> bool:
    has_codes = scan.first != 0 or not scan.is_refinement
    for member in range(scan.count if has_codes else 0):
        place = span_of(scan.codes)[member]
        if not (place and build_symbols(tables[member], data[place:], scan.first != 0)):
            return False
    return True


@inline
def _read_scan(reading: Pass, cursor: Record, rows: _Rows, marks: Span, makes_marks: bool) -> bool:
    scan, carried = reading.scan, span_of(cursor.carried)
    down = reading.grids[span_of(scan.components)[0]].down if scan.count == 1 else 1
    first, end = rows.first * down, min(rows.end * down, scan.units_down)
    per_mark, interval = rows.per_mark * down, scan.restart_interval
    cursor.position = marks[first // per_mark - 1].position if first else 0
    for member in range(MAX_COMPONENTS):
        carried[member] = span_of(marks[first // per_mark - 1].dc)[member] if first else 0
    cursor.next_restart = max(first * scan.units_across - 1, 0) // interval * interval + interval
    for row in range(first, end):
        if makes_marks and row and row % per_mark == 0:
            mark = marks[row // per_mark - 1]
            mark.position = cursor.position
            for member in range(MAX_COMPONENTS):
                span_of(mark.dc)[member] = carried[member]
        if not read_row(reading, cursor, row):
            return False
    is_used_up = cursor.position + 7 >> 3 == scan.size and not (scan.first and carried[0])
    return is_used_up or end < scan.units_down


@subroutine
def _place_blocks(header: Record, window: Window, grids: Span, blocks: Span, row: int) -> None:
    """Move a row of MCUs to the window's coefficients."""
    for part in range(header.blocks_down + header.components - 1):
        component = max(part - header.blocks_down + 1, 0)
        grid = grids[component]
        first = block_number(grid, row if component else row * grid.down + part, grid.left)
        target = window.coefficients[window.pitch + part * window.section :]
        for column in range(grid.columns):
            coded = load(blocks, 64 * (first + column), 64)
            store(blocks, 0, by_rows(coded, coded))
            store_block(target, 8 * column, window.pitch, load_block(blocks, 0, 8, 8, 8))


@kernel(JOB)
def decode_progressive(job: Record, data: Span, target: Span, work: Span) -> int:
    if is_settled(job, PROGRESSIVE, target):
        return DONE
    header = job.header
    mcus_across = count_mcus(header.width, header.blocks_across)
    mcu_count = mcus_across * count_mcus(header.height, header.blocks_down)

    tables, work = carve(work, _TABLES_SIZE)
    scans, work = carve(work, _SCANS_SIZE)
    listing, work = carve(work, progression.WORK_SIZE)
    grids, work = carve(work, _GRIDS_SIZE)
    cursors, work = carve(work, _CURSOR_SIZE)
    index, work = open_index(job, mcu_count, data, work)
    window, work = open_window(job, data, 1, 0, work)
    tables, scans = reinterpret(tables, TABLE), reinterpret(scans, SCAN)[:MOST_SCANS]
    grids, cursor = reinterpret(grids, GRID), reinterpret(cursors, CURSOR)[0]
    mask_count, block_count = _lay_out(header, window, mcu_count, grids)
    masks, work = carve(work, 8 * mask_count)
    blocks, work = carve(work, _BLOCK_SIZE * block_count)
    restarts, bits = carve(work, 2 * len(data))  # a marker takes two bytes, and its place four
    masks, blocks = reinterpret(masks, np.int64), reinterpret(blocks, np.int16)
    restarts = reinterpret(restarts, np.int32)

    scan_count = list_scans(header, data, scans, bits, restarts, listing)
    if scan_count == 0:
        return IRREGULAR
    clear(masks, len(masks))
    clear(blocks, len(blocks))
    rows = _choose_rows(job, window, index, scan_count)
    for number in range(scan_count):
        scan, marks = scans[number], index.marks[number * rows.marks_per_scan :]
        coded, own_restarts = bits[scan.start :], restarts[scan.first_restart :]
        reading = Pass(scan, coded, own_restarts, tables, grids, masks, blocks)
        if not _build_tables(scan, data, tables):
            return IRREGULAR
        if not _read_scan(reading, cursor, rows, marks, index.is_wanted):
            return IRREGULAR
    if conclude(job, index, SPARE_BYTES * (header.has_litter != 0)) != DONE:
        return IRREGULAR

    written = job.top
    for row in range(window.first_row, window.end_row):
        _place_blocks(header, window, grids, blocks, row)
        if not transform_row(job, window, row):
            return IRREGULAR
        written = write_ready(job, window, row, written, target)
    return DONE
