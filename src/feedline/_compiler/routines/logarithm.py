"""The natural logarithm of a vector."""

import math

import numpy as np

from feedline._compiler.language import Vector, convert, inline, multiply_add, reinterpret

_ROOT_OF_HALF = int(np.float32(math.sqrt(0.5)).view(np.int32))
_LOG_OF_TWO = math.log(2)

# log(1 + x) / x, highest power first: a least-squares fit at Chebyshev points, good to 1e-7.
_SERIES = (
    0.0874394535,
    -0.143773306,
    0.149490955,
    -0.16560696,
    0.199569775,
    -0.250021535,
    0.333341833,
    -0.49999987,
    0.999999974,
)


@inline
def logarithm(value: Vector) -> Vector:
    """Return the logarithm of float32 values that are positive, finite and not subnormal."""
    bits = reinterpret(value, np.int32)
    exponent = (bits - _ROOT_OF_HALF) >> 23
    excess = reinterpret(bits - (exponent << 23), np.float32) - 1  # from -0.29 to 0.41
    series = excess * _SERIES[0] + _SERIES[1]
    series = multiply_add(series, excess, _SERIES[2])
    series = multiply_add(series, excess, _SERIES[3])
    series = multiply_add(series, excess, _SERIES[4])
    series = multiply_add(series, excess, _SERIES[5])
    series = multiply_add(series, excess, _SERIES[6])
    series = multiply_add(series, excess, _SERIES[7])
    series = multiply_add(series, excess, _SERIES[8])
    return multiply_add(convert(exponent, np.float32), _LOG_OF_TWO, series * excess)
