"""Cuts out the coded data that a window needs, in segments that a GPU can decode all at once.

A segment runs from one mark of the seek index to the next. A file that has no index yet is walked
from end to end first, which makes the marks and finds any damage.
"""

from typing import NamedTuple

import numpy as np

from feedline._codecs.images.jpeg import stream
from feedline._codecs.images.jpeg.decode import TABLES_SIZE, prepare_blocks
from feedline._codecs.images.jpeg.idct import ZIGZAG
from feedline._codecs.images.jpeg.scan import (
    BLOCK,
    CURSOR,
    MARK,
    MAX_BLOCKS,
    Scan,
    judge_ending,
    skip_to,
)
from feedline._codecs.images.jpeg.seeking.index import claim_index, give_up, publish
from feedline._codecs.images.jpeg.symbols import CODE, read_code
from feedline._codecs.images.jpeg.tables import TABLE
from feedline._codecs.images.jpeg.window import quantizer_of
from feedline._codecs.images.window_job import HEADER, IRREGULAR, MAX_COMPONENTS
from feedline._compiler.kernel import DONE, carve, kernel, record, round_up
from feedline._compiler.language import (
    Record,
    Span,
    atomic_add,
    clear,
    copy,
    inline,
    reinterpret,
    span_at,
    span_of,
)
from feedline._runtime.chain import KEPT_WORK_SIZE

WINDOW = record(
    height=np.int64,  # of the image
    width=np.int64,
    components=np.int64,
    blocks_across=np.int64,
    blocks_down=np.int64,
    restart_interval=np.int64,
    mcus_across=np.int64,
    mcu_count=np.int64,
    first_row=np.int64,  # in MCUs
    rows=np.int64,
    first_column=np.int64,
    columns=np.int64,
    segments_across=np.int64,  # the most that a row of the window touches
)

PACKET = record(
    quantizers=(np.int16, 64 * MAX_COMPONENTS),  # by rows
    codes=(CODE, 2 * MAX_COMPONENTS),  # DC and AC
)
"""How an image's packet starts. Its segments follow, row by row, and then their coded data."""

SEGMENT = record(
    position=np.int64,  # in bits from the packet's start
    first=np.int32,  # MCU
    count=np.int32,
    dc=(np.int16, MAX_COMPONENTS),
)

JOB = record(
    header=HEADER,
    window=WINDOW,
    index=np.int64,
    mark_interval=np.int64,
    used=np.int64,  # the address of the count of bytes taken from the target, which jobs share
    packet_start=np.int64,  # set by the kernel
    packet_size=np.int64,
)

_PACKET_SIZE, _SEGMENT_SIZE, _MARK_SIZE = PACKET.itemsize, SEGMENT.itemsize, MARK.itemsize
_BLOCKS_SIZE, _CURSOR_SIZE = MAX_BLOCKS * BLOCK.itemsize, CURSOR.itemsize
_SLACK = 8  # that a reader's loads may reach past the last code
_ALIGNMENT = 64


def largest_packets(windows: np.ndarray, file_sizes: np.ndarray) -> np.ndarray:
    segments = windows["rows"] * windows["segments_across"]
    return _PACKET_SIZE + segments * _SEGMENT_SIZE + file_sizes + _SLACK + _ALIGNMENT


def work_size(file_size: int, mcus: int) -> int:
    return TABLES_SIZE + 2048 + (4 + _MARK_SIZE) * mcus + file_size + stream.PADDING


class _Coded(NamedTuple):
    bits: Span
    size: int  # in bytes
    has_end: bool
    marks: Span


@inline
def _marks_of_row(job: Record, row: int) -> tuple[int, int, int]:
    """Return the first mark that a row of the window needs, the one after its last, and its end."""
    window = job.window
    first = (window.first_row + row) * window.mcus_across + window.first_column
    end = first + window.columns
    return first // job.mark_interval, (end - 1) // job.mark_interval + 1, end


@inline
def _pack_rows(job: Record, coded: _Coded, packet: Span) -> int:
    """Write the segments and their data, unless `packet` is empty, and return the size of all."""
    window, marks = job.window, coded.marks
    size = _PACKET_SIZE + window.rows * window.segments_across * _SEGMENT_SIZE
    copied = 0  # rows may share bytes, if marks are far apart
    for row in range(window.rows):
        first, after, end = _marks_of_row(job, row)
        start = max(marks[first].position >> 3, copied)
        copied = (
            min(marks[after].position + 7 >> 3, coded.size) if after < len(marks) else coded.size
        )
        if len(packet):
            copy(packet[size:], coded.bits[start:], copied - start)
            segments = reinterpret(packet[_PACKET_SIZE:], SEGMENT)[row * window.segments_across :]
            for number in range(window.segments_across):
                mark, segment = marks[min(first + number, after - 1)], segments[number]
                segment.position = mark.position + 8 * (size - start)
                segment.first = (first + number) * job.mark_interval
                segment.count = max(min(end - segment.first, job.mark_interval), 0)
                copy(span_of(segment.dc), span_of(mark.dc), MAX_COMPONENTS)
        size += copied - start
    return round_up(size + _SLACK, _ALIGNMENT)


@inline
def _pack_tables(header: Record, data: Span, packet: Record) -> None:
    for component in range(header.components):
        for number in range(64):
            place = 64 * component + span_of(ZIGZAG)[number]
            span_of(packet.quantizers)[place] = quantizer_of(header, data, component, number)
        for is_ac in range(2):
            places = span_of(header.ac_codes) if is_ac else span_of(header.dc_codes)
            read_code(span_of(packet.codes)[2 * component + is_ac], data[places[component] :])


@inline
def _walk(job: Record, data: Span, coded: _Coded, restarts: Span, built: Span, work: Span) -> bool:
    """Record the marks, and return whether the whole file is regular. The CPU reports a suspect."""
    tables, work = carve(work, TABLES_SIZE)
    blocks, cursors = carve(work, _BLOCKS_SIZE)
    tables, blocks = reinterpret(tables, TABLE), reinterpret(blocks, BLOCK)
    count = prepare_blocks(job.header, data, tables, built, blocks, 0)
    clear(cursors, _CURSOR_SIZE)
    cursor, nothing = reinterpret(cursors, CURSOR)[0], work[:0]
    cursor.next_restart = job.window.restart_interval
    scan = Scan(
        coded.bits,
        8 * coded.size,
        tables,
        blocks[:count],
        reinterpret(nothing, np.int32),
        reinterpret(nothing, np.int16),
        job.window.restart_interval,
        restarts,
        coded.marks,
        job.mark_interval,
    )
    if count == 0 or not skip_to(scan, cursor, job.window.mcu_count):
        return False
    return judge_ending(job.header, scan, cursor, coded.has_end) == 0


@kernel(JOB)
def cut_segments(job: Record, data: Span, target: Span, work: Span) -> int:
    window = job.window
    if window.rows == 0:
        return DONE
    restart_count = (window.mcu_count - 1) // window.restart_interval
    marks_size = ((window.mcu_count - 1) // job.mark_interval + 1) * _MARK_SIZE
    built, work = carve(work, KEPT_WORK_SIZE)
    walking, work = carve(work, TABLES_SIZE + 1024)
    own_marks, work = carve(work, marks_size)
    restarts, bits = carve(work, 4 * restart_count)
    restarts = reinterpret(restarts, np.int32)[:restart_count]

    index = claim_index(job, window.mcu_count, data, bits)
    is_shared = index.is_followed or index.is_being_built
    marks = index.marks if is_shared else reinterpret(own_marks[:marks_size], MARK)

    after, enough = _marks_of_row(job, window.rows - 1)[1], len(data)
    if index.is_followed and after < len(marks):
        enough = marks[after].position // 8 + 8
    size, has_end = stream.unstuff(data[job.header.scan_start :], bits, enough, restarts)
    coded = _Coded(bits, size, has_end, marks)
    if coded.size == stream.IRREGULAR:
        return IRREGULAR
    if not (index.is_followed or _walk(job, data, coded, restarts, built, walking)):
        give_up(index)
        return IRREGULAR
    publish(index)

    job.packet_size = _pack_rows(job, coded, target[:0])
    job.packet_start = atomic_add(reinterpret(span_at(job.used, 8), np.int64), 0, job.packet_size)
    packet = target[job.packet_start : job.packet_start + job.packet_size]
    _pack_tables(job.header, data, reinterpret(packet, PACKET)[0])
    _pack_rows(job, coded, packet)
    return DONE
