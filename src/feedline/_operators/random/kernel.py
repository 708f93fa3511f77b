"""Random numbers (normal, from 0 to 1, or tosses of a coin), made of Threefry-2x32 bits."""

import math

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    convert,
    copy,
    inline,
    load,
    minimum,
    reinterpret,
    span_of,
    splat,
    square_root,
    store,
)
from feedline._compiler.routines.logarithm import logarithm

UNIFORM, NORMAL, COIN = range(3)

JOB = record(
    key=(np.uint32, 2),
    kind=np.int32,
    scale=np.float32,
    shift=np.float32,
    most=np.float32,
    highest=np.int32,  # the last 31-bit number that makes a coin show one
)

_PAIRS = 16  # drawn at a time, whatever the width of the vectors, so that it changes no result
WORK_SIZE = 2 * _PAIRS * 4

_COUNTERS = np.arange(_PAIRS, dtype=np.uint32)
_KEY_PARITY = 0x1BD11BDA


@inline
def _round(left: Vector, right: Vector, rotation: int) -> tuple[Vector, Vector]:
    left = left + right
    return left, ((right << rotation) | (right >> (32 - rotation))) ^ left


@inline
def _four_rounds(
    words: tuple[Vector, Vector], number: int, first_key: int, second_key: int
) -> tuple[Vector, Vector]:
    rotations = (13, 15, 26, 6) if number % 2 else (17, 29, 16, 24)
    left, right = _round(words[0], words[1], rotations[0])
    left, right = _round(left, right, rotations[1])
    left, right = _round(left, right, rotations[2])
    left, right = _round(left, right, rotations[3])
    return left + first_key, right + (second_key + number)


@inline
def _random_words(counters: Vector, first: int, second: int) -> tuple[Vector, Vector]:
    """Run 16 rounds. Thirteen are known to pass the BigCrush tests."""
    third = first ^ second ^ _KEY_PARITY
    words = _four_rounds((counters + first, splat(second, np.uint32, LANES)), 1, second, third)
    words = _four_rounds(words, 2, third, first)
    words = _four_rounds(words, 3, first, second)
    return _four_rounds(words, 4, second, third)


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


@kernel(JOB)
def draw(job: Record, _source: Span, target: Span, work: Span) -> int:
    """Fill the target with `min(number * scale + shift, most)`, or the bits of int32 coins."""
    first, second = span_of(job.key)[0], span_of(job.key)[1]
    kind, scale, shift, most, highest = job.kind, job.scale, job.shift, job.most, job.highest
    spare = reinterpret(work, np.float32)
    for start in range(0, len(target), 2 * _PAIRS):
        is_whole = start + 2 * _PAIRS <= len(target)
        block = target[start:] if is_whole else spare
        for lane in range(0, _PAIRS, LANES):
            counters = load(span_of(_COUNTERS), lane, LANES) + start // 2
            left, right = _random_words(counters, first, second)
            if kind == COIN:
                pair = _side(left, highest), _side(right, highest)
            else:
                is_normal = kind == NORMAL
                pair = (
                    _normal_pair(left, right) if is_normal else (_fraction(left), _fraction(right))
                )
                pair = (
                    minimum(pair[0] * scale + shift, most),
                    minimum(pair[1] * scale + shift, most),
                )
            store(block, lane, pair[0])
            store(block, lane + _PAIRS, pair[1])
        if not is_whole:
            copy(target[start:], spare, len(target) - start)
    return DONE
