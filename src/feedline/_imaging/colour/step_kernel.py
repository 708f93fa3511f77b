"""Takes a compact image of bytes or float32 through its own list of `steps`, in place.

Each step is a pass over the image, which stays in the cache. A pass runs on to the end of its last
vector, so the image needs slack after it.
"""

import math
from typing import NamedTuple

import numpy as np

from feedline._compiler.kernel import DONE, carve, kernel, record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    clear,
    convert,
    copy,
    inline,
    load,
    load_block,
    maximum,
    minimum,
    reinterpret,
    span_at,
    splat,
    store,
    store_block,
    subroutine,
)
from feedline._imaging.colour import steps
from feedline._imaging.colour.lookup_kernels import (
    HISTOGRAM_SIZE,
    LEVELS,
    count_values,
    join_parts,
    map_pixels,
)
from feedline._imaging.copying.transfer import interleave_three, split_three

JOB = record(
    height=np.int64,
    width=np.int64,
    channels=np.int64,  # one or three
    steps=np.int64,  # the address of a float64 step and amount for each
    step_count=np.int64,
    white=np.float64,
    manner=np.int64,
)

_RUN = 3 * LANES  # values, so that each lane always meets the same channel
_TABLES_SIZE = HISTOGRAM_SIZE + 3 * LEVELS


class _Image(NamedTuple):
    values: Span
    size: int  # in values
    channels: int
    white: float
    manner: int


def work_size(row_size: int) -> int:
    return _TABLES_SIZE + 3 * (row_size + 8 * LANES + 64)


@inline
def _floats(values: Span, at: int) -> Vector:
    return convert(load(values, at, LANES), np.float32)


@inline
def _pixel_at(values: Span, at: int) -> steps.Pixel:
    red, green, blue = split_three(values, at)
    return convert(red, np.float32), convert(green, np.float32), convert(blue, np.float32)


@subroutine
def _change_values(image: _Image, step: int, amount: float) -> None:
    values = image.values
    for at in range(0, image.size, LANES):
        changed = steps.changed_value(step, amount, _floats(values, at), image.white, image.manner)
        store(values, at, convert(changed, values))


@subroutine
def _change_pixels(image: _Image, step: int, amount: float) -> None:
    values, white, manner = image.values, image.white, image.manner
    for at in range(0, image.size if image.channels == 3 else 0, _RUN):
        pixel = steps.changed_pixel(step, amount, _pixel_at(values, at), white, manner)
        red, green, blue = pixel
        run = interleave_three(convert(red, values), convert(green, values), convert(blue, values))
        store(values, at, run)


@subroutine
def _change_contrast(image: _Image, factor: float, work: Span) -> None:
    values, white, manner = image.values, image.white, image.manner
    clear(values[image.size :], _RUN)
    totals, sums, mean = splat(0, np.float64, LANES), reinterpret(work, np.float64), 0.0
    for at in range(0, image.size, image.channels * LANES):
        if image.channels == 3:
            totals += convert(steps.grey_of(_pixel_at(values, at), white, manner), np.float64)
        else:
            totals += convert(_floats(values, at), np.float64)
    store(sums, 0, totals)
    for lane in range(LANES):
        mean += sums[lane]
    mean /= image.size // image.channels
    base = splat(steps.base_of_contrast(mean, manner), np.float32, LANES)
    for at in range(0, image.size, LANES):
        changed = steps.blended(base, _floats(values, at), factor, white, manner)
        store(values, at, convert(changed, values))


@inline
def _three_across(row: Span, at: int, apart: int) -> Vector:
    return _floats(row, at - apart) + _floats(row, at) + _floats(row, at + apart)


@subroutine
def _change_sharpness(image: _Image, factor: float, length: int, work: Span) -> None:
    """Blend with a smoothed image, whose outermost pixels are the image's own."""
    values, apart, room = image.values, image.channels, len(reinterpret(work, image.values)) // 3
    above = reinterpret(work, values)
    middle, result = above[room:], above[2 * room :]
    copy(above, values, length)
    for start in range(length, image.size - length if length > 2 * apart else 0, length):
        row, below = values[start:], values[start + length :]
        copy(middle, row, length)
        for at in range(apart, length - apart, LANES):
            value, total = _floats(middle, at), _three_across(middle, at, apart)
            total += _three_across(above, at, apart) + _three_across(below, at, apart)
            changed = steps.sharpened(value, total, factor, image.white, image.manner)
            store(result, at, convert(changed, values))
        copy(row[apart:], result[apart:], length - 2 * apart)
        above, middle = middle, above


@subroutine
def _stretch(image: _Image, work: Span) -> None:
    values, channels, limits = image.values, image.channels, reinterpret(work, np.float32)
    for at in range(_RUN):
        values[image.size + at] = values[at % channels]
    low = high = load_block(values, 0, LANES, 3, LANES)
    for at in range(_RUN, image.size, _RUN):
        run = load_block(values, at, LANES, 3, LANES)
        low, high = minimum(low, run), maximum(high, run)
    lows, highs = limits, limits[_RUN:]
    store_block(lows, 0, LANES, convert(low, np.float32))
    store_block(highs, 0, LANES, convert(high, np.float32))
    for lane in range(channels, _RUN):
        first = lane % channels
        lows[first], highs[first] = min(lows[first], lows[lane]), max(highs[first], highs[lane])
    for lane in range(channels, _RUN):
        lows[lane], highs[lane] = lows[lane - channels], highs[lane - channels]
    for lane in range(0, _RUN, LANES):
        darkest, lightest = load(lows, lane, LANES), load(highs, lane, LANES)
        for at in range(lane, image.size, _RUN):
            value = _floats(values, at)
            value = steps.stretched(value, darkest, lightest, image.white, image.manner)
            store(values, at, convert(value, values))


@inline
def flattening(histogram: Span, pixels: int, table: Span) -> None:
    lightest = LEVELS - 1
    while histogram[lightest] == 0:
        lightest -= 1
    share = (pixels - histogram[lightest]) // 255
    rank = share // 2
    for level in range(LEVELS):
        table[level] = min(rank // share, 255) if share else level
        rank += histogram[level]


@subroutine
def _equalize(image: _Image, work: Span) -> None:
    """Floats are equalized as bytes, which meanwhile lie at the start of their memory."""
    values, levels = image.values, reinterpret(image.values, np.uint8)
    floats = 0 if image.white > 1 else image.size
    for at in range(floats):
        levels[at] = int(np.float32(values[at]) * np.float32(steps.ALMOST_256))
    histogram, tables, channels = reinterpret(work, np.int64), work[HISTOGRAM_SIZE:], image.channels
    for channel in range(channels):
        clear(histogram, 4 * LEVELS)
        count_values(levels[channel:], image.size // channels, channels, histogram)
        join_parts(histogram)
        flattening(histogram, image.size // channels, tables[channel * LEVELS :])
    map_pixels(levels, tables, levels, image.size, channels, work)
    for at in range(floats - 1, -1, -1):
        values[at] = np.float32(levels[at]) * np.float32(1 / 255)


@subroutine
def _change_gamma(image: _Image, gamma: float, table: Span) -> None:
    values, levels = image.values, reinterpret(image.values, np.uint8)
    if image.white > 1:
        white = 255.0 if image.manner == steps.OPENCV else steps.ALMOST_256
        for level in range(LEVELS):
            table[level] = int(white * math.pow(level / 255, gamma))
        map_pixels(levels, table, levels, image.size, 1, table[LEVELS:])
        return
    for at in range(image.size):
        values[at] = math.pow(values[at], gamma)


@kernel(JOB)
def take_steps(job: Record, _source: Span, target: Span, work: Span) -> int:
    length = job.width * job.channels
    image = _Image(target, job.height * length, job.channels, job.white, job.manner)
    listed = reinterpret(span_at(job.steps, 16 * job.step_count), np.float64)
    tables, rows = carve(work, _TABLES_SIZE)
    for number in range(job.step_count if image.size else 0):
        step, amount = int(listed[2 * number]), listed[2 * number + 1]
        if step == steps.EQUALIZE:
            _equalize(image, tables)
        elif step == steps.AUTOCONTRAST:
            _stretch(image, tables)
        elif step == steps.SHARPNESS:
            _change_sharpness(image, amount, length, rows)
        elif step == steps.CONTRAST:
            _change_contrast(image, amount, tables)
        elif step == steps.GAMMA:
            _change_gamma(image, amount, tables)
        elif step >= steps.SATURATION:
            _change_pixels(image, step, amount)
        elif step != steps.NONE:
            _change_values(image, step, amount)
    return DONE
