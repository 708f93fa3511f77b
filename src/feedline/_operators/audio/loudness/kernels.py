"""Kernels that make one or two passes along a signal: pre-emphasis, silence and decibels."""

import math

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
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
    maximum,
    multiply_add,
    reinterpret,
    select,
    splat,
    store,
    subroutine,
)
from feedline._compiler.routines.logarithm import logarithm

WORK_SIZE = 8 * LANES

_TINIEST = float(np.finfo(np.float32).smallest_subnormal)
_SMALLEST_NORMAL = float(np.finfo(np.float32).smallest_normal)
_LIFT = 2.0**24
_LOG_OF_LIFT = math.log(_LIFT)
_LARGEST = float(np.finfo(np.float32).max)
_LEAP = 256
_SLACK = 1 - 1e-9  # so that the loudest window reaches its own level, however it is summed


@kernel(record(coefficient=np.float64, border=np.int64))
def preemphasize(job: Record, source: Span, target: Span, _work: Span) -> int:
    """`border` is the index of the value that stands before the first, or -1 for zero."""
    if not len(source):
        return DONE
    factor, place = -job.coefficient, 1
    before = source[min(job.border, len(source) - 1)] if job.border >= 0 else 0.0
    target[0] = source[0] + factor * before
    while place + LANES <= len(source):
        earlier, values = load(source, place - 1, LANES), load(source, place, LANES)
        store(target, place, multiply_add(earlier, factor, values))
        place += LANES
    for index in range(place, len(source)):
        target[index] = source[index] + factor * source[index - 1]
    return DONE


@inline
def _square(signal: Span, index: int) -> float:
    value = np.float64(signal[index])
    return value * value


@subroutine
def _energy(signal: Span, first: int, count: int, spare: Span) -> float:
    whole, sums, total = first + count - count % LANES, splat(0, np.float64, LANES), 0.0
    for index in range(first, whole, LANES):
        values = convert(load(signal, index, LANES), np.float64)
        sums = multiply_add(values, values, sums)
    store(spare, 0, sums)
    for lane in range(LANES):
        total += spare[lane]
    for index in range(whole, first + count):
        total += _square(signal, index)
    return total


@inline
def _peak_energy(signal: Span, window: int, spare: Span) -> float:
    energy = peak = _energy(signal, 0, window, spare)
    for first in range(window, len(signal), _LEAP):
        count = min(_LEAP, len(signal) - first)
        bound = energy + _energy(signal, first, count, spare)
        if bound <= peak:  # no window that ends in this stretch can be louder
            energy = bound - _energy(signal, first - window, count, spare)
            continue
        for index in range(first, first + count):
            energy += _square(signal, index) - _square(signal, index - window)
            peak = max(peak, energy)
    return peak


@kernel(record(window=np.int64, ratio=np.float64, reference=np.float64))
def find_sound(job: Record, source: Span, target: Span, work: Span) -> int:
    """Write the start and length of the stretch from the first loud window to the last.

    Each end is sought from its own side, so no loud passage leaves its rounding in a quiet sum.
    """
    length, window = len(source), min(job.window, len(source))
    target[0] = target[1] = 0
    spare = reinterpret(work, np.float64)
    reference = job.reference * window if job.reference else _peak_energy(source, window, spare)
    threshold = reference * job.ratio * _SLACK
    begin, energy = 0, _energy(source, 0, window, spare)
    while energy < threshold:
        if begin + window == length:
            return DONE
        energy += _square(source, begin + window) - _square(source, begin)
        begin += 1
    end, energy = length, _energy(source, length - window, window, spare)
    while energy < threshold and end - window > begin:
        end -= 1
        energy += _square(source, end - window) - _square(source, end)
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


@kernel(record(factor=np.float64, reference=np.float64, least_ratio=np.float64))
def take_decibels(job: Record, source: Span, target: Span, work: Span) -> int:
    """`factor` multiplies the natural logarithm. A zero `reference` means the largest value."""
    spare = reinterpret(work, np.float32)
    reference = job.reference if job.reference else _largest(source, spare)
    gain = min(1 / reference, _LARGEST) if reference else 1.0
    least, factor = max(job.least_ratio, _TINIEST), job.factor
    for place in range(0, len(source), LANES):
        count, values, results = min(LANES, len(source) - place), source[place:], target[place:]
        if count < LANES:
            clear(spare, LANES)
            copy(spare, values, count)
            values = results = spare
        ratios = maximum(load(values, 0, LANES) * gain, least)
        store(results, 0, _any_logarithm(ratios) * factor)
        if count < LANES:
            copy(target[place:], spare, count)
    return DONE
