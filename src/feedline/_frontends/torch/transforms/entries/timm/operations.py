"""timm's `AugmentOp`s as rows of a table, so that each sample can draw its own at no cost."""

import functools
import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from feedline._frontends.torch import pixels
from feedline._frontends.torch.pixels import Like, Step
from feedline._frontends.torch.transforms import matrices
from feedline._frontends.torch.transforms.arguments import require
from feedline._frontends.torch.transforms.draws import Draws
from feedline._frontends.torch.transforms.entries.timm.basics import normals
from feedline._imaging.recipes.branches import merged, parts
from feedline._imaging.recipes.recipe import Recipe

MODULE = "timm.data.auto_augment"

SKIPPED = -1
"""The choice of no operation."""

_ADJUSTMENTS = {
    "auto_contrast": Step.AUTOCONTRAST,
    "brightness": Step.BRIGHTNESS,
    "color": Step.SATURATION,
    "contrast": Step.CONTRAST,
    "desaturate": Step.SATURATION,
    "equalize": Step.EQUALIZE,
    "invert": Step.INVERT,
    "posterize": Step.POSTERIZE,
    "sharpness": Step.SHARPNESS,
    "solarize": Step.SOLARIZE,
    "solarize_add": Step.SOLARIZE_ADD,
}
_WARPS = (
    "rotate", "shear_x", "shear_y",
    "translate_x_abs", "translate_y_abs", "translate_x_rel", "translate_y_rel",
)  # fmt: skip
_FUNCTIONS = (*_WARPS, "gaussian_blur", "gaussian_blur_rand", *_ADJUSTMENTS)
_BLUR, _RANDOM_BLUR, _DESATURATE = map(
    _FUNCTIONS.index, ("gaussian_blur", "gaussian_blur_rand", "desaturate")
)
_STEPS = np.array([_ADJUSTMENTS.get(name, Step.NONE) for name in _FUNCTIONS])

# A sample's way through a round. Those that warp have Pillow's number for their filter.
_FILTERS = {0: "nearest", 2: "bilinear", 3: "bicubic"}
_BLURS, _STAYS = 4, 5


class _Scale(NamedTuple):
    """An amount is `base + slope * level`, for a level that is 1 at a magnitude of 10."""

    base: float = 0
    slope: float = 0
    is_signed: bool = False
    is_whole: bool = False
    low: float = -math.inf
    high: float = math.inf


_SCALES = {
    "rotate": _Scale(0, 30, is_signed=True),
    "shear": _Scale(0, 0.3, is_signed=True),
    "enhance": _Scale(0.1, 1.8),
    "enhance_increasing": _Scale(1, 0.9, is_signed=True, low=0.1),
    "posterize": _Scale(0, 4, is_whole=True, high=8),
    "posterize_increasing": _Scale(4, -4, is_whole=True, low=0),
    "posterize_original": _Scale(4, 4, is_whole=True, high=8),
    "solarize": _Scale(0, 256, is_whole=True, high=256),
    "solarize_increasing": _Scale(256, -256, is_whole=True, low=0),
    "solarize_add": _Scale(0, 110, is_whole=True, high=128),
}


def _name_of(function: Any) -> str:
    is_timms = getattr(function, "__module__", None) == MODULE
    require(is_timms, "has an operation of your own")
    return str(function.__name__)


def _scale_of(operation: Any) -> _Scale:
    if (function := operation.level_fn) is None:
        return _Scale()
    options = function.keywords if isinstance(function, functools.partial) else {}
    function = function.func if options else function
    name = _name_of(function).removeprefix("_").removesuffix("_level_to_arg")
    if name == "minmax" and options.get("clamp", True):
        low, high = options.get("min_val", 0), options.get("max_val", 1)
        return _Scale(low, high - low, low=low, high=high)
    if name == "translate_abs":
        return _Scale(0, operation.hparams["translate_const"], is_signed=True)
    if name == "translate_rel":
        return _Scale(0, operation.hparams.get("translate_pct", 0.45), is_signed=True)
    return _SCALES[name]


def _row_of(operation: Any, channels: int) -> tuple[float, ...]:
    require(type(operation) is sys.modules[MODULE].AugmentOp, "has an operation of your own")
    function = _FUNCTIONS.index(_name_of(operation.aug_fn))
    filters, fill = [0], np.zeros(channels)
    if function < len(_WARPS):
        require(operation.kwargs.keys() == {"resample", "fillcolor"}, "warps with other options")
        filters = np.ravel(operation.kwargs["resample"]).tolist()
        fill = np.ravel(operation.kwargs["fillcolor"])
        require(
            len(filters) <= 2 and set(filters) <= _FILTERS.keys(), "cannot warp with its filter"
        )
        require(len(fill) == channels, "has an img_mean for other channels")
    magnitudes = operation.magnitude, max(operation.magnitude_std, 0), operation.magnitude_max or 10
    chances = operation.prob, filters[0], filters[-1]
    return function, *chances, *magnitudes, *_scale_of(operation), *fill


def _matrices(functions: np.ndarray, amounts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    each = (functions[:, None] == np.arange(len(_WARPS))) * amounts[:, None]
    backward = matrices.rotations(each[:, 0], sizes, None)
    backward[:, 0, 1] += each[:, 1]
    backward[:, 1, 0] += each[:, 2]
    backward[:, :, 2] += each[:, 3:5] + each[:, 5:7] * sizes[:, ::-1]
    return backward


def _amounts(columns: np.ndarray, draws: Draws) -> np.ndarray:
    magnitude, spread, most, base, slope, is_signed, is_whole, low, high = columns
    is_uniform = spread == math.inf
    magnitude = magnitude * np.where(is_uniform, draws.fractions(), 1)
    magnitude += np.where(is_uniform, 0, spread) * normals(draws, 1)[:, 0]
    change = np.clip(magnitude, 0, most) / 10 * slope
    change = np.where(is_whole, np.trunc(change), change)
    return np.clip(base + np.where(is_signed * draws.coin(0.5), -change, change), low, high)


class Operations:
    def __init__(self, operations: Sequence[Any], channels: int) -> None:
        self._rows = np.array([_row_of(each, channels) for each in operations], np.float64)
        self._channels = channels

    def applied(self, image: Recipe, choice: np.ndarray, draws: Draws) -> Recipe:
        """Apply the operation that each sample has chosen, if its coin falls so."""
        rows = self._rows[choice]
        functions, (chance, one_filter, other_filter) = rows[:, 0].astype(np.int64), rows.T[1:4]
        amounts, fills = _amounts(rows.T[4 : -self._channels], draws), rows[:, -self._channels :]
        amounts = np.where(functions == _DESATURATE, np.clip(1 - amounts, 0, 1), amounts)
        amounts = np.where(functions == _RANDOM_BLUR, draws.uniform(0.1, 2 * amounts), amounts)
        is_applied = (choice != SKIPPED) & (draws.fractions() < chance)
        ways = np.where(draws.coin(0.5), one_filter, other_filter).astype(np.int64)
        ways[functions >= _BLUR] = _BLURS
        ways[(functions > _RANDOM_BLUR) | ~is_applied] = _STAYS

        def moved(part: Recipe, way: int, side: np.ndarray) -> Recipe:
            if way >= _BLURS:
                return part if way == _STAYS else pixels.pillow_blur(part, amounts[side])
            sizes = part.shapes[:, :2]
            backward = _matrices(functions[side], amounts[side], sizes)
            return pixels.warp(part, backward, sizes, _FILTERS[way], Like.PILLOW, fills[side])

        if (taken := np.unique(ways).tolist()) != [_STAYS]:
            sides = [(ways == way).nonzero()[0] for way in taken]
            image = merged(
                list(map(moved, parts(image, sides), taken, sides)), sides, image.origins
            )
        steps = (_STEPS[functions] * is_applied)[:, None]
        return pixels.adjust(image, steps, amounts[:, None], Like.PILLOW)
