"""The kernel that decodes one window of one PNG."""

from typing import Any

import numpy as np

from feedline._codecs.images.png import chunks, filters
from feedline._codecs.images.png.checksums import ADLER_WORK_SIZE, CRC_SLACK, adler32
from feedline._codecs.images.png.colours import TABLE_SIZE, list_colours, window_pixels
from feedline._codecs.images.png.filters import LAST_FILTER, MARGIN, ROWS, unfilter
from feedline._codecs.images.png.inflate import (
    HISTORY,
    INFLATER,
    OVERRUN,
    PADDING,
    ends_here,
    inflate,
    start_inflating,
)
from feedline._codecs.images.window_job import IRREGULAR, JOB, is_settled, place_row
from feedline._compiler.kernel import DONE, carve, kernel, round_up
from feedline._compiler.language import Record, Span, clear, copy, inline, reinterpret, span_of

_INFLATER_SIZE = INFLATER.itemsize
_SLIDE_AT = 6 * HISTORY  # inflated rows move back to the front after this, to stay in cache


@inline
def _buffer_sizes(row_size: Any) -> tuple[Any, Any]:
    """Return the room for inflated rows, and the pitch of unfiltered ones."""
    pitch = round_up(row_size + 2 * MARGIN, 64) | 64  # odd in lines, to spread over the cache
    return _SLIDE_AT + ROWS * (row_size + 1) + OVERRUN + MARGIN, pitch


def work_size(file_size: int, width: int) -> int:
    """Return enough work memory for an image `width` wide; `decode_png` carves it up."""
    inflated, pitch = _buffer_sizes(4 * width)
    fixed = _INFLATER_SIZE + TABLE_SIZE + filters.WORK_SIZE + ADLER_WORK_SIZE + 512
    return fixed + inflated + (ROWS + 2) * pitch + file_size + CRC_SLACK + PADDING


@kernel(JOB)
def decode_png(job: Record, data: Span, target: Span, work: Span) -> int:
    if is_settled(job, chunks.PNG, target):
        return DONE
    header, depth, colour_type = job.header, data[chunks.DEPTH_AT], data[chunks.COLOUR_TYPE_AT]
    samples = span_of(chunks.SAMPLES_BY_COLOUR_TYPE)[colour_type]
    stride = 1 + (header.width * samples * depth + 7 >> 3)
    needed = (job.left + job.width) * samples * depth + 7 >> 3
    inflated_size, pitch = _buffer_sizes(stride - 1)

    inflaters, work = carve(work, _INFLATER_SIZE)
    table, work = carve(work, TABLE_SIZE)
    tiles, work = carve(work, filters.WORK_SIZE)
    sums, work = carve(work, ADLER_WORK_SIZE)
    inflated, work = carve(work, inflated_size)
    rows, work = carve(work, (ROWS + 1) * pitch)
    spare, stream = carve(work, 3 * job.width + 4)
    inflater, table = reinterpret(inflaters, INFLATER)[0], reinterpret(table, np.uint32)

    stream_size, palette = chunks.join_stream(data, stream)
    stream = stream[: stream_size + PADDING]
    if stream_size == 0 or not start_inflating(inflater, stream):
        return IRREGULAR
    if samples < 3:
        palette = palette if colour_type == chunks.INDEXED else palette[:0]
        list_colours(palette, depth, job.as_bgr != 0, table)
    if colour_type == chunks.INDEXED and job.pixel_size == 1:  # the indices are wanted
        for index in range(1 << depth):
            table[index] = index
    clear(rows, MARGIN + needed)

    bottom, start, checksum = job.top + job.height, 0, 1
    for first in range(0, header.height if job.checks_rest else bottom, ROWS):
        if start > _SLIDE_AT:
            inflater.written -= start - HISTORY
            copy(inflated, inflated[start - HISTORY :], inflater.written)
            start = HISTORY
        end = start + min(ROWS, header.height - first) * stride
        if not inflate(inflater, stream, inflated, end) or inflater.written < end:
            return IRREGULAR
        for row in range(min(ROWS, header.height - first)):
            if inflated[start + row * stride] > LAST_FILTER:
                return IRREGULAR
        checksum = adler32(inflated[start:end], checksum, sums)
        if first < bottom:
            unfilter(inflated[start:], stride, samples, needed, rows, pitch, tiles)
            for y in range(max(first, job.top), min(first + ROWS, bottom)):
                made = rows[(y - first + 1) * pitch + MARGIN :]
                place_row(
                    job, window_pixels(job, made, samples, depth, table, spare), y - job.top, target
                )
            copy(rows[MARGIN:], rows[ROWS * pitch + MARGIN :], needed)
        start = end
    if job.checks_rest and not ends_here(inflater, stream, inflated, start, checksum):
        return IRREGULAR
    return DONE
