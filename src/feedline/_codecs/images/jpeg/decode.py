"""The kernel that decodes one window of one baseline JPEG."""

import numpy as np

from feedline._codecs.images.jpeg import stream
from feedline._codecs.images.jpeg.reduced import reduce_row
from feedline._codecs.images.jpeg.scan import (
    BLOCK,
    CURSOR,
    DOUBTFUL,
    MAX_BLOCKS,
    NEVER,
    Scan,
    decode_mcus,
    judge_ending,
    skip_to,
)
from feedline._codecs.images.jpeg.seeking.index import (
    FURTHEST_MARKS,
    SMALLEST_FILE,
    Index,
    conclude,
    index_size,
    open_index,
)
from feedline._codecs.images.jpeg.strands.rows import NEXT_RUN, RING, Rows, decode_row, start_rows
from feedline._codecs.images.jpeg.strands.states import STATES
from feedline._codecs.images.jpeg.strands.steps import STRAND, SURVEYORS
from feedline._codecs.images.jpeg.strands.survey import DAMAGED, survey, survey_size
from feedline._codecs.images.jpeg.tables import TABLE, build_tables, is_built_from
from feedline._codecs.images.jpeg.window import (
    Window,
    count_mcus,
    open_window,
    transform_row,
    window_size,
    write_ready,
)
from feedline._codecs.images.window_job import (
    BASELINE,
    IRREGULAR,
    JOB,
    MAX_COMPONENTS,
    is_settled,
)
from feedline._compiler.kernel import DONE, carve, kernel
from feedline._compiler.language import (
    Record,
    Span,
    clear,
    inline,
    reinterpret,
    span_of,
    subroutine,
)
from feedline._runtime.chain import KEPT_WORK_SIZE

_TABLES_SIZE = 2 * MAX_COMPONENTS * TABLE.itemsize
_BLOCKS_SIZE, _CURSOR_SIZE = MAX_BLOCKS * BLOCK.itemsize, CURSOR.itemsize
_STATES_SIZE, _STRANDS_SIZE = STATES.itemsize, SURVEYORS * STRAND.itemsize
_NEXT_RUN_SIZE = NEXT_RUN.itemsize


def work_size(file_size: int, width: int, area: int) -> int:
    """Return enough work memory for a window `width` wide; `decode_window` carves it up."""
    mcus = area // 64
    fixed = _TABLES_SIZE + _STATES_SIZE + _STRANDS_SIZE + 2048 + stream.PADDING
    walking = index_size(file_size, mcus) + 4 * mcus + survey_size(MAX_COMPONENTS * mcus)
    return fixed + window_size(width, RING, FURTHEST_MARKS) + walking + file_size


@inline
def _prepare_tables(header: Record, data: Span, component: int, tables: Span, built: Span) -> int:
    """Return the number of a component's DC table, or -1. It may be left from another file."""
    dc_codes, ac_codes, owner = span_of(header.dc_codes), span_of(header.ac_codes), 0
    while dc_codes[owner] != dc_codes[component] or ac_codes[owner] != ac_codes[component]:
        owner += 1
    if owner == component:
        dc, ac = tables[2 * owner], tables[2 * owner + 1]
        dc_code, ac_code = data[dc_codes[owner] :], data[ac_codes[owner] :]
        if not (built[owner] and is_built_from(dc, dc_code) and is_built_from(ac, ac_code)):
            built[owner] = build_tables(dc, ac, dc_code, ac_code)
    return 2 * owner if built[owner] else -1


@inline
def _prepare_blocks(
    header: Record, data: Span, tables: Span, built: Span, blocks: Span, section: int
) -> int:
    """Describe the blocks of an MCU and return how many there are, or 0 for a bad table."""
    count = 0
    for component in range(header.components):
        dc = _prepare_tables(header, data, component, tables, built)
        if dc < 0:
            return 0
        across = header.blocks_across if component == 0 else 1
        for number in range(across * header.blocks_down if component == 0 else 1):
            block = blocks[count]
            block.component, block.dc_table, block.ac_table = component, dc, dc + 1
            row = number // across if component == 0 else header.blocks_down + component - 1
            block.start, block.stride = row * section + 8 * (number % across), 8 * across
            count += 1
    return count


@subroutine
def _write_row(job: Record, window: Window, row: int, written: int, target: Span) -> int:
    """Turn a row of MCUs into pixels. Return the next row of those to write, or -1."""
    if job.reduction > 1:
        reduce_row(job, window, row)
    elif not transform_row(job, window, row):
        return -1
    return write_ready(job, window, row, written, target)


@inline
def _decode_in_order(job: Record, scan: Scan, window: Window, cursor: Record, target: Span) -> bool:
    mcus_across, written = count_mcus(job.header.width, job.header.blocks_across), job.top
    for row in range(window.first_row, window.end_row):
        if not skip_to(scan, cursor, row * mcus_across + window.first_column):
            return False
        if not decode_mcus(scan, cursor, window.columns, window.coefficients):
            return False
        written = _write_row(job, window, row, written, target)
        if written < 0:
            return False
    return True


@inline
def _decode_by_strands(job: Record, rows: Rows, target: Span) -> bool:
    start_rows(rows)
    written = job.top
    for row in range(rows.window.first_row, rows.window.end_row):
        if not decode_row(rows, row):
            return False
        written = _write_row(job, rows.window, row, written, target)
        if written < 0:
            return False
    return True


@inline
def _bytes_needed(index: Index, window: Window, mcus_across: int) -> int:
    end = (window.end_row - 1) * mcus_across + window.first_column + window.columns
    after = end // index.interval + 1
    is_known = index.is_found and after < len(index.marks)
    return index.marks[after].position // 8 + 8 if is_known else NEVER


@kernel(JOB)
def decode_window(job: Record, data: Span, target: Span, work: Span) -> int:
    if is_settled(job, BASELINE, target):
        return DONE
    header, is_small = job.header, len(data) < SMALLEST_FILE
    mcus_across = count_mcus(header.width, header.blocks_across)
    mcu_count = mcus_across * count_mcus(header.height, header.blocks_down)
    restart_interval = header.restart_interval if header.restart_interval else NEVER
    restart_count = (mcu_count - 1) // restart_interval

    built, work = carve(work, KEPT_WORK_SIZE)
    tables, work = carve(work, _TABLES_SIZE)
    blocks, work = carve(work, _BLOCKS_SIZE)
    index, work = open_index(job, mcu_count, data, work)
    ring, lead = (1, 0) if is_small else (RING, index.interval - 1)
    window, work = open_window(job, data, ring, lead, work)
    restarts, work = carve(work, 4 * restart_count)
    bits, work = carve(work, len(data) + stream.PADDING)
    tables, blocks = reinterpret(tables, TABLE), reinterpret(blocks, BLOCK)
    restarts = reinterpret(restarts, np.int32)[:restart_count]

    needed = _bytes_needed(index, window, mcus_across)
    byte_count, has_end = stream.unstuff(data[header.scan_start :], bits, needed, restarts)
    blocks = blocks[: _prepare_blocks(header, data, tables, built, blocks, window.section)]
    if byte_count == stream.IRREGULAR or len(blocks) == 0:
        return IRREGULAR
    scan = Scan(bits, 8 * byte_count, tables, blocks, window.places, restart_interval, restarts)

    if is_small:
        clear(work, _CURSOR_SIZE)
        cursor = reinterpret(work, CURSOR)[0]
        cursor.next_restart = restart_interval
        if not _decode_in_order(job, scan, window, cursor, target):
            return IRREGULAR
        if not skip_to(scan, cursor, mcu_count):
            return IRREGULAR
        suspicion = judge_ending(header, scan, cursor.position, has_end)
        return IRREGULAR if suspicion == DOUBTFUL else conclude(job, index, suspicion)

    states, work = carve(work, _STATES_SIZE)
    strands, work = carve(work, _STRANDS_SIZE)
    runs, work = carve(work, _NEXT_RUN_SIZE)
    states, strands = reinterpret(states, STATES)[0], reinterpret(strands, STRAND)
    suspicion = 0
    if not index.is_found:
        end = survey(scan, mcu_count, index, states, strands, work)
        suspicion = DOUBTFUL if end == DAMAGED else judge_ending(header, scan, end, has_end)
    if suspicion == DOUBTFUL or conclude(job, index, suspicion) != DONE:
        return IRREGULAR
    stride, next_run = 8 * header.blocks_across, reinterpret(runs, NEXT_RUN)[0]
    rows = Rows(scan, index, window, mcus_across, stride, states, strands, next_run)
    return DONE if _decode_by_strands(job, rows, target) else IRREGULAR
