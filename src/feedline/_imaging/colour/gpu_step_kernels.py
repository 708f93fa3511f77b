"""Takes one of the `steps`, with a thread for each pixel.

Those that need statistics of bytes count a histogram, of which one thread makes each table.
"""

import numpy as np

from feedline._compiler.language import (
    Record,
    Span,
    Vector,
    atomic_add,
    convert,
    inline,
    load,
    store,
)
from feedline._cuda.kernel import EXTENT, device_kernel, elements, sample_job, scalar, split_index
from feedline._imaging.colour import steps
from feedline._imaging.colour.lookup_kernels import LEVELS
from feedline._imaging.colour.step_kernel import JOB, flattening
from feedline._imaging.epilogue.gpu_kernels import real

_JOB = sample_job(
    JOB,
    step=np.int64,
    amount=np.float64,
    source_start=np.int64,
    histograms=EXTENT,  # by channel. For contrast, the first is of the grey
    tables=EXTENT,
)


@inline
def _value(job: Record, source: Span, at: int) -> Vector:
    return convert(load(source, job.source_start + at, 1), np.float32)


@inline
def _pixel(job: Record, source: Span, at: int) -> steps.Pixel:
    return _value(job, source, at), _value(job, source, at + 1), _value(job, source, at + 2)


@inline
def _level(value: Vector) -> int:
    return scalar(convert(value, np.int32))


@device_kernel(_JOB, np.uint8, np.uint8)
def count_for_step(job: Record, source: Span, target: Span, index: int) -> None:
    histograms, at = elements(job.histograms, np.int64), index * job.channels
    if job.step == steps.CONTRAST and job.channels == 3:
        grey = steps.grey_of(_pixel(job, source, at), job.white, job.manner)
        atomic_add(histograms, _level(grey), 1)
        return
    for channel in range(job.channels):
        atomic_add(histograms, channel * LEVELS + _level(_value(job, source, at + channel)), 1)


@device_kernel(_JOB, np.uint8, np.uint8)
def tabulate_step(job: Record, source: Span, target: Span, channel: int) -> None:
    is_contrast, pixels = job.step == steps.CONTRAST, job.height * job.width
    histogram = elements(job.histograms, np.int64)[0 if is_contrast else channel * LEVELS :]
    table = elements(job.tables, np.uint8)[channel * LEVELS :]
    if job.step == steps.EQUALIZE:
        flattening(histogram, pixels, table)
        return
    total, low, high = 0, LEVELS, 0
    for level in range(LEVELS):
        total += level * histogram[level]
        if histogram[level]:
            low, high = min(low, level), level
    mean = real(steps.base_of_contrast(total / pixels, job.manner))
    for level in range(LEVELS):
        if is_contrast:
            value = steps.blended(mean, real(level), job.amount, job.white, job.manner)
        else:
            value = steps.stretched(real(level), real(low), real(high), job.white, job.manner)
        store(table, level, convert(value, np.uint8))


@inline
def _sharpened(job: Record, source: Span, index: int, at: int) -> Vector:
    (y, x), value, total = split_index(index, job.width), _value(job, source, at), real(0)
    if not (0 < y < job.height - 1 and 0 < x < job.width - 1):
        return value
    for row in range(-1, 2):
        for column in range(-1, 2):
            total += _value(job, source, at + (row * job.width + column) * job.channels)
    return steps.sharpened(value, total, job.amount, job.white, job.manner)


@device_kernel(_JOB, np.uint8, np.uint8)
def take_step(job: Record, source: Span, target: Span, index: int) -> None:
    step, first = job.step, index * job.channels
    if steps.SATURATION <= step < steps.CONTRAST and job.channels == 3:
        pixel = _pixel(job, source, first)
        red, green, blue = steps.changed_pixel(step, job.amount, pixel, job.white, job.manner)
        store(target, first, convert(red, target))
        store(target, first + 1, convert(green, target))
        store(target, first + 2, convert(blue, target))
        return
    for channel in range(job.channels):
        value = _value(job, source, first + channel)
        if step == steps.SHARPNESS:
            value = _sharpened(job, source, index, first + channel)
        elif step >= steps.CONTRAST:
            value = real(elements(job.tables, np.uint8)[channel * LEVELS + _level(value)])
        elif steps.NONE < step < steps.SATURATION:
            value = steps.changed_value(step, job.amount, value, job.white, job.manner)
        store(target, first + channel, convert(value, target))
