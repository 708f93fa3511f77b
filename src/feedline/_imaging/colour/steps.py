"""What the colour adjustments of Pillow, torchvision and OpenCV make of a vector of any width.

Values are float32, from 0 to `white`. Where that is 255 they are bytes, and a result loses its
fraction as it is stored. The order of the arithmetic is theirs, so that it loses the same one.
"""

import enum

import numpy as np

from feedline._compiler.language import (
    Vector,
    clamp,
    convert,
    inline,
    maximum,
    minimum,
    multiply_add,
    round_down,
    round_to_even,
    select,
)


class Step(enum.IntEnum):
    """An adjustment. Unless noted, its amount is a factor by which 1 changes nothing."""

    NONE = 0
    BRIGHTNESS = enum.auto()
    INVERT = enum.auto()  # no amount
    POSTERIZE = enum.auto()  # the bits to keep
    SOLARIZE = enum.auto()  # the least value to invert
    SOLARIZE_ADD = enum.auto()  # what to add to the darker half of the values
    GAMMA = enum.auto()
    # These mix the channels, and leave an image of one channel as it is.
    SATURATION = enum.auto()
    HUE = enum.auto()  # in turns
    GREY = enum.auto()  # no amount
    PERMUTE = enum.auto()  # the source of each channel, as three digits in base three
    SHIFT_HSV = enum.auto()  # see `hsv_amount`
    # These need the whole image.
    CONTRAST = enum.auto()
    SHARPNESS = enum.auto()
    AUTOCONTRAST = enum.auto()  # no amount
    EQUALIZE = enum.auto()  # no amount


NONE, BRIGHTNESS, INVERT, POSTERIZE, SOLARIZE, SOLARIZE_ADD, GAMMA = range(Step.SATURATION)
SATURATION, HUE, GREY, PERMUTE, SHIFT_HSV = range(Step.SATURATION, Step.CONTRAST)
CONTRAST, SHARPNESS, AUTOCONTRAST, EQUALIZE = range(Step.CONTRAST, len(Step))

TORCHVISION, OPENCV, PILLOW, ROUNDING_PILLOW = range(4)
"""The manners. Pillow's later releases round a blend, and stretch contrast in whole numbers."""

Pixel = tuple[Vector, Vector, Vector]

ALMOST_256 = 256 - 1e-3
"""Takes 0 to 1 to bytes, so that each has an equal share and 1 is still 255."""


def hsv_amount(*shifts: int) -> int:
    """Return one number for the shifts to OpenCV's hue, saturation and value."""
    return sum(min(max(shift, -255), 255) + 255 << 9 * at for at, shift in enumerate(shifts))


@inline
def blended(base: Vector, value: Vector, factor: float, white: float, manner: int) -> Vector:
    """Return a value at `factor` times its distance from `base`."""
    if manner >= PILLOW:
        return clamp((value - base) * factor + base + (manner == ROUNDING_PILLOW) / 2, 0, white)
    return clamp(multiply_add(base, 1 - factor, value * factor), 0, white)


@inline
def base_of_contrast(mean: float, manner: int) -> float:
    return float(int(mean + 0.5)) if manner >= PILLOW else mean


@inline
def sharpened(value: Vector, total: Vector, factor: float, white: float, manner: int) -> Vector:
    """`total` is that of the nine values around and at this one."""
    smooth = (total + value * 4) * (1 / 13)
    return blended(round_down(smooth + 0.5) if white > 1 else smooth, value, factor, white, manner)


@inline
def changed_value(step: int, amount: float, value: Vector, white: float, manner: int) -> Vector:
    if step == BRIGHTNESS:
        return clamp(value * amount + (manner == ROUNDING_PILLOW) / 2, 0, white)
    if step == POSTERIZE:
        levels = 1 << int(amount)
        scale = levels / 256 if white > 1 else levels
        return clamp(round_down(value * scale), 0, levels - 1) * (1 / scale)
    if step == SOLARIZE_ADD:
        return select(value < white / 2, clamp(value + amount, 0, white), value)
    return white - value if step == INVERT else select(value < amount, value, white - value)


@inline
def stretched(value: Vector, low: Vector, high: Vector, white: float, manner: int) -> Vector:
    """Take `low` to black and `high` to white, unless they are equal."""
    if manner == PILLOW:  # whose float64 may fall just short of a whole number
        start = convert(low, np.float64)
        scale = white / (convert(high, np.float64) - start)
        level = round_down(convert(value, np.float64) * scale - start * scale)
        return select(low < high, clamp(convert(level, np.float32), 0, white), value)
    if manner == ROUNDING_PILLOW:
        return select(low < high, (value - low) * white / (high - low), value)
    return select(low < high, clamp((value - low) / ((high - low) * (1 / white)), 0, white), value)


@inline
def grey_of(pixel: Pixel, white: float, manner: int) -> Vector:
    red, green, blue = pixel
    if manner >= PILLOW:  # 16 bits of fraction, which float32 holds exactly
        return round_down((red * 19595 + green * 38470 + blue * 7471 + 32768) * 2.0**-16)
    if manner == OPENCV:
        return round_down((red * 9798 + green * 19235 + blue * 3735 + 16384) * 2.0**-15)
    grey = multiply_add(blue, 0.114, multiply_add(green, 0.587, red * 0.2989))
    return round_down(grey) if white > 1 else grey


@inline
def _hue_of(pixel: Pixel, top: Vector, spread: Vector) -> Vector:
    """Return the hue in turns. Pillow adds in float64, and a hue that is one off shows."""
    red, green, blue = pixel
    is_red, is_green = red == top, green == top
    ahead = (top - select(is_red, blue, select(is_green, red, green))) / spread
    behind = (top - select(is_red, green, select(is_green, blue, red))) / spread
    start = select(is_red, top * 0, select(is_green, top * 0 + 2, 4))
    sixths = convert(start, np.float64) + convert(ahead, np.float64) - convert(behind, np.float64)
    turns = convert(convert(sixths, np.float32), np.float64) * (1 / 6)
    return convert(turns - round_down(turns), np.float32)


@inline
def _lack(hue: Vector, start: int, sixth: int) -> Vector:
    """Return how far a channel is from the strongest towards the weakest, from 0 to `sixth`."""
    place = hue + start * sixth
    place = select(place < 6 * sixth, place, place - 6 * sixth)
    return clamp(minimum(place, 4 * sixth - place), 0, sixth)


@inline
def _as_byte(fraction: Vector) -> Vector:
    return convert(round_down(convert(fraction, np.float64) * 255), np.float32)


@inline
def _turned(pixel: Pixel, turns: float, white: float, manner: int) -> Pixel:
    red, green, blue = pixel
    top = maximum(maximum(red, green), blue)
    spread = top - minimum(minimum(red, green), blue)
    hue = _hue_of(pixel, top, select(spread == 0, spread + 1, spread))
    if (
        manner >= PILLOW
    ):  # hue and saturation pass through bytes, and so a sixth is 85 halves of one
        hue = _as_byte(hue) + (int(turns * 255) & 255)
        hue = select(hue < 256, hue, hue - 256) * 2
        depth = top * _as_byte(spread / maximum(top, 1))
        return (
            top - round_to_even(depth * _lack(hue, 5, 85) / (255 * 85)),
            top - round_to_even(depth * _lack(hue, 3, 85) / (255 * 85)),
            top - round_to_even(depth * _lack(hue, 1, 85) / (255 * 85)),
        )
    hue = (hue + turns - round_down(hue + turns)) * 6
    gain = ALMOST_256 / 255 if white > 1 else 1.0
    return (
        clamp(top - spread * _lack(hue, 5, 1), 0, white) * gain,
        clamp(top - spread * _lack(hue, 3, 1), 0, white) * gain,
        clamp(top - spread * _lack(hue, 1, 1), 0, white) * gain,
    )


@inline
def _scaled(value: Vector, numerator: int, divisor: Vector) -> Vector:
    """Return `value * numerator / divisor`, by way of a factor with 12 bits of fraction."""
    factor = round_to_even((numerator << 12) / maximum(divisor, 1))
    return round_down((value * factor + 2048) * 2.0**-12)


@inline
def _shifted_hsv(pixel: Pixel, amount: int) -> Pixel:
    """OpenCV's bytes have a hue of 180 steps. What is grey gains no saturation.

    On the way back its vectors drop fractions, though it rounds a row's last few pixels.
    """
    red, green, blue = pixel
    top = maximum(maximum(red, green), blue)
    spread = top - minimum(minimum(red, green), blue)
    sixths = select(green == top, blue - red + spread * 2, red - green + spread * 4)
    hue = _scaled(select(red == top, green - blue, sixths), 30, spread) + ((amount & 511) - 255)
    hue -= round_down((hue + 0.5) * (1 / 180)) * 180
    depth = _scaled(spread, 255, top)
    depth = select(depth == 0, depth, clamp(depth + ((amount >> 9 & 511) - 255), 0, 255))
    top = clamp(top + ((amount >> 18) - 255), 0, 255)
    return (
        round_down(top - top * depth * _lack(hue, 5, 30) / (255 * 30)),
        round_down(top - top * depth * _lack(hue, 3, 30) / (255 * 30)),
        round_down(top - top * depth * _lack(hue, 1, 30) / (255 * 30)),
    )


@inline
def _channel(pixel: Pixel, number: int) -> Vector:
    return pixel[0] if number == 0 else pixel[1] if number == 1 else pixel[2]


@inline
def changed_pixel(step: int, amount: float, pixel: Pixel, white: float, manner: int) -> Pixel:
    if step == HUE:
        return _turned(pixel, amount, white, manner)
    if step == SHIFT_HSV:
        return _shifted_hsv(pixel, int(amount))
    if step == PERMUTE:
        code = int(amount)
        return _channel(pixel, code // 9), _channel(pixel, code // 3 % 3), _channel(pixel, code % 3)
    grey = grey_of(pixel, white, manner)
    if step == GREY:
        return grey, grey, grey
    manner = ROUNDING_PILLOW if manner == OPENCV else manner  # as its blend of two images rounds
    return (
        blended(grey, pixel[0], amount, white, manner),
        blended(grey, pixel[1], amount, white, manner),
        blended(grey, pixel[2], amount, white, manner),
    )
