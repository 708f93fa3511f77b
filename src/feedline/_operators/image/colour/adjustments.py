"""Adjustments of hue, saturation, brightness and contrast. They all fold into a pixel's store."""

from dataclasses import dataclass

import numpy as np

from feedline._codecs.images.header import white_of
from feedline._core.data.tables import any_of, largest
from feedline._core.enums import DALIDataType, DALIImageType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Hint, PerFrame
from feedline._core.graph.schema import Role, operator
from feedline._imaging.epilogue.operations import FLOAT32, NARROW_TYPES, Operation
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._operators.image.layouts import as_images
from feedline._operators.tensors.cast import converted

_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])

# A twist is a weighted sum of these: the luma, the chroma, and the chroma turned by 90 degrees.
_PARTS_IN_YIQ = np.array(
    [np.diag([1, 0, 0]), np.diag([0, 1, 1]), [[0, 0, 0], [0, 0, 1], [0, -1, 0]]]
)
_LUMA, _CHROMA, _TURNED = np.linalg.inv(_TO_YIQ) @ _PARTS_IN_YIQ @ _TO_YIQ


def require_channels(image: Recipe, *counts: int) -> None:
    wrong = np.logical_and.reduce([image.channels != count for count in counts])
    if any_of(wrong):
        sample, wanted = int(wrong.argmax()), " or ".join(map(str, counts))
        raise PipelineError(
            f"the number of channels must be {wanted}; {image.name_of(sample)} has "
            f"{image.channels[sample]} in the layout {image.layout!r}."
        )


def require_bytes(image: Recipe) -> None:
    if image.dtype != np.uint8:
        raise PipelineError(f"takes uint8 pixels; got {image.dtype}.")


def _adjusted(
    image: Recipe,
    dtype: DALIDataType | None,
    context: Context,
    scale: np.ndarray | float = 1.0,
    shift: np.ndarray | float = 0.0,
    matrix: np.ndarray | None = None,
) -> Recipe:
    """Return `scale * (matrix @ pixel) + shift`, given a value of each for each sample or all."""
    wanted, columns = dtype.numpy if dtype else image.dtype, largest(image.channels)
    scale, shift = (
        c[:, None].repeat(columns, axis=1) if isinstance(c, np.ndarray) else c
        for c in (scale, shift)
    )
    stored = wanted if wanted in NARROW_TYPES else FLOAT32
    image = image.then(Operation(stored, scale=scale, shift=shift, matrix=matrix))
    return converted(image, wanted, context)


def _twisted(
    input: Recipe,
    dtype: DALIDataType | None,
    context: Context,
    hue: np.ndarray | float = 0.0,
    saturation: np.ndarray | float = 1.0,
    scale: np.ndarray | float = 1.0,
    shift: np.ndarray | float = 0.0,
) -> Recipe:
    image = as_images(input)
    require_channels(image, 3)
    angle = np.radians(hue)
    kept, turned = ((saturation * part(angle))[:, None, None] for part in (np.cos, np.sin))
    return _adjusted(image, dtype, context, scale, shift, _LUMA + kept * _CHROMA + turned * _TURNED)


@operator("color_twist", Role.STORE)
def color_twist(
    input: Recipe,
    /,
    *,
    hue: PerFrame[float] = 0.0,
    saturation: PerFrame[float] = 1.0,
    contrast: PerFrame[float] = 1.0,
    brightness: PerFrame[float] = 1.0,
    dtype: DALIDataType | None = None,
    image_type: Hint[DALIImageType] = DALIImageType.RGB,
    context: Context,
) -> Recipe:
    """Change the hue, saturation, contrast and brightness of RGB pixels, in that order.

    Parameters
    ----------
    hue
        The angle in degrees by which colours turn about the grey axis, in YIQ.
    saturation
        The factor for a colour's distance from that axis.
    contrast
        The factor for a value's distance from grey: 0.5 for floats, 32768 for uint16, else 128.
    brightness
        The factor for the result.
    dtype
        The output's type. By default it is the input's. Values are not rescaled to its range.
    """
    grey = 0.5 if input.dtype.kind == "f" else 32768 if input.dtype == np.uint16 else 128
    shift = grey * (1 - contrast) * brightness
    return _twisted(input, dtype, context, hue, saturation, brightness * contrast, shift)


@operator("hsv", Role.STORE)
def hsv(
    input: Recipe,
    /,
    *,
    hue: PerFrame[float] = 0.0,
    saturation: PerFrame[float] = 1.0,
    value: PerFrame[float] = 1.0,
    dtype: DALIDataType | None = None,
    context: Context,
) -> Recipe:
    """Change the hue, saturation and value of RGB pixels, by a linear map that stands in for HSV.

    Parameters
    ----------
    hue
        The angle in degrees by which colours turn about the grey axis, in YIQ.
    saturation
        The factor for a colour's distance from that axis.
    value
        The factor for all three channels.
    dtype
        The output's type. By default it is the input's. Values are not rescaled to its range.
    """
    return _twisted(input, dtype, context, hue, saturation, value)


@operator("hue", Role.STORE)
def hue(
    input: Recipe,
    /,
    *,
    hue: PerFrame[float] = 0.0,
    dtype: DALIDataType | None = None,
    image_type: Hint[DALIImageType] = DALIImageType.RGB,
    context: Context,
) -> Recipe:
    """Turn the colours of RGB pixels about the grey axis, in YIQ.

    Parameters
    ----------
    hue
        The angle, in degrees.
    dtype
        The output's type. By default it is the input's.
    """
    return _twisted(input, dtype, context, hue=hue)


@operator("saturation", Role.STORE)
def saturation(
    input: Recipe,
    /,
    *,
    saturation: PerFrame[float] = 1.0,
    dtype: DALIDataType | None = None,
    image_type: Hint[DALIImageType] = DALIImageType.RGB,
    context: Context,
) -> Recipe:
    """Move the colours of RGB pixels towards grey or away from it.

    Parameters
    ----------
    saturation
        The factor for a colour's distance from the grey of its luma: 0 leaves only that grey.
    dtype
        The output's type. By default it is the input's.
    """
    return _twisted(input, dtype, context, saturation=saturation)


@dataclass(frozen=True)
class Brightness:
    """brightness
        The factor for each value.
    brightness_shift
        Added after that. 1 stands for the largest value of an integer output, and is 1 for floats.
    """

    brightness: PerFrame[float] = 1.0
    brightness_shift: PerFrame[float] = 0.0

    def shift(self, input: Recipe, dtype: DALIDataType | None) -> np.ndarray:
        return self.brightness_shift * float(white_of(dtype.numpy if dtype else input.dtype))


@dataclass(frozen=True)
class Contrast:
    """contrast
        The factor for a value's distance from the centre.
    contrast_center
        The value that stays as it is. By default it is the middle of the input type's positive
        range: 128 for uint8, and 0.5 for floats.
    """

    contrast: PerFrame[float] = 1.0
    contrast_center: PerFrame[float] | None = None

    def shift(self, input: Recipe) -> np.ndarray:
        middle = (white_of(input.dtype) + (input.dtype.kind != "f")) / 2
        centre = middle if self.contrast_center is None else self.contrast_center
        return centre * (1 - self.contrast)


@operator("brightness", Role.STORE)
def brightness(
    input: Recipe, /, *, light: Brightness, dtype: DALIDataType | None = None, context: Context
) -> Recipe:
    """Scale and shift the values of an image, a volume or a sequence.

    Parameters
    ----------
    dtype
        The output's type. By default it is the input's. Values are not rescaled to its range.
    """
    return _adjusted(as_images(input), dtype, context, light.brightness, light.shift(input, dtype))


@operator("contrast", Role.STORE)
def contrast(
    input: Recipe, /, *, spread: Contrast, dtype: DALIDataType | None = None, context: Context
) -> Recipe:
    """Move the values of an image, a volume or a sequence towards a centre or away from it.

    Parameters
    ----------
    dtype
        The output's type. By default it is the input's. Values are not rescaled to its range.
    """
    return _adjusted(as_images(input), dtype, context, spread.contrast, spread.shift(input))


@operator("brightness_contrast", Role.STORE)
def brightness_contrast(
    input: Recipe,
    /,
    *,
    light: Brightness,
    spread: Contrast,
    dtype: DALIDataType | None = None,
    context: Context,
) -> Recipe:
    """Change the contrast and then the brightness, rounding only once.

    Parameters
    ----------
    dtype
        The output's type. By default it is the input's. Values are not rescaled to its range.
    """
    shift = light.shift(input, dtype) + light.brightness * spread.shift(input)
    return _adjusted(as_images(input), dtype, context, light.brightness * spread.contrast, shift)
