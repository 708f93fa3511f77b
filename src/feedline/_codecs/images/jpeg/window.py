"""Finds the MCUs that a window needs, and turns their coefficients into pixels, a row at a time."""

from typing import Any, NamedTuple

import numpy as np

from feedline._codecs.images.jpeg.idct import WIDTH, ZIGZAG, transform_blocks
from feedline._codecs.images.jpeg.planes import (
    MARGIN,
    RING_ROWS,
    SLACK,
    Planes,
    plane_row,
    write_rows,
)
from feedline._codecs.images.jpeg.tables import PLACES
from feedline._codecs.images.window_job import MAX_COMPONENTS
from feedline._compiler.kernel import carve, round_up
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    clear,
    convert,
    inline,
    load,
    load_block,
    reinterpret,
    shuffler,
    span_of,
    store,
    store_block,
)

_QUANTIZER_SIZE = 8 * WIDTH

by_rows = shuffler(np.argsort(ZIGZAG).tolist())
"""Rearranges a block that is in coded order."""


class Window(NamedTuple):
    first_row: int  # in MCUs
    end_row: int
    first_column: int
    columns: int
    # For each of `ring` rows of MCUs, nine rows, `pitch` apart, of which the first takes discards.
    # Each has a `section` for each row of luma blocks in an MCU, then one for each chroma.
    coefficients: Span
    ring: int
    lead: int  # room before each section, for MCUs to the left of the window
    pitch: int
    section: int
    places: Span  # of a block's coefficients in those rows, by their numbers in coded order
    quantizers: Span
    planes: Planes


@inline
def count_mcus(pixels: Any, blocks: Any) -> Any:
    return (pixels + 8 * blocks - 1) // (8 * blocks)


def window_size(width: int, ring: int = 1, lead_mcus: int = 0) -> int:
    """Return enough work memory for `open_window`."""
    row = width + 64 + MARGIN + SLACK + 128
    coefficients = ring * 9 * 2 * 4 * (row + 16 * lead_mcus)
    return 6144 + coefficients + (MAX_COMPONENTS * RING_ROWS + 5) * row


@inline
def quantizer_of(header: Record, data: Span, component: int, number: int) -> int:
    """Return the factor of a coefficient, by its number in coded order."""
    table = data[span_of(header.quantizers)[component] :]
    is_wide = table[0] >> 4
    return table[2 * number + 1] << 8 | table[2 * number + 2] if is_wide else table[number + 1]


@inline
def _lay_out_places(pitch: int, places: Span) -> None:
    """Say where coefficients go. Row 0 takes the discards."""
    clear(places, PLACES)
    for first in range(0, 64, LANES):
        place = convert(load(span_of(ZIGZAG), first, LANES), np.int32)
        store(places, first, ((place >> 3) + 1) * pitch + (place & 7))


@inline
def _lay_out_quantizers(header: Record, data: Span, component: int, quantizers: Span) -> None:
    """Write a block of factors by rows, and repeat each row across a vector."""
    table = data[span_of(header.quantizers)[component] :]
    if table[0] >> 4:
        for number in range(64):
            quantizers[number] = quantizer_of(header, data, component, number)
        factors = load(quantizers, 0, 64)
    else:
        factors = convert(load(table, 1, 64), np.int16)
    store(quantizers, 0, by_rows(factors, factors))
    rows = load_block(quantizers, 0, 8, 8, 8)
    for lane in range(0, WIDTH, 8):
        store_block(quantizers, lane, WIDTH, rows)


@inline
def mcu_range(start: Any, count: Any, size: Any, blocks: Any, reduction: int) -> tuple[Any, Any]:
    """Return the MCUs that a range of pixels needs, with the neighbours that upsampling reads.

    Outside kernels, it takes arrays.
    """
    start, count, margin = start * reduction, count * reduction, (blocks - 1) * (reduction == 1)
    first, end = np.maximum(start - margin, 0), np.minimum(start + count + margin, size)
    return first // (8 * blocks), count_mcus(end, blocks)


@inline
def open_window(
    job: Record, data: Span, ring: int, lead_mcus: int, work: Span
) -> tuple[Window, Span]:
    """Return a job's window, with all its coefficients zero, and the rest of the work memory."""
    header = job.header
    across, down = header.blocks_across, header.blocks_down
    first_column, end_column = mcu_range(job.left, job.width, header.width, across, job.reduction)
    first_row, end_row = mcu_range(job.top, job.height, header.height, down, job.reduction)
    columns = end_column - first_column
    lead = round_up(8 * across * lead_mcus, 32)
    width = round_up(8 * across * columns, across * WIDTH)
    # An odd number of cache lines spreads the rows over the cache.
    pitch = round_up((lead + width) * (down + header.components - 1), 32) | 32
    plane_pitch = round_up(MARGIN + width + SLACK, 64) | 64

    places, work = carve(work, 4 * PLACES)
    quantizers, work = carve(work, 2 * MAX_COMPONENTS * _QUANTIZER_SIZE)
    coefficients, work = carve(work, 2 * 9 * pitch * ring)
    samples, work = carve(work, MAX_COMPONENTS * RING_ROWS * plane_pitch)
    upsampled, work = carve(work, 2 * plane_pitch)
    spare, work = carve(work, 3 * plane_pitch)
    places, quantizers = reinterpret(places, np.int32), reinterpret(quantizers, np.int16)
    _lay_out_places(pitch, places)
    for component in range(header.components):
        _lay_out_quantizers(header, data, component, quantizers[component * _QUANTIZER_SIZE :])
    clear(coefficients, len(coefficients))
    left = 8 // job.reduction * across * first_column
    window = Window(
        first_row,
        end_row,
        first_column,
        columns,
        reinterpret(coefficients, np.int16),
        ring,
        lead,
        pitch,
        lead + width,
        places,
        quantizers,
        Planes(samples, plane_pitch, left, upsampled, spare),
    )
    return window, work


@inline
def coefficients_of(window: Window, row: int) -> int:
    """Return where a row of MCUs has its first coefficient to discard."""
    return row % window.ring * 9 * window.pitch + window.lead


@inline
def transform_row(job: Record, window: Window, row: int) -> bool:
    """Turn the coefficients of one row of MCUs into samples, and return whether they were sane."""
    header, sane = job.header, True
    coefficients = window.coefficients[coefficients_of(window, row) + window.pitch :]
    parts = header.blocks_down + header.components - 1
    for part in range(parts if job.pixel_size > 1 else header.blocks_down):
        component = max(part - header.blocks_down + 1, 0)
        y = 8 * (row if component else row * header.blocks_down + part)
        sane &= transform_blocks(
            coefficients[part * window.section :],
            window.pitch,
            8 * window.columns * (1 if component else header.blocks_across),
            window.quantizers[component * _QUANTIZER_SIZE :],
            plane_row(window.planes, component, y)[MARGIN:],
            window.planes.pitch,
        )
    return sane


@inline
def write_ready(job: Record, window: Window, row: int, written: int, target: Span) -> int:
    """Write the rows from `written` that this row of MCUs completes, and return the next one."""
    down, ready = job.header.blocks_down, job.top + job.height
    if row < window.end_row - 1:  # with halved chroma, the last row waits for the MCUs below it
        ready = min(8 // job.reduction * down * (row + 1) - (down - 1), ready)
    write_rows(job, window.planes, written, ready, target)
    return max(ready, written)
