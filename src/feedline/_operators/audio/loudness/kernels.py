"""Kernels that make one or two passes along a signal: pre-emphasis, silence and decibels.

A GPU's thread calls `emphasize_one` or `one_in_decibels`. The CPU takes whole vectors through the
same arithmetic first, which is three and seven times as fast.
"""

import math

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    convert,
    inline,
    load,
    maximum,
    minimum,
    multiply_add,
    reinterpret,
    select,
    splat,
    store,
    subroutine,
)
from feedline._compiler.routines.logarithm import logarithm

WORK_SIZE = 8 * LANES

_SMALLEST_NORMAL = float(np.finfo(np.float32).smallest_normal)
_LIFT = 2.0**24
_LOG_OF_LIFT = math.log(_LIFT)
_LARGEST = float(np.finfo(np.float32).max)
_LEAP = 256
SLACK = 1 - 1e-9  # so that the loudest window reaches its own level, however it is summed

PREEMPHASIS = record(
    channels=np.int64,
    coefficient=np.float64,
    border=np.int64,  # the index of the value that stands before the first, or -1 for zero
)

SILENCE = record(window=np.int64, ratio=np.float64, reference=np.float64)

DECIBELS = record(
    factor=np.float32,  # of the natural logarithm
    reference=np.float32,  # zero means the largest value
    least_ratio=np.float32,  # above zero
)


@inline
def _emphasized(values: Vector, earlier: Vector, coefficient: float) -> Vector:
    return multiply_add(earlier, -coefficient, values)


@inline
def emphasize_one(job: Record, source: Span, target: Span, index: int) -> None:
    value = load(source, index, 1)
    before = index - job.channels
    if before < 0:
        before = index + min(job.border * job.channels, len(source) - job.channels)
    if before >= 0:
        value = _emphasized(value, load(source, before, 1), job.coefficient)
    store(target, index, value)


@kernel(PREEMPHASIS)
def preemphasize(job: Record, source: Span, target: Span, _work: Span) -> int:
    if not len(source):
        return DONE
    coefficient, channels = job.coefficient, job.channels
    for index in range(channels):
        emphasize_one(job, source, target, index)
    place = channels
    while place + LANES <= len(source):
        earlier, values = load(source, place - channels, LANES), load(source, place, LANES)
        store(target, place, _emphasized(values, earlier, coefficient))
        place += LANES
    for index in range(place, len(source)):
        emphasize_one(job, source, target, index)
    return DONE


@inline
def square_of(signal: Span, index: int) -> float:
    value = np.float64(signal[index])
    return value * value


@subroutine
def energy_of(signal: Span, first: int, count: int, spare: Span) -> float:
    whole, sums, total = first + count - count % LANES, splat(0, np.float64, LANES), 0.0
    for index in range(first, whole, LANES):
        values = convert(load(signal, index, LANES), np.float64)
        sums = multiply_add(values, values, sums)
    store(spare, 0, sums)
    for lane in range(LANES):
        total += spare[lane]
    for index in range(whole, first + count):
        total += square_of(signal, index)
    return total


@inline
def _peak_energy(signal: Span, window: int, spare: Span) -> float:
    energy = peak = energy_of(signal, 0, window, spare)
    for first in range(window, len(signal), _LEAP):
        count = min(_LEAP, len(signal) - first)
        bound = energy + energy_of(signal, first, count, spare)
        if bound <= peak:  # no window that ends in this stretch can be louder
            energy = bound - energy_of(signal, first - window, count, spare)
            continue
        for index in range(first, first + count):
            energy += square_of(signal, index) - square_of(signal, index - window)
            peak = max(peak, energy)
    return peak


@kernel(SILENCE)
def find_sound(job: Record, source: Span, target: Span, work: Span) -> int:
    """Write the start and length of the stretch from the first loud window to the last.

    Each end is sought from its own side, so no loud passage leaves its rounding in a quiet sum.
    """
    length, window = len(source), min(job.window, len(source))
    target[0] = target[1] = 0
    spare = reinterpret(work, np.float64)
    reference = job.reference * window if job.reference else _peak_energy(source, window, spare)
    threshold = reference * job.ratio * SLACK
    begin, energy = 0, energy_of(source, 0, window, spare)
    while energy < threshold:
        if begin + window == length:
            return DONE
        energy += square_of(source, begin + window) - square_of(source, begin)
        begin += 1
    end, energy = length, energy_of(source, length - window, window, spare)
    while energy < threshold and end - window > begin:
        end -= 1
        energy += square_of(source, end - window) - square_of(source, end)
    target[0], target[1] = begin, end - begin
    return DONE


@inline
def _largest(values: Span, spare: Span) -> float:
    """Return the largest value, or zero if none is positive."""
    whole, peaks = len(values) - len(values) % LANES, splat(0, np.float32, LANES)
    for place in range(0, whole, LANES):
        peaks = maximum(load(values, place, LANES), peaks)
    store(spare, 0, peaks)
    peak = 0.0
    for lane in range(LANES):
        peak = max(peak, spare[lane])
    for index in range(whole, len(values)):
        peak = max(peak, values[index])
    return peak


@inline
def _any_logarithm(values: Vector) -> Vector:
    """Return the logarithm of positive values, subnormal and infinite ones included."""
    is_tiny = values < _SMALLEST_NORMAL
    result = logarithm(select(is_tiny, values * _LIFT, values))
    result = select(is_tiny, result - _LOG_OF_LIFT, result)
    return select(values == math.inf, values, result)


@inline
def _gain_for(reference: Vector) -> Vector:
    """Return what turns values into ratios. A sample with no positive value has no reference."""
    return select(reference == 0, 1.0, minimum(1 / reference, _LARGEST))


@inline
def _in_decibels(values: Vector, gain: Vector, least_ratio: float, factor: float) -> Vector:
    return _any_logarithm(maximum(values * gain, least_ratio)) * factor


@inline
def one_in_decibels(job: Record, reference: float, source: Span, target: Span, index: int) -> None:
    value, gain = load(source, index, 1), _gain_for(splat(reference, np.float32, 1))
    store(target, index, _in_decibels(value, gain, job.least_ratio, job.factor))


@kernel(DECIBELS)
def take_decibels(job: Record, source: Span, target: Span, work: Span) -> int:
    reference = job.reference if job.reference else _largest(source, reinterpret(work, np.float32))
    least, factor, whole = job.least_ratio, job.factor, len(source) - len(source) % LANES
    gain = _gain_for(splat(reference, np.float32, LANES))
    for place in range(0, whole, LANES):
        store(target, place, _in_decibels(load(source, place, LANES), gain, least, factor))
    for index in range(whole, len(source)):
        one_in_decibels(job, reference, source, target, index)
    return DONE
