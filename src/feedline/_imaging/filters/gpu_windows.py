"""The GPU's kernels for filters that read a compact copy with its border made up."""

import numpy as np

from feedline._compiler.language import Record, Span, convert, reinterpret, span_at, span_of, store
from feedline._cuda.kernel import device_kernel, one_lane, own_bytes, sample_job, split_index
from feedline._imaging.borders import inside
from feedline._imaging.filters import demosaic as mosaic
from feedline._imaging.filters import ranks
from feedline._imaging.filters.surround import AXES
from feedline._imaging.filters.surround import JOB as SURROUND

_row_of, _colours_at = one_lane(mosaic.row_of), one_lane(mosaic.colours_at)
_colours_by_gradients = one_lane(mosaic.colours_by_gradients)


@device_kernel(sample_job(SURROUND), np.int8, np.int8)
def surround(job: Record, source: Span, target: Span, index: int) -> None:
    rest, at = split_index(index * job.item_size, job.pixel_size)
    for axis in range(AXES - 1, -1, -1):
        rest, place = split_index(rest, span_of(job.count)[axis])
        place = inside(span_of(job.first)[axis] + place, span_of(job.size)[axis], job.border)
        if place < 0:
            target[index] = reinterpret(span_at(job.fill, job.item_size), source)[0]
            return
        at += place * span_of(job.stride)[axis]
    target[index] = source[split_index(job.source_start + at, job.item_size)[0]]


@device_kernel(sample_job(ranks.JOB), np.uint8, np.uint8)
def pick_rank(job: Record, source: Span, target: Span, index: int) -> None:
    """A thread has no room for a sorted list, so it counts the values under each candidate."""
    channels, height, width = job.channels, job.window_height, job.window_width
    length = job.width * channels
    pitch, (row, x) = length + (width - 1) * channels, split_index(index, length)
    window = source[(row + split_index(row, job.height)[0] * (height - 1)) * pitch + x :]
    is_extreme, found = job.rank == 0 or job.rank == height * width - 1, window[0]
    for place in range(height * width):
        y, x = split_index(place, width)
        value = window[y * pitch + x * channels]
        if is_extreme:
            found = max(found, value) if job.rank else min(found, value)
            continue
        under = equal = 0
        for y in range(height):
            for x in range(width):
                other = window[y * pitch + x * channels]
                under, equal = under + (other < value), equal + (other == value)
        if under <= job.rank < under + equal:
            found = value
            break
    target[job.target_start + index] = found


@device_kernel(sample_job(mosaic.JOB), np.uint8, np.uint8)
def demosaic(job: Record, source: Span, target: Span, index: int) -> None:
    y, x = split_index(index, job.width)
    x = min(max(x, 1), job.width - 2) if job.repeats_edges else x
    start, has_red, is_green = _row_of(job, y)
    is_green ^= -(x & 1)
    if job.method == mosaic.GRADIENTS:
        gradients = reinterpret(own_bytes(32), np.int32)
        colours = _colours_by_gradients(job, source, start + x, has_red, is_green, gradients)
    else:
        colours = _colours_at(job, source, start + x, has_red, is_green)
    channels = 1 if job.method == mosaic.GREY else 3
    for channel in range(channels):
        store(
            target, job.target_start + channels * index + channel, convert(colours[channel], target)
        )
