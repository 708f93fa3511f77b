"""Turns the coefficients that `gpu_huffman` leaves into the CPU's pixels.

A thread transforms each block, and then one makes each pixel.

The arithmetic is in `idct` and `colour`. Here is only which thread does what.
"""

import numpy as np

from feedline._codecs.images.jpeg.colour import (
    blend,
    next_nearest,
    to_rgb,
    upsampled_across,
    upsampled_down,
)
from feedline._codecs.images.jpeg.gpu_huffman import JOB, VERDICT, component_of
from feedline._codecs.images.jpeg.idct import has_overflowed, to_samples
from feedline._codecs.images.jpeg.packets import TABLES, WINDOW
from feedline._compiler.language import (
    Record,
    Vector,
    convert,
    inline,
    load_block,
    span_of,
    splat,
    stack,
    store_block,
)
from feedline._cuda.kernel import EXTENT, device_kernel, elements, split_index
from feedline._imaging.epilogue.gpu_kernels import (
    COLUMNS,
    ROWS,
    black,
    pixel_job,
    place_of,
    store_pixel,
    stored_channels,
)


@device_kernel(JOB)
def transform_blocks(job: Record, index: int) -> None:
    component = component_of(job.window, split_index(index, job.window.mcu_blocks)[1])
    quantizers = span_of(elements(job.packet, TABLES)[0].quantizers)
    block = load_block(elements(job.coefficients, np.int16), 64 * index, 8, 8, 8)
    factors = load_block(quantizers, 64 * component, 8, 8, 8)
    samples, overflows = to_samples(block, factors, splat(0, np.int16, 8))
    if has_overflowed(overflows):
        elements(job.verdict, VERDICT)[0].is_refused = 1
    store_block(elements(job.samples, np.uint8), 64 * index, 8, samples)


@inline
def _sample(job: Record, component: int, y: int, x: int) -> int:
    """Return a sample by its place in its component's whole plane."""
    window, row, column = job.window, y >> 3, x >> 3
    number = window.mcu_blocks - window.components + component
    if component == 0:  # an MCU has one or two blocks of luma each way
        down, across = window.blocks_down - 1, window.blocks_across - 1
        number = ((row & down) << across) + (column & across)
        row, column = row >> down, column >> across
    mcu = (row - window.first_row) * window.columns + column - window.first_column
    place = 64 * (mcu * window.mcu_blocks + number) + 8 * (y & 7) + (x & 7)
    return elements(job.samples, np.uint8)[place]


@inline
def _chroma_column(job: Record, component: int, y: int, x: int) -> int:
    """Return the `blend` of a column of stored samples, at a pixel's row."""
    if job.window.blocks_down == 1:
        return 4 * _sample(job, component, y, x)
    far = next_nearest(y, job.window.height)
    return blend(_sample(job, component, y >> 1, x), _sample(job, component, far, x))


@inline
def _chroma(job: Record, component: int, y: int, x: int) -> Vector:
    window = job.window
    if window.blocks_across == 1:
        return splat(upsampled_down(_chroma_column(job, component, y, x), y & 1 != 0), np.int16, 1)
    near = _chroma_column(job, component, y, x >> 1)
    far = _chroma_column(job, component, y, next_nearest(x, window.width))
    return splat(upsampled_across(near, far, x & 1 != 0, window.blocks_down == 2), np.int16, 1)


@device_kernel(
    pixel_job(
        window=WINDOW, samples=EXTENT, top=np.int64, left=np.int64, colours=np.int64, bgr=np.int64
    )
)
def convert_pixels(job: Record, index: int) -> None:
    place = place_of(job, index)
    y, x = job.top + place[ROWS], job.left + place[COLUMNS]
    luma = splat(_sample(job, 0, y, x), np.int16, 1)
    pixel = convert(stack(luma, luma, luma), np.float32)
    if job.colours:
        red, green, blue = to_rgb(luma, _chroma(job, 1, y, x), _chroma(job, 2, y, x))
        pixel = convert(stack(blue, green, red) if job.bgr else stack(red, green, blue), np.float32)
    for channel in range(0, stored_channels(job), 3):
        store_pixel(job, place, channel, black() if channel else pixel)
