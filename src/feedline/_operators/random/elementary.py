"""The logarithm and the exponential of a float64. Kernels link to no library that has them."""

import math

import numpy as np

from feedline._compiler.language import inline, span_of

_LOG_OF_TWO = math.log(2)
_ROOT_OF_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_ODD_INVERSES = 1 / np.arange(1.0, 20, 2)
_INVERSE_FACTORIALS = 1 / np.array([float(math.factorial(power)) for power in range(14)])


@inline
def _series(coefficients: np.ndarray, value: float) -> float:
    """Sum an even number of terms. Taking them in twos halves the wait for the result."""
    terms, square, total = span_of(coefficients), value * value, 0.0
    for power in range(len(terms) - 2, -1, -2):
        total = total * square + (terms[power] + terms[power + 1] * value)
    return total


@inline
def log(value: float) -> float:
    """The value must be positive, finite and not subnormal."""
    bits = np.float64(value).view(np.int64)
    exponent = (bits - _ROOT_OF_HALF) >> 52
    near_one = np.int64(bits - (exponent << 52)).view(np.float64)
    ratio = (near_one - 1) / (near_one + 1)
    return exponent * _LOG_OF_TWO + 2 * ratio * _series(_ODD_INVERSES, ratio * ratio)


@inline
def exp(power: float) -> float:
    """Powers beyond 700 either way count as 700."""
    power = min(max(power, -700.0), 700.0)
    exponent = int(power * (1 / _LOG_OF_TWO) + 1023.5)
    rest = power - (exponent - 1023) * _LOG_OF_TWO
    return _series(_INVERSE_FACTORIALS, rest) * np.int64(exponent << 52).view(np.float64)
