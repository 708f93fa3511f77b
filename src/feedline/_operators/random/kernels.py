"""Fills samples with random numbers, each sample from its own key.

The source is a table with a row for each sample, column after column: the keys, the numbers of
elements, and up to two parameters. The samples of a job's rows lie end to end in the target.
"""

import math
from typing import Any

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    convert,
    inline,
    minimum,
    reinterpret,
    span_of,
    square_root,
    store,
)
from feedline._compiler.routines.logarithm import logarithm
from feedline._operators.random import samplers
from feedline._operators.random.streams import PAIRS, fraction, random_words, stream_for

UNIFORM, NORMAL, COIN, FRACTION, INTEGER, BETA, SHOT = range(7)

JOB = record(kind=np.int64, first_row=np.int64, end_row=np.int64, rows=np.int64)

PART = 1 << 16
"""Elements. Threads share a longer sample in parts that have keys of their own."""

_BLOCK = 2 * PAIRS  # elements, whatever the width of the vectors, so that it changes no result
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
_MOST_PHOTONS = 2.0**60  # beyond which the noise is less than a rounding


@inline
def key_and_volume(job: Record, table: Span, row: int) -> tuple[int, int]:
    return reinterpret(table, np.int64)[row], int(reinterpret(table, np.float64)[job.rows + row])


@inline
def parameters_of(job: Record, table: Span, row: int) -> tuple[float, float]:
    """One that the table lacks is zero."""
    values, at = reinterpret(table, np.float64), 2 * job.rows + row
    first = values[at] if at < len(values) else 0.0
    return first, values[at + job.rows] if at + job.rows < len(values) else 0.0


@inline
def _cosine_and_sine(angle: Vector) -> tuple[Vector, Vector]:
    """Return them for angles within a quarter turn of zero, from the series for half the angle."""
    half = angle * 0.5
    square = half * half
    sine = half * (1 + square * (-1 / 6 + square * (1 / 120 + square * (-1 / 5040))))
    cosine = 1 + square * (-1 / 2 + square * (1 / 24 + square * (-1 / 720 + square * (1 / 40320))))
    return cosine * cosine - sine * sine, 2 * sine * cosine


@inline
def _normal_pair(size: Vector, turn: Vector) -> tuple[Vector, Vector]:
    """The Box-Muller transform."""
    fraction = (convert(reinterpret(size >> 1, np.int32), np.float32) + 0.5) * 2.0**-31
    radius = square_root(logarithm(fraction) * -2)
    angle = convert(reinterpret(turn, np.int32), np.float32) * (math.pi * 2.0**-32)
    cosine, sine = _cosine_and_sine(angle)
    # The bit that the radius left over chooses the half of the circle.
    cosine = reinterpret(reinterpret(cosine, np.uint32) ^ (size << 31), np.float32)
    return radius * cosine, radius * sine


@inline
def _fraction(word: Vector) -> Vector:
    return convert(reinterpret(word >> 8, np.int32), np.float32) * 2.0**-24


@inline
def _side(word: Vector, highest: int) -> Vector:
    return reinterpret((reinterpret(word >> 1, np.int32) <= highest) & 1, np.float32)


@inline
def _last_before(start: float, end: float) -> Any:
    """Return the greatest float32 in a range, or its start if rounding has left it empty."""
    bits = int(np.float32(end).view(np.int32))
    below = -(2**31) + 1 if np.float32(end) == 0 else bits - 1 if bits > 0 else bits + 1
    return max(np.int32(below).view(np.float32), np.float32(start))


@inline
def numbers_from(
    words: tuple[Vector, Vector], kind: int, scale: Any, shift: Any, most: Any, highest: int
) -> tuple[Vector, Vector]:
    left, right = words
    if kind == COIN:
        return _side(left, highest), _side(right, highest)
    pair = _normal_pair(left, right) if kind == NORMAL else (_fraction(left), _fraction(right))
    return minimum(pair[0] * scale + shift, most), minimum(pair[1] * scale + shift, most)


@inline
def terms_of(kind: int, one: float, other: float) -> tuple[Any, Any, Any, int]:
    """Return what `numbers_from` needs of a sample's parameters."""
    shift, scale = np.float32(one), np.float32(other if kind == NORMAL else other - one)
    most = np.float32(np.inf) if kind == NORMAL else _last_before(one, other)
    highest = int(min(max(one, 0.0), 1.0) * 2.0**31 + 0.5) - 1  # of 31 bits, for a coin to show one
    return scale, shift, most, highest


@inline
def _fill_narrow(stream: Record, kind: int, one: float, other: float, target: Span) -> None:
    first, second = span_of(stream.key)[0], span_of(stream.key)[1]
    scale, shift, most, highest = terms_of(kind, one, other)
    spare = reinterpret(span_of(stream.words), np.float32)
    whole = len(target) // _BLOCK * _BLOCK
    for start in range(0, whole, _BLOCK):
        for lane in range(0, PAIRS, LANES):
            words = random_words(start // 2 + lane, first, second)
            left, right = numbers_from(words, kind, scale, shift, most, highest)
            store(target, start + lane, left)
            store(target, start + lane + PAIRS, right)
    for lane in range(0, min(PAIRS, len(target) - whole), LANES):
        words = random_words(whole // 2 + lane, first, second)
        left, right = numbers_from(words, kind, scale, shift, most, highest)
        store(spare, lane, left)
        store(spare, lane + PAIRS, right)
    for place in range(whole, len(target)):
        target[place] = spare[place - whole]


@kernel(JOB)
def draw_narrow(job: Record, table: Span, target: Span, work: Span) -> int:
    """Draw float32 numbers that are UNIFORM or NORMAL, or the int32 sides of a COIN."""
    rest = reinterpret(target, np.float32)
    for row in range(job.first_row, job.end_row):
        key, volume = key_and_volume(job, table, row)
        one, other = parameters_of(job, table, row)
        is_halved = job.kind == UNIFORM and other - one > _LARGEST_FLOAT32
        one, other = (one / 2, other / 2) if is_halved else (one, other)
        _fill_narrow(stream_for(key, work), job.kind, one, other, rest[:volume])
        for place in range(volume * is_halved):
            rest[place] *= 2
        rest = rest[volume:]
    return DONE


@kernel(JOB)
def draw_even(job: Record, table: Span, target: Span, work: Span) -> int:
    """Draw a float64 that is a FRACTION or UNIFORM, or an int64 INTEGER below a parameter."""
    floats, integers, start = reinterpret(target, np.float64), reinterpret(target, np.int64), 0
    for row in range(job.first_row, job.end_row):
        key, volume = key_and_volume(job, table, row)
        stream = stream_for(key, work)
        if job.kind == INTEGER:
            end = reinterpret(table, np.int64)[2 * job.rows + row]
            for place in range(start, start + volume):
                integers[place] = samplers.integer(stream, end)
        else:
            low, high = (0.0, 1.0) if job.kind == FRACTION else parameters_of(job, table, row)
            for place in range(start, start + volume):
                floats[place] = low + fraction(stream) * (high - low)
        start += volume
    return DONE


@kernel(JOB)
def draw_uneven(job: Record, table: Span, target: Span, work: Span) -> int:
    """Draw float64 numbers that are NORMAL or BETA, or put SHOT noise on the target's own."""
    floats, kind, start = reinterpret(target, np.float64), job.kind, 0
    for row in range(job.first_row, job.end_row):
        key, volume = key_and_volume(job, table, row)
        one, other = parameters_of(job, table, row)
        stream = stream_for(key, work)
        for place in range(start, start + volume):
            if kind == NORMAL:
                floats[place] = one + samplers.normal(stream) * other
            elif kind == BETA:
                floats[place] = samplers.beta(stream, one, other)
            elif one:
                photons = floats[place] / one
                if not photons > 0:
                    floats[place] = 0.0
                elif photons <= _MOST_PHOTONS:
                    floats[place] = samplers.poisson(stream, photons) * one
        start += volume
    return DONE


SPRINKLING = record(
    key=np.int64,
    mean_gap=np.float64,  # -1 / log(1 - chance), which is zero if every pixel changes
    salt_chance=np.float64,
    channels=np.int64,
    apart=np.int64,  # elements from one of a pixel's channels to the next
)


@kernel(SPRINKLING)
def sprinkle(job: Record, pepper_and_salt: Span, sample: Span, work: Span) -> int:
    """Set some of the sample's pixels to one of two values, by drawing the gaps between them."""
    stream, channels, apart = stream_for(job.key, work), job.channels, job.apart
    pixels, pixel = len(sample) // channels, -1
    while True:
        gap = samplers.exponential(stream) * job.mean_gap
        if not gap < pixels - 1 - pixel:
            return DONE
        pixel += int(gap) + 1
        value = pepper_and_salt[int(fraction(stream) < job.salt_chance)]
        first = pixel * channels - (pixel % apart * (channels - 1) if apart > 1 else 0)
        for channel in range(channels):
            sample[first + channel * apart] = value
