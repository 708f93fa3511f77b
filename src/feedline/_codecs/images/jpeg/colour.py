"""Upsamples chroma and converts YCbCr to RGB, with libjpeg's weights and roundings."""

import numpy as np

from feedline._compiler.language import (
    HAS_BYTE_TABLES,
    LANES,
    Span,
    Vector,
    clamp,
    convert,
    inline,
    load,
    reinterpret,
    shuffler,
    store,
    subroutine,
)

PIXELS_PER_STEP = 2 * LANES
"""Rows are read and written in steps of this many pixels, so they need that much slack."""

_join = shuffler(range(2 * PIXELS_PER_STEP))
_pad = shuffler([*range(PIXELS_PER_STEP)] * 2)
_interleave_three = shuffler(
    pixel + channel * PIXELS_PER_STEP for pixel in range(PIXELS_PER_STEP) for channel in range(3)
)
_pick_three = shuffler(
    2 * pixel + byte for pixel in range(PIXELS_PER_STEP) for byte in (0, 1, 2 * PIXELS_PER_STEP)
)


@inline
def _load_samples(row: Span, x: int) -> Vector:
    return convert(load(row, x, PIXELS_PER_STEP), np.int16)


@inline
def next_nearest(place: int, size: int) -> int:
    """Return the halved sample that is second nearest to one of `size` pixels."""
    return min(max((place >> 1) + 2 * (place & 1) - 1, 0), size - 1 >> 1)


@inline
def blend(near: Vector, far: Vector) -> Vector:
    """Return four times the chroma at a pixel: 3/4 of the nearer sample and 1/4 of the other."""
    return near * 3 + far


@inline
def upsampled_down(column: Vector, is_lower: bool) -> Vector:
    """Return a pixel's chroma from the `blend` of its column, if it is not halved across."""
    return column + (2 if is_lower else 1) >> 2


@inline
def upsampled_across(near: Vector, far: Vector, is_right: bool, both_ways: bool) -> Vector:
    """Return a pixel's chroma from the `blend` of each of the two columns that are nearest."""
    left_bias, right_bias = (8, 7) if both_ways else (4, 8)
    return blend(near, far) + (right_bias if is_right else left_bias) >> 4


@inline
def _blend_rows(near: Span, far: Span, x: int) -> Vector:
    return blend(_load_samples(near, x), _load_samples(far, x))


@subroutine
def upsample_down(near: Span, far: Span, is_lower: bool, row: Span, width: int) -> None:
    """Make a full-height row of chroma from the two stored rows that are nearest."""
    for x in range(0, width, PIXELS_PER_STEP):
        store(row, x, convert(upsampled_down(_blend_rows(near, far, x), is_lower), np.uint8))


@subroutine
def upsample_across(near: Span, far: Span, both_ways: bool, row: Span, width: int) -> None:
    """Make two samples of each of `width` stored ones. The rows start one sample to their left.

    Unless the chroma is halved `both_ways`, `far` must be `near`.
    """
    for x in range(0, width, PIXELS_PER_STEP):
        centre = _blend_rows(near, far, x + 1)
        left = upsampled_across(centre, _blend_rows(near, far, x), False, both_ways)
        right = upsampled_across(centre, _blend_rows(near, far, x + 2), True, both_ways)
        store(row, 2 * x, reinterpret(left | right << 8, np.uint8))


@inline
def _scale(value: Vector, factor: float) -> Vector:
    return convert(value, np.int32) * np.int32(factor * 65536 + 0.5)


@inline
def _rounded_product(value: Vector, factor: float) -> Vector:
    """Return `value * factor` rounded, for a factor below one half, all in 16-bit lanes."""
    return convert(_scale(value + value, factor) >> 16, np.int16) + 1 >> 1


@inline
def _store_pixels(row: Span, x: int, first: Vector, second: Vector, third: Vector) -> None:
    store(row, 3 * x, _interleave_three(_join(first, second), _pad(third, third)))


@inline
def _to_byte(value: Vector) -> Vector:
    return convert(clamp(value, 0, 255), np.uint8)


@inline
def _unclamped(y: Vector, blue: Vector, red: Vector) -> tuple[Vector, Vector, Vector]:
    """Convert by the JFIF equations, splitting each factor into a whole and a small part."""
    cb, cr = blue - 128, red - 128
    r = y + cr + _rounded_product(cr, 1.402 - 1)
    b = y + cb + cb + _rounded_product(-1 * cb, 2 - 1.772)
    mix = _scale(cr, 1 - 0.71414) - _scale(cb, 0.34414) + 32768 >> 16
    return r, y - cr + convert(mix, np.int16), b


@inline
def to_rgb(y: Vector, blue: Vector, red: Vector) -> tuple[Vector, Vector, Vector]:
    r, g, b = _unclamped(y, blue, red)
    return _to_byte(r), _to_byte(g), _to_byte(b)


@inline
def _within(x: int, width: int) -> int:
    """Move a row's last step back, so that nothing is written past a row of a step or more."""
    return min(x, max(width - PIXELS_PER_STEP, 0))


@subroutine
def convert_row(luma: Span, blue: Span, red: Span, as_bgr: bool, row: Span, width: int) -> None:
    for step in range(0, width, PIXELS_PER_STEP):
        x = _within(step, width)
        r, g, b = _unclamped(_load_samples(luma, x), _load_samples(blue, x), _load_samples(red, x))
        if as_bgr:
            r, b = b, r
        if HAS_BYTE_TABLES:  # any bytes can be picked at once, so none need be packed first
            two = reinterpret(clamp(r, 0, 255) | clamp(g, 0, 255) << 8, np.uint8)
            store(row, 3 * x, _pick_three(two, reinterpret(clamp(b, 0, 255), np.uint8)))
        else:
            _store_pixels(row, x, _to_byte(r), _to_byte(g), _to_byte(b))


@subroutine
def spread_grey(luma: Span, row: Span, width: int) -> None:
    for step in range(0, width, PIXELS_PER_STEP):
        x = _within(step, width)
        grey = load(luma, x, PIXELS_PER_STEP)
        _store_pixels(row, x, grey, grey, grey)
