"""Images and masks, which are recipes whose channels are last until they are output."""

import enum
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from PIL import Image

from feedline._core.data.tables import all_of, any_of, has_equal_rows
from feedline._frontends.torch import pixels
from feedline._frontends.torch.transforms import matrices
from feedline._frontends.torch.transforms.arguments import (
    filter_of,
    is_before,
    is_v1,
    require,
    tv_tensors,
)
from feedline._frontends.torch.transforms.columns.movable import Movable
from feedline._frontends.torch.transforms.matrices import Motion
from feedline._imaging.recipes import branches
from feedline._imaging.recipes.recipe import Recipe

_NEAREST = "nearest", "nearest-exact"
_BLENDED_TYPES = np.dtype(np.uint8), np.dtype(np.float32)


class Kind(enum.Enum):
    """What the user's code would hold."""

    PIL = "a PIL image"  # of mode L or RGB
    TENSOR = "a tensor"
    IMAGE = "a tv_tensors.Image"
    MASK = "a tv_tensors.Mask"
    ARRAY = "a NumPy array"

    @property
    def type(self) -> type:
        if self in (Kind.IMAGE, Kind.MASK):
            return tv_tensors().Image if self is Kind.IMAGE else tv_tensors().Mask
        return {Kind.PIL: Image.Image, Kind.TENSOR: torch.Tensor, Kind.ARRAY: np.ndarray}[self]


@dataclass(eq=False)
class Images(Movable):
    recipe: Recipe  # HWC
    kind: Kind
    is_flat: bool = False  # whether the real tensor or array has no axis for its one channel

    def __len__(self) -> int:
        return len(self.recipe)

    def having(self, recipe: Recipe) -> Self:
        return type(self)(recipe, self.kind, self.is_flat)

    @property
    def sizes(self) -> np.ndarray:
        return self.recipe.shapes[:, :2]

    @property
    def channels(self) -> int:
        counts = self.recipe.channels
        require(has_equal_rows(counts), "is given images with different numbers of channels")
        return counts.item(0)

    def output(self) -> Recipe:
        """Return the recipe in the real objects' order of axes. A flat one keeps its channel."""
        is_planar = self.kind not in (Kind.PIL, Kind.ARRAY)
        return self.recipe.transposed([2, 0, 1]) if is_planar else self.recipe

    def like(self, transform: Any) -> pixels.Like:
        """Return whose arithmetic a transform of torchvision's would use on these images."""
        if self.kind is Kind.PIL:
            return pixels.Like.PILLOW
        return pixels.Like.TENSOR_V1 if is_v1(transform) else pixels.Like.TENSOR

    def require_blendable(self) -> None:
        dtype = self.recipe.dtype
        require(dtype in _BLENDED_TYPES, f"is fused for uint8 and float32, and is given {dtype}")
        require(not self.is_flat, "is given an image with no axis for its channels")

    def adjusted(self, steps: np.ndarray, amounts: np.ndarray, transform: Any) -> Self:
        """Take each sample through its row of `pixels.Step`s."""
        if self.kind is Kind.PIL:  # Pillow compares with a threshold in float64
            amounts = np.where(steps == pixels.Step.SOLARIZE, np.ceil(amounts), amounts)
        return self.having(pixels.adjust(self.recipe, steps, amounts, self.like(transform)))

    # Branches

    @property
    def form(self) -> object:
        channels = self.kind is Kind.MASK or self.channels
        return self.kind, self.is_flat, self.recipe.dtype, channels

    def split(self, sides: Sequence[np.ndarray]) -> list[Self]:
        return [self.having(part) for part in branches.parts(self.recipe, sides)]

    def joined(self, parts: Sequence[Self], sides: Sequence[np.ndarray]) -> Self:
        return self.having(branches.merged([part.recipe for part in parts], sides))

    # Geometry

    def fill_of(self, transform: Any) -> np.ndarray | None:
        """Return one value, or one for each channel. None is zero, but not blended at edges."""
        if (by_type := vars(transform).get("_fill")) is None:
            fill = transform.fill
        else:
            fill = by_type.get(self.kind.type, by_type.get("others"))
        if fill is None:
            return None
        values = np.array([fill] if isinstance(fill, numbers.Number) else fill, np.float64)
        is_one = len(values) == 1
        require(is_one or len(values) == self.channels, f"has fill={fill!r} for other channels")
        if (dtype := self.recipe.dtype).kind != "f":
            low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
            require(all_of((low <= values) & (values <= high)), f"has fill={fill!r} for {dtype}")
        return np.trunc(values) if self.kind is Kind.PIL else values

    def cropped(
        self, start: np.ndarray, shape: np.ndarray, where: np.ndarray | None = None
    ) -> Self:
        return self.having(pixels.crop(self.recipe, start, shape))

    def padded(
        self, before: np.ndarray, after: np.ndarray, transform: Any, where: np.ndarray | None = None
    ) -> Self:
        mode, fill = getattr(transform, "padding_mode", "constant"), self.fill_of(transform)
        fill, shape = np.zeros(1) if fill is None else fill, self.sizes + before + after
        require(all_of(shape > 0), "leaves nothing of the image")
        if self.kind is not Kind.PIL:
            takes_pixel = mode == "constant" and self.kind is not Kind.MASK and not is_v1(transform)
            require(len(fill) == 1 or takes_pixel, "has a fill for each channel")
            if mode in ("reflect", "symmetric"):
                most = self.sizes - (mode == "reflect")
                require(all_of(np.maximum(before, after) <= most), "pads by more than the image")
        if mode != "constant":
            require(not any_of(np.minimum(before, after) < 0), f"crops in the mode {mode!r}")
        fill = fill if self.recipe.dtype.kind == "f" else np.trunc(fill)
        return self.having(pixels.crop(self.recipe, -before, shape, fill, mode))

    def mirrored(self, axis: int, where: np.ndarray) -> Self:
        return self.having(self.recipe.mirrored(axis, where))

    def _filter(self, transform: Any, for_tensors: tuple[str, ...]) -> str:
        name = filter_of(transform)
        if self.kind is Kind.MASK:
            is_exact = name == "nearest-exact" and name in for_tensors and not is_before((0, 28))
            return name if is_exact else "nearest"
        require(self.kind is Kind.PIL or name in for_tensors, f"has no {name} filter for tensors")
        require(not self.is_flat, "is given an image with no axis for its channels")
        if name not in _NEAREST:
            self.require_blendable()
        return name

    def resized(self, sizes: np.ndarray, transform: Any) -> Self:
        antialias = self.kind is Kind.PIL or bool(transform.antialias)
        known: tuple[str, ...] = (*_NEAREST, "bilinear", "bicubic")
        if antialias and not is_v1(transform):
            known += ("lanczos",)
        name, like = self._filter(transform, known), self.like(transform)
        return self.having(pixels.resize(self.recipe, sizes, name, like, antialias))

    def warped(self, backward: np.ndarray, sizes: np.ndarray, transform: Any) -> Self:
        name = self._filter(transform, ("nearest", "bilinear"))
        name = "nearest" if name in _NEAREST else name
        require(name in ("nearest", "bilinear", "bicubic"), f"cannot warp with the {name} filter")
        fill, like = self.fill_of(transform), self.like(transform)
        return self.having(pixels.warp(self.recipe, backward, sizes, name, like, fill))

    def moved(self, motion: Motion, transform: Any) -> Self:
        return self.warped(motion.backward(self.sizes), self.sizes, transform)

    def rotated(self, angles: np.ndarray, centre: np.ndarray | None, transform: Any) -> Self:
        sizes = self.sizes
        backward = matrices.rotations(angles, sizes, centre)
        if not transform.expand:
            return self.warped(backward, sizes, transform)
        corners = matrices.mapped(backward, matrices.corners_of(sizes))
        wider = matrices.sizes_around(corners, is_tolerant=self.kind is not Kind.PIL)
        if centre is None and self.like(transform) is not pixels.Like.TENSOR_V1:
            wider = np.where(angles[:, None] % 180 == 90, sizes[:, ::-1], wider)
        return self.warped(
            matrices.after_shift(backward, (sizes - wider)[:, ::-1] / 2), wider, transform
        )

    def projected(self, backward: np.ndarray, transform: Any) -> Self:
        return self.warped(backward, self.sizes, transform)

    def displaced(self, keys: np.ndarray, transform: Any) -> Self:
        """Pillow has no elastic warp, so torchvision treats its images as tensors."""
        tensors = replace(self, kind=Kind.TENSOR) if self.kind is Kind.PIL else self
        name = tensors._filter(transform, ("nearest", "bilinear", "bicubic"))
        fill = self.fill_of(transform)
        return self.having(
            pixels.elastic(self.recipe, transform.alpha, transform.sigma, keys, name, fill)
        )
