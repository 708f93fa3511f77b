"""Cropping and flipping, alone or with normalization."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Element, PerSample
from feedline._core.graph.schema import Role, operator
from feedline._imaging import borders
from feedline._imaging.epilogue.operations import NARROW_TYPES, Operation
from feedline._imaging.recipes.extended import Extended
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box
from feedline._operators.context import Context
from feedline._operators.image.cropping.windows import PlacedWindow, require_inside
from feedline._operators.image.layouts import as_images, spatial_axes
from feedline._operators.statistics.normalize import check_scale_of_mean
from feedline._operators.tensors.cast import truncated
from feedline._operators.tensors.regions import as_fill, per_channel

FILLING = "pad", "constant"
REPEATING = {
    "edge": borders.CLAMP,
    "clamp": borders.CLAMP,
    "reflect": borders.REFLECT_1001,
    "reflect_1001": borders.REFLECT_1001,
    "reflect_101": borders.REFLECT_101,
    "wrap": borders.WRAP,
}


@dataclass(frozen=True)
class OutOfBounds:
    """out_of_bounds_policy
        What to do with a window that sticks out. "error" raises, and "trim_to_shape" cuts the
        window. "pad" and "constant" fill it with `fill_values`. Around `abc`, "edge" and "clamp"
        give `aa|abc|cc`, "reflect" and "reflect_1001" `ba|abc|cb`, "reflect_101" `cb|abc|ba`, and
        "wrap" `bc|abc|ab`.
    fill_values
        The value to pad with, or one for each channel.
    """

    out_of_bounds_policy: Literal[
        "error", "trim_to_shape", "pad", "constant",
        "edge", "clamp", "reflect", "reflect_1001", "reflect_101", "wrap",
    ] = "error"  # fmt: skip
    fill_values: Element[tuple[float, ...]] = (0.0,)

    def fill(self, image: Recipe) -> np.ndarray | None:
        if self.out_of_bounds_policy not in FILLING:
            return None
        values = as_fill(np.array([self.fill_values or [0.0]]), image.dtype)
        return per_channel("fill_values", values, image.channels)

    def allowed(self, box: Box, sizes: np.ndarray, name_of: Callable[[int], str]) -> Box:
        """Return the box to keep, which sticks out only if it is to be padded."""
        if self.out_of_bounds_policy == "error":
            require_inside(box, sizes, name_of)
        elif self.out_of_bounds_policy == "trim_to_shape":
            start, end = np.clip([box.start, box.start + box.shape], 0, sizes)
            return Box(start, end - start)
        return box

    def extended(self, input: Recipe, box: Box) -> Recipe:
        """Keep a box on every axis, by one of the policies that repeat the sample."""
        if (is_empty := box.shape.all(axis=1) & ~input.shapes.all(axis=1)).any():
            raise PipelineError(f"{input.name_of(int(is_empty.argmax()))} has nothing to repeat.")
        return Recipe.of(Extended(input, box, REPEATING[self.out_of_bounds_policy]), input.origins)

    def crop(self, image: Recipe, window: PlacedWindow) -> Recipe:
        axes = spatial_axes(image.layout)
        if len(axes) == 2 and "F" in image.layout and window.has_depth:
            axes.insert(0, image.layout.index("F"))
        sizes = image.shapes.take(axes, axis=1)
        box = window.box(sizes)
        if box is None:
            return image
        if self.out_of_bounds_policy in REPEATING:
            start, shapes = np.zeros_like(image.shapes), image.shapes.copy()
            start[:, axes], shapes[:, axes] = box
            return self.extended(image, Box(start, shapes))
        return image.cropped(axes, *self.allowed(box, sizes, image.name_of), self.fill(image))


@operator("crop", Role.STORE)
def crop(
    input: Recipe,
    /,
    *,
    dtype: DALIDataType | None = None,
    window: PlacedWindow,
    bounds: OutOfBounds,
    context: Context,
) -> Recipe:
    """Keep a window of an image, a volume or each frame of a sequence.

    Parameters
    ----------
    dtype
        The output's type. By default it is the input's. Floats lose their fractions in integers.
    """
    image = as_images(input, four_axes="DHWC")
    return bounds.crop(truncated(image, dtype.numpy if dtype else image.dtype, context), window)


@operator("flip", Role.STORE)
def flip(
    input: Recipe,
    /,
    *,
    horizontal: PerSample[int] = 1,
    vertical: PerSample[int] = 0,
    depthwise: PerSample[int] = 0,
) -> Recipe:
    """Reverse an image, a volume or each frame of a sequence along the chosen axes.

    Parameters
    ----------
    horizontal, vertical, depthwise
        A nonzero value reverses the width, the height or the depth respectively.
    """
    image = as_images(input)
    for name, flags in zip("WHD", (horizontal, vertical, depthwise), strict=True):
        if name in image.layout:
            image = image.mirrored(image.layout.index(name), flags != 0)
    return image


def _with_padded_channels(image: Recipe, bounds: OutOfBounds) -> tuple[Recipe, OutOfBounds]:
    real = image.channels
    image = image.with_zero_channels(2 ** np.ceil(np.log2(np.maximum(real, 1))).astype(np.int64))
    if (given := len(bounds.fill_values)) > 1 and (real == given).all():
        zeros = (0.0,) * int(image.channels[0] - given)
        bounds = replace(bounds, fill_values=(*bounds.fill_values, *zeros))
    if (fill := bounds.fill(image)) is not None:
        is_added = np.arange(fill.shape[1]) >= real[:, None]
        image = image.then(Operation(image.dtype, shift=np.where(is_added, fill, 0)))
    return image, bounds


def _axis_order(layout: str, wanted: str) -> list[int]:
    if sorted(wanted or layout) != sorted(layout):
        raise PipelineError(f"`output_layout` must reorder the input's {layout!r}; got {wanted!r}.")
    return [layout.index(name) for name in wanted or layout]


@operator("crop_mirror_normalize", Role.STORE)
def crop_mirror_normalize(
    input: Recipe,
    /,
    *,
    mean: Element[PerSample[tuple[float, ...]]] = (0.0,),
    std: Element[PerSample[tuple[float, ...]]] = (1.0,),
    scale: float = 1.0,
    shift: float = 0.0,
    mirror: PerSample[int] = 0,
    dtype: DALIDataType = DALIDataType.FLOAT,
    output_layout: str = "CHW",
    pad_output: bool = False,
    window: PlacedWindow,
    bounds: OutOfBounds,
    context: Context,
) -> Recipe:
    """Crop, mirror, compute `scale * (pixel - mean) / std + shift`, and reorder the axes.

    Parameters
    ----------
    mean, std
        One value, or one for each channel, in the pixels' own range: 0 to 255 for uint8.
    scale, shift
        Applied after them, as to fit an integer type's range.
    mirror
        A nonzero value reverses the width, after cropping.
    dtype
        The output's type: float32, float16, or an integer of 8 or 16 bits.
    output_layout
        The order of the output's axes. An empty string keeps the input's.
    pad_output
        Whether to add channels of zeros, up to a power of two.
    """
    image = as_images(input, four_axes="DHWC")
    if dtype.numpy not in NARROW_TYPES:
        raise PipelineError(
            f"`dtype` must be FLOAT, FLOAT16 or an 8- or 16-bit integer; got {dtype}."
        )
    if np.count_nonzero(std) < std.size:
        raise PipelineError("`std` cannot be zero.")
    if mean.size and 0 < mean[0, 0] < 1 and scale == 1:
        check_scale_of_mean(image, mean, "std", context)
    channels = image.channels
    mean, std = per_channel("mean", mean, channels), per_channel("std", std, channels)
    image = image.then(Operation(dtype.numpy, mean, scale / std, shift))
    if pad_output and "C" in image.layout:
        image, bounds = _with_padded_channels(image, bounds)
    image = bounds.crop(image, window)
    image = image.mirrored(image.layout.index("W"), mirror != 0)
    return image.transposed(_axis_order(image.layout, output_layout))
