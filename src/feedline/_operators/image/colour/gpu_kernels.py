"""Converts colour spaces with a thread for each pixel, and adds a JPEG's losses by blocks."""

import numpy as np

from feedline._codecs.images.jpeg import requantize
from feedline._codecs.images.jpeg.colour import blend, next_nearest, to_rgb, upsampled_across
from feedline._codecs.images.jpeg.idct import WIDTH
from feedline._compiler.language import (
    Record,
    Span,
    Vector,
    convert,
    inline,
    load,
    reinterpret,
    span_at,
    splat,
    store,
)
from feedline._cuda.kernel import device_kernel, one_lane, own_bytes, sample_job, split_index
from feedline._imaging.colour import conversion_kernel as spaces

MCU_BLOCKS = 6  # four of luma, then one of each chroma

_mix = one_lane(spaces.mix)
_requantize_block = one_lane(requantize.requantize_strip, WIDTH=8, _MARGIN=0)


@device_kernel(sample_job(spaces.JOB), np.uint8, np.uint8)
def convert_space(job: Record, source: Span, target: Span, index: int) -> None:
    pixel, step = source[job.source_start + index * job.source_channels :], job.source_channels >> 1
    first, second, third = load(pixel, 0, 1), load(pixel, step, 1), load(pixel, 2 * step, 1)
    for channel in range(job.target_channels):
        value = _mix(spaces.weights_for(job, channel), first, second, third)
        store(target, job.target_start + index * job.target_channels + channel, value)


@inline
def _pixel(job: Record, image: Span, y: int, x: int) -> tuple[Vector, Vector, Vector]:
    at = 3 * (min(y, job.height - 1) * job.width + min(x, job.width - 1))
    return load(image, at, 1), load(image, at + 1, 1), load(image, at + 2, 1)


@inline
def _mean_chroma(job: Record, image: Span, y: int, x: int, is_red: int) -> Vector:
    total, top = splat(1 + (x & 1), np.int32, 1), 2 * min(y, job.height - 1 >> 1)
    for corner in range(4):
        pixel = _pixel(job, image, top + (corner >> 1), 2 * x + (corner & 1))
        total += requantize.chroma_of(pixel, is_red)
    return convert(total >> 2, np.int16)


@device_kernel(sample_job(requantize.JOB), np.uint8, np.uint8)
def requantize_blocks(job: Record, source: Span, target: Span, index: int) -> None:
    """Leave the 64 samples of each block of each MCU of each frame."""
    mcu, member = split_index(index, MCU_BLOCKS)
    rows, column = split_index(mcu, job.width + 15 >> 4)
    frame, row = split_index(rows, job.height + 15 >> 4)
    image = source[job.source_start + 3 * frame * job.height * job.width :]
    block, steps = reinterpret(own_bytes(128), np.int16), reinterpret(own_bytes(128), np.int16)
    tables = reinterpret(span_at(job.steps, 32 * WIDTH), np.int16)
    for place in range(64):
        y, x = place >> 3, place & 7
        steps[place] = tables[(8 * (member >= 4) + y) * WIDTH + x]
        if member < 4:
            y, x = 16 * row + 8 * (member >> 1) + y, 16 * column + 8 * (member & 1) + x
            store(block, place, requantize.luma_of(_pixel(job, image, y, x)))
        else:
            store(block, place, _mean_chroma(job, image, 8 * row + y, 8 * column + x, member - 4))
    _requantize_block(block, 8, 8, steps, target[64 * index :])


@inline
def _sample(job: Record, blocks: Span, member: int, y: int, x: int) -> int:
    """Return a sample by its place in the plane of one member of the MCUs."""
    mcu = (y >> 3) * (job.width + 15 >> 4) + (x >> 3)
    return blocks[64 * (mcu * MCU_BLOCKS + member) + 8 * (y & 7) + (x & 7)]


@inline
def _chroma_column(job: Record, blocks: Span, member: int, y: int, x: int) -> int:
    far = _sample(job, blocks, member, next_nearest(y, job.height), x)
    return blend(_sample(job, blocks, member, y >> 1, x), far)


@inline
def _chroma(job: Record, blocks: Span, member: int, y: int, x: int) -> Vector:
    if job.width < requantize.NARROWEST_SMOOTHED:
        return splat(_sample(job, blocks, member, y >> 1, x >> 1), np.int16, 1)
    near = _chroma_column(job, blocks, member, y, x >> 1)
    far = _chroma_column(job, blocks, member, y, next_nearest(x, job.width))
    return splat(upsampled_across(near, far, x & 1 != 0, True), np.int16, 1)


@device_kernel(sample_job(requantize.JOB), np.uint8, np.uint8)
def join_blocks(job: Record, source: Span, target: Span, index: int) -> None:
    rows, x = split_index(index, job.width)
    frame, y = split_index(rows, job.height)
    blocks = source[64 * MCU_BLOCKS * frame * (job.width + 15 >> 4) * (job.height + 15 >> 4) :]
    member = (y >> 2 & 2) + (x >> 3 & 1)
    luma = _sample(job, blocks, member, y >> 4 << 3 | y & 7, x >> 4 << 3 | x & 7)
    blue, red = _chroma(job, blocks, 4, y, x), _chroma(job, blocks, 5, y, x)
    colours = to_rgb(splat(luma, np.int16, 1), blue, red)
    for channel in range(3):
        store(target, job.target_start + 3 * index + channel, convert(colours[channel], target))
