"""Holds the latest rows of each component, and assembles rows of output pixels from them."""

from typing import NamedTuple

from feedline._codecs.images.jpeg.colour import (
    PIXELS_PER_STEP,
    convert_row,
    next_nearest,
    spread_grey,
    upsample_across,
    upsample_down,
)
from feedline._codecs.images.window_job import place_row
from feedline._compiler.language import Record, Span, inline, subroutine

RING_ROWS = 32
"""Rows kept of each component: two rows of MCUs, as upsampling looks one row up and down."""

MARGIN = 64
"""Bytes before each row, where the image's edge sample is repeated."""

SLACK = 4 * PIXELS_PER_STEP


class Planes(NamedTuple):
    """Each plane is a ring of rows that start at the left edge of the first decoded MCU."""

    samples: Span
    pitch: int
    left: int  # that edge, in pixels from the image's
    upsampled: Span  # room for two rows
    spare: Span  # room for a row of output


@inline
def plane_row(planes: Planes, component: int, y: int) -> Span:
    """Return row `y` of a component, from MARGIN bytes before its first sample."""
    return planes.samples[(component * RING_ROWS + (y & RING_ROWS - 1)) * planes.pitch :]


@inline
def _repeat_edges(planes: Planes, job: Record, first: int, end: int, width: int) -> None:
    """Extend the chroma that some image rows read. A wide load would stall just after this.

    Inside the image, the window's own neighbours are decoded and these go unused.
    """
    header, down = job.header, job.header.blocks_down - 1
    last = MARGIN + min(header.width - planes.left - 1, width + 1) // 2
    for y in range(first - down >> down, (end - 1 + down >> down) + 1):
        for component in range(1, 3):
            row = plane_row(planes, component, y)
            row[MARGIN - 1] = row[MARGIN]
            if planes.left + width + 1 >= header.width:
                row[last + 1] = row[last]


@inline
def _chroma_row(planes: Planes, job: Record, component: int, y: int, width: int) -> Span:
    """Return the first `width` samples of a chroma component for image row `y`."""
    header = job.header
    near = far = plane_row(planes, component, y)
    if job.reduction > 1:
        return near[MARGIN:]
    if header.blocks_down == 2:
        other = next_nearest(y, header.height)
        near, far = plane_row(planes, component, y >> 1), plane_row(planes, component, other)
    row = planes.upsampled[(component - 1) * planes.pitch :]
    if header.blocks_across == 2:
        both_ways = header.blocks_down == 2
        upsample_across(near[MARGIN - 1 :], far[MARGIN - 1 :], both_ways, row, width + 1 >> 1)
        return row
    if header.blocks_down == 2:
        upsample_down(near[MARGIN:], far[MARGIN:], y & 1 != 0, row, width)
        return row
    return near[MARGIN:]


@subroutine
def write_rows(job: Record, planes: Planes, first: int, end: int, target: Span) -> None:
    """Write the window's part of image rows `first` to `end`."""
    header, skipped = job.header, job.left - planes.left
    in_place = job.pixel_stride == 3 and job.width >= PIXELS_PER_STEP
    if header.blocks_across == 2 and job.reduction == 1:
        _repeat_edges(planes, job, first, end, skipped + job.width)
    for y in range(first, end):
        luma, row = plane_row(planes, 0, y)[MARGIN + skipped :], y - job.top
        if job.pixel_size == 1:
            place_row(job, luma, row, target)
            continue
        pixels = target[job.target_start + row * job.row_stride :] if in_place else planes.spare
        if header.components == 1:
            spread_grey(luma, pixels, job.width)
        else:
            blue = _chroma_row(planes, job, 1, y, skipped + job.width)[skipped:]
            red = _chroma_row(planes, job, 2, y, skipped + job.width)[skipped:]
            convert_row(luma, blue, red, job.as_bgr != 0, pixels, job.width)
        if not in_place:
            place_row(job, pixels, row, target)
