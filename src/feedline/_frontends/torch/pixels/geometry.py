"""Crops, resizes and warps."""

from typing import Any

import numpy as np

from feedline._core.data.sizes import LONGEST_SIDE, require_within
from feedline._core.data.tables import all_of
from feedline._core.enums import DALIInterpType as Dali
from feedline._core.errors import PipelineError
from feedline._frontends.torch.pixels.likeness import FILTERS, Filter, Like, pixels_of, rows_of
from feedline._frontends.torch.pixels.pillow_releases import resizes_rows_first
from feedline._imaging import borders
from feedline._imaging.epilogue.operations import NARROW_TYPES
from feedline._imaging.recipes.extended import Extended
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box
from feedline._imaging.resampling import whole_taps as whole
from feedline._imaging.resampling.filters import sampling_of, sharpen_cubic
from feedline._imaging.resampling.resampled import Resampled
from feedline._imaging.resampling.resized_bytes import ResizedBytes
from feedline._imaging.warps.kernel import FRAMED
from feedline._imaging.warps.locators import Affine, LikePillow, LikeTorchvision, Perspective
from feedline._imaging.warps.warped import BLENDED_TYPES, Interpolation, Warped

MODES = {
    "constant": borders.CONSTANT,
    "edge": borders.CLAMP,
    "reflect": borders.REFLECT_101,
    "symmetric": borders.REFLECT_1001,
    "wrap": borders.WRAP,
}
"""What may show outside an image, by NumPy's names."""

# The way to each of FILTERS, or -1 if there is none.
_WIDENING = whole.TRIANGLE, whole.CUBIC, whole.BOX, whole.HAMMING, whole.LANCZOS
_NARROW = whole.NARROW_TRIANGLE, whole.NARROW_CUBIC, -1, -1, -1
_IN_FLOATS = np.array([-1, -1, Dali.INTERP_LINEAR, Dali.INTERP_CUBIC, -1, -1, Dali.INTERP_LANCZOS3])
_PICKING = {
    Like.PILLOW: (whole.BY_STEPS, whole.BY_STEPS),
    Like.TENSOR: (whole.AT_START, whole.AT_CENTRE),
    Like.TENSOR_V1: (whole.AT_START, whole.AT_CENTRE),
    Like.OPENCV: (whole.AT_EXACT_START, -1),
}
_TAPS = {"nearest": 1, "nearest-exact": 1, "bilinear": 2, "bicubic": 4}

_TRUNCATING = -0.5 + 2.0**-12  # a blend of equal values may fall short of them by a rounding


def crop(image: Recipe, start: Any, shape: Any, fill: Any = 0, mode: str = "constant") -> Recipe:
    """Keep a box, which may stick out, and so also pads."""
    start, shape = rows_of(start, image, 2), rows_of(shape, image, 2)
    require_within("the output's extents", shape, LONGEST_SIDE)
    if all_of((start >= 0) & (start + shape <= image.shapes[:, :2])):
        return image.cropped((0, 1), start, shape)
    if mode == "constant":
        return image.cropped((0, 1), start, shape, pixels_of(fill, image))
    _require_pixels(image)
    box = Box(np.zeros_like(image.shapes), image.shapes.copy())
    box.start[:, :2], box.shape[:, :2] = start, shape
    return Recipe.of(Extended(image, box, MODES[mode]), image.origins)


def transpose(image: Recipe) -> Recipe:
    """Exchange the rows and the columns."""
    return image.transposed((1, 0, 2)).with_layout("HWC")


def _require_pixels(image: Recipe) -> None:
    if not all_of(has_pixels := image.shapes[:, :2] > 0):
        raise PipelineError(f"{image.name_of(int(has_pixels.all(axis=1).argmin()))} has no pixels.")


def resize(image: Recipe, sizes: Any, filter: Filter, like: Like, antialias: bool = True) -> Recipe:
    """Pillow always antialiases, and OpenCV never does."""
    sizes, own = rows_of(sizes, image, 2), image.shapes[:, :2]
    if all_of(sizes == own):
        return image
    _require_pixels(image)
    require_within("the output's extents", sizes, LONGEST_SIDE)
    if not all_of(sizes > 0):
        raise PipelineError(f"cannot resize to {sizes[sizes.min(axis=1).argmin()].tolist()}.")
    kinds = np.full(len(image), FILTERS.index(filter) if isinstance(filter, str) else filter)
    widens = like is Like.PILLOW or (antialias and like is not Like.OPENCV)
    filters = np.array(_PICKING[like] + (_WIDENING if widens else _NARROW))[kinds]
    in_bytes = image.dtype == np.uint8 and like in (Like.PILLOW, Like.TENSOR)
    if all_of(filters >= 0) and (in_bytes or all_of(filters < whole.BOX)):
        rows_first = resizes_rows_first(own, sizes) & (like is Like.PILLOW)
        resized = ResizedBytes(image, sizes, filters, rows_first, like is Like.TENSOR)
        return Recipe.of(resized, image.origins)
    if not all_of((filters >= 0) & (_IN_FLOATS[kinds] >= 0)) or image.dtype not in NARROW_TYPES:
        raise PipelineError(f"cannot resize {image.dtype} with this filter as {like.value} does.")
    sampling = sampling_of((0 * own, own), sizes, own, _IN_FLOATS[kinds], _IN_FLOATS[kinds], widens)
    sampling["drops_outside"] = widens
    if not widens:
        sharpen_cubic(sampling)
    return Recipe.of(Resampled(image, [0, 1], sizes, sampling, image.dtype), image.origins)


def interpolation_of(image: Recipe, filter: str, like: Like, fill: Any, mode: str) -> Interpolation:
    taps = _TAPS.get(filter)
    if taps is None or (taps > 1 and image.dtype not in BLENDED_TYPES):
        raise PipelineError(f"cannot warp {image.dtype} with the filter {filter!r}.")
    pixels = pixels_of(0 if fill is None else fill, image)
    if like is Like.PILLOW:
        return Interpolation(taps, FRAMED, np.trunc(pixels), cubic=-1, nudge=_TRUNCATING)
    if like is Like.OPENCV:
        return Interpolation(taps, MODES[mode], pixels)
    return Interpolation(taps, MODES[mode], pixels, halves_to_even=True, fades=fill is not None)


def warp(
    image: Recipe,
    matrices: np.ndarray,
    sizes: Any,
    filter: str,
    like: Like,
    fill: Any = None,
    mode: str = "constant",
) -> Recipe:
    """Take each pixel from where a 2 x 3 or 3 x 3 matrix puts its x and y.

    Places count from the corner, so pixels' centres are at halves. For tensors, a `fill` of None
    and one of 0 differ at the edge, as they do in torchvision. Pillow has only the `mode` constant.
    """
    sizes, how = rows_of(sizes, image, 2), interpolation_of(image, filter, like, fill, mode)
    _require_pixels(image)
    require_within("the output's extents", sizes, LONGEST_SIDE)
    matrices = np.broadcast_to(matrices, (len(image), *np.shape(matrices)[-2:])).astype(np.float64)
    if not all_of(np.isfinite(matrices)):
        raise PipelineError("cannot warp by a matrix that is not finite.")
    if like is Like.PILLOW:
        locator: Any = LikePillow(matrices, image.shapes[:, :2], how.taps == 1)
    elif like is Like.OPENCV:
        locator = Affine(matrices) if matrices.shape[1] == 2 else Perspective(matrices)
    else:
        locator = LikeTorchvision(matrices, image.shapes[:, :2], sizes)
    return Recipe.of(Warped(image, sizes, locator, how, image.dtype), image.origins)
