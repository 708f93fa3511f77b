"""Decodes a window's rows of MCUs, with a strand for each, into a ring of rows of coefficients.

A strand takes a run of MCUs: from the mark or the restart marker before the window's left edge, to
its right edge or the next restart marker.
"""

from typing import NamedTuple

import numpy as np

from feedline._codecs.images.jpeg.idct import WIDTH
from feedline._codecs.images.jpeg.scan import NEVER, Scan
from feedline._codecs.images.jpeg.seeking.index import Index
from feedline._codecs.images.jpeg.strands.states import tabulate
from feedline._codecs.images.jpeg.strands.steps import (
    DECODERS,
    decode_burst,
    is_resting,
    start_strand,
)
from feedline._codecs.images.jpeg.window import Window, coefficients_of
from feedline._codecs.images.window_job import MAX_COMPONENTS
from feedline._compiler.kernel import record
from feedline._compiler.language import (
    Record,
    Span,
    inline,
    load,
    shuffler,
    span_of,
    store,
    subroutine,
)

RING = DECODERS + 1
"""The rows under way. With a spare one, a strand that ends early need not wait for the others."""

NEXT_RUN = record(row=np.int64, mcu=np.int64)

_even_blocks = shuffler(lane for lane in range(2 * WIDTH) if not lane & 8)


class Rows(NamedTuple):
    scan: Scan
    seek_index: Index
    window: Window
    mcus_across: int
    stride: int  # of an MCU in a row of coefficients, for every component
    states: Record
    strands: Span
    next_run: Record


@inline
def start_rows(rows: Rows) -> None:
    tabulate(rows.states, rows.scan, 0, 2 * rows.stride)
    rows.next_run.row, rows.next_run.mcu = rows.window.first_row, 0
    for number in range(DECODERS):
        rows.strands[number].row = NEVER
        start_strand(rows.strands[number], rows.scan, rows.states, 0, rows.scan.bits, 0)


@inline
def _start_run(rows: Rows, strand: Record) -> None:
    scan, window, run = rows.scan, rows.window, rows.next_run
    left = run.row * rows.mcus_across + window.first_column
    wanted, right = max(run.mcu, left), left + window.columns
    restarts, marks = wanted // scan.restart_interval, wanted // rows.seek_index.interval
    mark, first = rows.seek_index.marks[marks], marks * rows.seek_index.interval
    position, dc = mark.position, span_of(strand.dc)
    for component in range(MAX_COMPONENTS):
        dc[component] = span_of(mark.dc)[component]
    if restarts * scan.restart_interval > first:
        first, position = restarts * scan.restart_interval, 8 * scan.restarts[restarts - 1]
        dc[0], dc[1], dc[2] = 0, 0, 0
    run.mcu = min(right, (restarts + 1) * scan.restart_interval)
    strand.row, strand.mcus = run.row, run.mcu - first
    strand.start = coefficients_of(window, run.row) + (first - left) * rows.stride
    output = window.coefficients[strand.start :]
    start_strand(strand, scan, rows.states, max(position, 0), output, 2 * rows.stride * strand.mcus)
    run.row += run.mcu == right


@inline
def _add_up_dc(rows: Rows, strand: Record) -> None:
    blocks, stride, dc = rows.scan.blocks, rows.stride, span_of(strand.dc)
    means = rows.window.coefficients[strand.start + rows.scan.places[0] :]
    first = 0
    while first < len(blocks):
        component, end = blocks[first].component, first + 1
        while end < len(blocks) and blocks[end].component == component:
            end += 1
        total = dc[component]
        for at in range(0, strand.mcus * stride, stride):
            for number in range(first, end):
                total += means[at + blocks[number].start]
                means[at + blocks[number].start] = total
        first = end


@inline
def _close_gaps(rows: Rows, row: int) -> None:
    """Move together the blocks of chroma, which strands leave as far apart as pairs of luma."""
    window, blocks = rows.window, rows.scan.blocks
    for number in range(len(blocks) - 2, len(blocks)):
        for line in range(1, 9):
            start = coefficients_of(window, row) + line * window.pitch + blocks[number].start
            values = window.coefficients[start:]
            for x in range(0, window.columns * rows.stride, 2 * WIDTH):
                left, right = load(values, x, WIDTH), load(values, x + WIDTH, WIDTH)
                store(values, x, left & 0)
                store(values, x + WIDTH, left & 0)
                store(values, x >> 1, _even_blocks(left, right))


@subroutine
def decode_row(rows: Rows, row: int) -> bool:
    """Go on until a row is whole, and return whether all was regular. Those above it are free."""
    end_row, is_whole = min(row + rows.window.ring, rows.window.end_row), False
    while not is_whole:
        highest = rows.next_run.row
        for number in range(DECODERS):
            strand = rows.strands[number]
            if is_resting(strand) and strand.row != NEVER:
                if strand.output != strand.end_output or strand.position > strand.last_position:
                    return False
                _add_up_dc(rows, strand)
                strand.row = NEVER
            if strand.row == NEVER and rows.next_run.row < end_row:
                _start_run(rows, strand)
            highest = min(highest, strand.row)
        is_whole = highest > row
        if not is_whole:
            decode_burst(rows.strands)
    if rows.stride > 8:
        _close_gaps(rows, row)
    return True
