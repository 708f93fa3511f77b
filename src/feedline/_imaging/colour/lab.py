"""Converts between sRGB pixels and planes of 8-bit CIE L*a*b*, with a D65 white.

The way there is in fixed point, with OpenCV's precision: a step of lightness that rounds the
other way can be many steps once a histogram has been flattened.
"""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    clamp,
    convert,
    inline,
    load,
    reinterpret,
    select,
    span_of,
    store,
)

JOB = record(pixels=np.int64, source_start=np.int64, target_start=np.int64)

_TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_TO_XYZ /= _TO_XYZ.sum(axis=1, keepdims=True)
_KNEE, _SLOPE, _TOE = 6 / 29, 841 / 108, 4 / 29
_FINE_WHITE, _FINEST_WHITE = 8 * 255, 4096
_CHUNK = 16 * LANES
WORK = 3 * 4 * _CHUNK


def _tables() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    coded, fine = np.linspace(0, 1, 256), np.arange(_FINE_WHITE + 2) / _FINE_WHITE
    light = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
    roots = np.where(fine < _KNEE**3, fine * _SLOPE + _TOE, np.cbrt(fine))
    finest = np.linspace(0, 1, _FINEST_WHITE + 1)
    codes = np.where(finest <= 0.0031308, finest * 12.92, 1.055 * finest ** (1 / 2.4) - 0.055)
    return (
        np.rint(light * _FINE_WHITE).astype(np.uint16),
        np.rint(roots * 32768).astype(np.uint16),
        np.rint(codes * 255).astype(np.uint8),
    )


_LIGHT, _ROOTS, _CODES = _tables()
_X, _Y, _Z = map(tuple, np.rint(_TO_XYZ * 4096).astype(np.int64).tolist())
_RED, _GREEN, _BLUE = map(tuple, (np.linalg.inv(_TO_XYZ) * _FINEST_WHITE).tolist())
_BLACK = (16 * 255 * 32768 + 50) // 100


@inline
def _root(weights: tuple[int, ...], red: int, green: int, blue: int) -> int:
    return span_of(_ROOTS)[red * weights[0] + green * weights[1] + blue * weights[2] + 2048 >> 12]


@kernel(JOB)
def to_lab(job: Record, source: Span, target: Span, _work: Span) -> int:
    light, count, read = span_of(_LIGHT), job.pixels, job.source_start
    for pixel in range(count):
        at = read + 3 * pixel
        red, green, blue = light[source[at]], light[source[at + 1]], light[source[at + 2]]
        x, y, z = (
            _root(_X, red, green, blue),
            _root(_Y, red, green, blue),
            _root(_Z, red, green, blue),
        )
        target[pixel] = 296 * y - _BLACK + 16384 >> 15
        target[count + pixel] = (500 * (x - y) + 16384 >> 15) + 128
        target[2 * count + pixel] = (200 * (y - z) + 16384 >> 15) + 128
    return DONE


@inline
def _cube(root: Vector) -> Vector:
    return select(root < _KNEE, (root - _TOE) * (1 / _SLOPE), root * root * root)


@inline
def _light(weights: tuple[float, ...], x: Vector, y: Vector, z: Vector) -> Vector:
    light = x * weights[0] + y * weights[1] + z * weights[2]
    return convert(clamp(light + 0.5, 0, _FINEST_WHITE), np.int32)


@kernel(JOB)
def from_lab(job: Record, source: Span, target: Span, work: Span) -> int:
    count, codes, lights = job.pixels, span_of(_CODES), reinterpret(work, np.int32)
    for first in range(0, count, _CHUNK):
        planes, size = source[first:], min(_CHUNK, count - first)
        for at in range(0, size, LANES):
            root = convert(load(planes, at, LANES), np.float32) * (100 / 255 / 116) + _TOE
            a = convert(load(planes, count + at, LANES), np.float32) - 128
            b = convert(load(planes, 2 * count + at, LANES), np.float32) - 128
            x, y, z = _cube(root + a * (1 / 500)), _cube(root), _cube(root - b * (1 / 200))
            store(lights, at, _light(_RED, x, y, z))
            store(lights, _CHUNK + at, _light(_GREEN, x, y, z))
            store(lights, 2 * _CHUNK + at, _light(_BLUE, x, y, z))
        pixels = target[job.target_start + 3 * first :]
        for at in range(size):
            pixels[3 * at] = codes[lights[at]]
            pixels[3 * at + 1] = codes[lights[_CHUNK + at]]
            pixels[3 * at + 2] = codes[lights[2 * _CHUNK + at]]
    return DONE
