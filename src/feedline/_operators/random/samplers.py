"""One number of a distribution, from as many of a stream's as that takes."""

import math

import numpy as np

from feedline._compiler.language import Record, inline, leading_zeros, subroutine, unsigned_shift
from feedline._operators.random.elementary import exp, log
from feedline._operators.random.streams import fraction, word

_FEW_EVENTS = 10.0  # the least mean for which Hörmann's method holds
_MANY_EVENTS = 1e9  # beyond which its logarithms lose their digits, and the skew is under 1e-4
_HALF_LOG_OF_TAU = math.log(math.tau) / 2
_LEAST_SHAPE = 1e-300


@inline
def integer(stream: Record, end: int) -> int:
    """Return one from 0 up to a positive `end`."""
    if end <= 1 << 24:  # so the chances differ by a billionth at most
        return int(fraction(stream) * end)
    while True:
        number = unsigned_shift(word(stream), leading_zeros(end - 1))
        if number < end:
            return number


@inline
def exponential(stream: Record) -> float:
    return -log(1 - fraction(stream))


@inline
def normal(stream: Record) -> float:
    """Marsaglia's polar method."""
    spare, stream.spare_normal = stream.spare_normal, 0.0
    if spare:
        return spare
    while True:
        bits = word(stream)
        x, y = ((bits >> 32) + 0.5) * 2.0**-31, ((bits << 32 >> 32) + 0.5) * 2.0**-31
        square = x * x + y * y
        if square < 1:
            scale = np.sqrt(-2 * log(square) / square)
            stream.spare_normal = y * scale
            return x * scale


@subroutine
def _gamma(stream: Record, shape: float) -> float:
    """Marsaglia and Tsang's method, for a shape of one or more."""
    centre = shape - 1 / 3
    spread = 1 / np.sqrt(9 * centre)
    while True:
        deviation = normal(stream)
        root, square, chance = 1 + spread * deviation, deviation * deviation, 1 - fraction(stream)
        cube = root * root * root
        if root > 0 and (
            chance < 1 - 0.0331 * square * square
            or log(chance) < square / 2 + centre * (1 - cube + log(cube))
        ):
            return centre * cube


@inline
def beta(stream: Record, first: float, second: float) -> float:
    """Return the first one's share of two gamma draws."""
    if first <= 1 and second <= 1:  # Jöhnk's method, in logarithms, as the powers may underflow
        while True:
            one = -exponential(stream) / max(first, _LEAST_SHAPE)
            other = -exponential(stream) / max(second, _LEAST_SHAPE)
            odds = exp(-abs(other - one))
            if exp(max(one, other)) * (1 + odds) <= 1:
                return (1 if one > other else odds) / (1 + odds)
    odds = _gamma(stream, second + (second < 1)) / _gamma(stream, first + (first < 1))
    if first < 1 or second < 1:  # the draw for a shape that is greater by one has to shrink
        power = exponential(stream) / max(min(first, second), _LEAST_SHAPE)
        odds *= exp(power if first < 1 else -power)
    return 1 / (1 + odds)


@inline
def _log_factorial(count: float) -> float:
    """Stirling's series, from eight or more."""
    extra = 1.0
    while count < 8:
        count += 1
        extra *= count
    square = 1 / (count * count)
    series = (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680))) / count
    whole = (count + 0.5) * log(count) - count + _HALF_LOG_OF_TAU + series
    return whole if extra == 1 else whole - log(extra)


@inline
def _few_events(stream: Record, mean: float) -> float:
    left, count, chance = fraction(stream), 0.0, exp(-mean)
    while left >= chance > 1e-17:
        left -= chance
        count += 1
        chance *= mean / count
    return count


@inline
def poisson(stream: Record, mean: float) -> float:
    """Hörmann's transformed rejection with squeeze (1993), whose constants these are."""
    if mean < _FEW_EVENTS:
        return _few_events(stream, mean)
    if mean > _MANY_EVENTS:
        return np.floor(mean + np.sqrt(mean) * normal(stream) + 0.5)
    b = 0.931 + 2.53 * np.sqrt(mean)
    a = -0.059 + 0.02483 * b
    while True:
        offset, chance = fraction(stream) - 0.5, 1 - fraction(stream)
        margin = 0.5 - abs(offset)
        count = np.floor((2 * a / margin + b) * offset + mean + 0.43)
        if margin >= 0.07 and chance <= 0.9277 - 3.6224 / (b - 2):
            return count
        if count >= 0 and (margin >= 0.013 or chance <= margin):
            height = chance * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b)
            if log(height) <= count * log(mean) - mean - _log_factorial(count):
                return count
