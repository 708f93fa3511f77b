"""Copies a box that may stick out of its sample, making up the part outside by a border rule.

Filters then read a compact array, and need not know about edges.
"""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import Record, Span, copy, reinterpret, span_at, span_of
from feedline._imaging.borders import CONSTANT, inside

AXES = 5
"""A sample has this many axes around its pixels. The last is the width."""

JOB = record(
    first=(np.int64, AXES),  # of the box, in the sample's coordinates
    count=(np.int64, AXES),
    size=(np.int64, AXES),  # of the sample
    stride=(np.int64, AXES),  # in bytes
    source_start=np.int64,  # where the sample's origin would be, if all of it were in memory
    pixel_size=np.int64,  # and the stride of the width
    border=np.int64,
    fill=np.int64,  # the address of an element, for CONSTANT
    item_size=np.int64,
)


@kernel(JOB)
def surround(job: Record, source: Span, target: Span, work: Span) -> int:
    """`work` holds an int64 for each byte of a row that is outside, and then a row."""
    first, count, size = span_of(job.first), span_of(job.count), span_of(job.size)
    stride, pixel, border = span_of(job.stride), job.pixel_size, job.border
    left, width, height = first[4], count[4], count[3]
    planes, length = count[0] * count[1] * count[2], width * pixel
    if planes * height * length == 0:
        return DONE
    before, after = max(-left, 0), max(left + width - size[4], 0)
    head, tail = before * pixel, after * pixel
    places, blank = reinterpret(work, np.int64), work[8 * (head + tail) :]
    for outside in range(before + after):
        x = inside(
            left + outside + (0 if outside < before else width - before - after), size[4], border
        )
        for byte in range(pixel):
            places[outside * pixel + byte] = x * pixel + byte
    if border == CONSTANT:
        for at in range(0, length, job.item_size):
            copy(blank[at:], span_at(job.fill, job.item_size), job.item_size)

    for plane in range(planes):
        start, rest, is_blank = job.source_start, plane, False
        for axis in range(2, -1, -1):
            index = inside(first[axis] + rest % count[axis], size[axis], border)
            start, rest, is_blank = (
                start + index * stride[axis],
                rest // count[axis],
                is_blank or index < 0,
            )
        for line in range(height):
            y, row = (
                inside(first[3] + line, size[3], border),
                target[(plane * height + line) * length :],
            )
            if border == CONSTANT:
                copy(row, blank, length)
            if is_blank or y < 0:
                continue
            read = start + y * stride[3]
            copy(row[head:], source[read + (left + before) * pixel :], length - head - tail)
            if border != CONSTANT:
                for byte in range(head):
                    row[byte] = source[read + places[byte]]
                for byte in range(tail):
                    row[length - tail + byte] = source[read + places[head + byte]]
    return DONE
