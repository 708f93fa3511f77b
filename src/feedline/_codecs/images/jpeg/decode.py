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
    decode_means,
    judge_ending,
    jump_towards,
    skip_to,
)
from feedline._codecs.images.jpeg.seeking.index import claim_index, publish
from feedline._codecs.images.jpeg.tables import TABLE, build_table, is_built_from
from feedline._codecs.images.jpeg.window import (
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
    finish,
    is_settled,
)
from feedline._compiler.kernel import DONE, carve, kernel
from feedline._compiler.language import Record, Span, clear, inline, reinterpret, span_of
from feedline._runtime.chain import KEPT_WORK_SIZE

_TABLE_COUNT = 2 * MAX_COMPONENTS
TABLES_SIZE = _TABLE_COUNT * TABLE.itemsize
_BLOCKS_SIZE, _CURSOR_SIZE = MAX_BLOCKS * BLOCK.itemsize, CURSOR.itemsize


def work_size(file_size: int, width: int, restarts: int) -> int:
    """Return enough work memory for a window `width` wide; `decode_window` carves it up."""
    return TABLES_SIZE + 2048 + window_size(width) + 4 * restarts + file_size + stream.PADDING


@inline
def _prepare_table(
    data: Span, places: Span, component: int, is_ac: bool, tables: Span, built: Span
) -> int:
    """Return the number of a component's lookup table, or -1. It may be left from another file."""
    owner = 0
    while places[owner] != places[component]:
        owner += 1
    number, definition = 2 * owner + is_ac, data[places[component] :]
    if owner == component and not (built[number] and is_built_from(tables[number], definition)):
        built[number] = build_table(tables[number], definition, is_ac)
    return number if built[number] else -1


@inline
def prepare_blocks(
    header: Record, data: Span, tables: Span, built: Span, blocks: Span, section: int
) -> int:
    """Describe the blocks of an MCU and return how many there are, or 0 for a bad table."""
    count = 0
    for component in range(header.components):
        dc = _prepare_table(data, span_of(header.dc_codes), component, False, tables, built)
        ac = _prepare_table(data, span_of(header.ac_codes), component, True, tables, built)
        if dc < 0 or ac < 0:
            return 0
        across = header.blocks_across if component == 0 else 1
        for number in range(across * header.blocks_down if component == 0 else 1):
            block = blocks[count]
            block.component, block.dc_table, block.ac_table = component, dc, ac
            row = number // across if component == 0 else header.blocks_down + component - 1
            block.start, block.stride = row * section + 8 * (number % across), 8 * across
            count += 1
    return count


@kernel(JOB)
def decode_window(job: Record, data: Span, target: Span, work: Span) -> int:
    if is_settled(job, BASELINE, target):
        return DONE
    header = job.header
    mcus_across = count_mcus(header.width, header.blocks_across)
    mcu_count = mcus_across * count_mcus(header.height, header.blocks_down)
    restart_interval = header.restart_interval if header.restart_interval else NEVER
    restart_count = (mcu_count - 1) // restart_interval

    built, work = carve(work, KEPT_WORK_SIZE)
    tables, work = carve(work, TABLES_SIZE)
    blocks, work = carve(work, _BLOCKS_SIZE)
    cursors, work = carve(work, _CURSOR_SIZE)
    window, work = open_window(job, data, work)
    restarts, bits = carve(work, 4 * restart_count)
    tables, blocks = reinterpret(tables, TABLE), reinterpret(blocks, BLOCK)
    restarts = reinterpret(restarts, np.int32)[:restart_count]
    index, columns = claim_index(job, mcu_count, data, bits), window.columns

    bytes_needed = NEVER
    if index.is_followed:
        end = (window.end_row - 1) * mcus_across + window.first_column + columns
        mark_after = end // job.mark_interval + 1
        if mark_after < len(index.marks):
            bytes_needed = index.marks[mark_after].position // 8 + 8
    byte_count, has_end = stream.unstuff(data[header.scan_start :], bits, bytes_needed, restarts)
    block_count = prepare_blocks(header, data, tables, built, blocks, window.section)
    if byte_count == stream.IRREGULAR or block_count == 0:
        return IRREGULAR
    clear(cursors, len(cursors))
    cursor = reinterpret(cursors, CURSOR)[0]
    cursor.next_restart, cursor.next_mark = restart_interval, 0 if index.is_being_built else NEVER
    scan = Scan(
        bits,
        8 * byte_count,
        tables,
        blocks[:block_count],
        window.places,
        window.coefficients,
        restart_interval,
        restarts,
        index.marks,
        job.mark_interval,
    )

    side, written = 8 // job.reduction, job.top  # a block has `side` rows of samples
    for row in range(window.first_row, window.end_row):
        first = row * mcus_across + window.first_column
        if index.is_followed:
            jump_towards(scan, cursor, first)
        if not skip_to(scan, cursor, first):
            return IRREGULAR
        if not (
            decode_means(scan, cursor, columns) if side == 1 else decode_mcus(scan, cursor, columns)
        ):
            return IRREGULAR
        if side < 8:
            reduce_row(job, window, row)
            clear(window.coefficients, 3 * window.pitch * (side > 1))
        elif not transform_row(job, window, row):
            return IRREGULAR
        written = write_ready(job, window, row, written, target)

    must_check = index.is_being_built or (job.checks_rest != 0 and not index.is_followed)
    if not must_check:
        return DONE
    if not skip_to(scan, cursor, mcu_count):
        return IRREGULAR
    suspicion = judge_ending(header, scan, cursor, has_end)
    if suspicion == DOUBTFUL:
        return IRREGULAR
    publish(index)
    return finish(job, suspicion)
