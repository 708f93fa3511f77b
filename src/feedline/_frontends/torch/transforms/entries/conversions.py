"""Changes of class and of element type, and normalization."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from feedline._core.data.batch import Batch
from feedline._core.data.tables import has_equal_rows
from feedline._frontends.torch import pixels
from feedline._frontends.torch.transforms.arguments import Unfused, is_v1, require, tv_tensors
from feedline._frontends.torch.transforms.columns.gathering import column, values
from feedline._frontends.torch.transforms.columns.images import Images, Kind
from feedline._frontends.torch.transforms.columns.movable import Column, Movable
from feedline._frontends.torch.transforms.columns.objects import Points
from feedline._frontends.torch.transforms.columns.others import Others
from feedline._frontends.torch.transforms.draws import Draws
from feedline._frontends.torch.transforms.samples import Samples, is_plain
from feedline._frontends.torch.transforms.table import both, entry
from feedline._imaging.colour.lookups import LookedUp
from feedline._imaging.epilogue.operations import FLOAT32, Operation
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._operators.tensors import cast

_BYTE, _HALF = np.dtype(np.uint8), np.dtype(np.float16)


@functools.cache
def _numpy_type(dtype: Any) -> np.dtype:
    try:
        return torch.empty(0, dtype=dtype).numpy().dtype
    except TypeError as error:
        raise Unfused(f"converts to {dtype}, which NumPy lacks") from error


@functools.cache
def _table_for_bytes(dtype: np.dtype, scale: bool) -> np.ndarray:
    levels = np.arange(257).clip(max=255)
    if scale and dtype.kind == "f":
        return (levels / 255).astype(dtype)
    if scale:
        require(dtype.kind in "iu", f"scales to {dtype}")
        bits = int(np.iinfo(dtype).max).bit_length()
        levels = levels << bits - 8 if bits > 8 else levels >> 8 - bits
    return levels.astype(dtype)


def converted(
    recipe: Recipe, dtype: np.dtype, scale: bool, divides: bool, context: Context | None = None
) -> Recipe:
    """With `scale`, the range of one type is mapped to the other's, which is 0 to 1 for floats."""
    source = recipe.dtype
    if source == dtype:
        return recipe
    if source == _BYTE and dtype in (FLOAT32, _HALF):
        return pixels.to_float(recipe, dtype, scale, divides)
    if source == _BYTE:
        return Recipe.of(LookedUp(recipe, _table_for_bytes(dtype, scale)), recipe.origins)
    if source == FLOAT32 and dtype == _BYTE and scale:
        return pixels.to_bytes(recipe)
    if context and np.can_cast(source, dtype) and not (scale and source.kind != "f"):
        return cast.converted(recipe, dtype, context)
    require({source, dtype} == {FLOAT32, _HALF}, f"converts {source} to {dtype}")
    return recipe.then(Operation(dtype))


def _converted_where(samples: Samples, kinds: set[Kind], convert: Any) -> Samples:
    """Convert the images of some kinds. Unlike other transforms, these take arrays too."""
    if Kind.ARRAY in kinds:
        arrays = [place for place, leaf in enumerate(samples.leaves) if is_plain(leaf, Kind.ARRAY)]
        samples = samples.with_recipes(arrays, Kind.ARRAY)
    targets = [*samples.pictures, *(leaf for leaf in samples.leaves if is_plain(leaf, Kind.ARRAY))]
    chosen = [leaf for leaf in targets if isinstance(leaf, Images) and leaf.kind in kinds]
    return samples.having([convert(leaf) if leaf in chosen else leaf for leaf in samples.leaves])


def _strictly(transform: Any, before: Samples, after: Samples) -> Samples:
    """v1 raises an error for what v2 passes through."""
    is_changed = after.leaves[0] is not before.leaves[0]
    require(is_changed or not is_v1(transform), "is given a type that it does not convert")
    return after


@entry(*both("ToTensor"))
def to_tensor(transform: Any, samples: Samples, draws: Draws) -> Samples:
    def convert(images: Images) -> Images:
        recipe = images.recipe
        if recipe.dtype == _BYTE:
            recipe = converted(recipe, _numpy_type(torch.get_default_dtype()), True, divides=True)
        return Images(recipe, Kind.TENSOR)

    return _strictly(transform, samples, _converted_where(samples, {Kind.PIL, Kind.ARRAY}, convert))


@entry(*both("PILToTensor"))
def pil_to_tensor(transform: Any, samples: Samples, draws: Draws) -> Samples:
    tensors = _converted_where(samples, {Kind.PIL}, lambda leaf: Images(leaf.recipe, Kind.TENSOR))
    return _strictly(transform, samples, tensors)


@entry("v2.ToImage")
def to_image(transform: Any, samples: Samples, draws: Draws) -> Samples:
    kinds = {Kind.PIL, Kind.ARRAY, Kind.TENSOR}
    return _converted_where(samples, kinds, lambda leaf: Images(leaf.recipe, Kind.IMAGE))


@entry(*both("ToPILImage"))
def to_pil_image(transform: Any, samples: Samples, draws: Draws) -> Samples:
    def convert(images: Images) -> Images:
        recipe, mode = images.recipe, {1: "L", 3: "RGB"}.get(images.channels)
        require(mode and transform.mode in (None, mode), "makes a mode other than L and RGB")
        if recipe.dtype == FLOAT32:
            recipe = pixels.to_bytes(recipe, 255)
        require(recipe.dtype == _BYTE, f"is given {recipe.dtype}")
        return Images(recipe, Kind.PIL)

    kinds = {Kind.ARRAY, Kind.TENSOR, Kind.IMAGE}
    return _strictly(transform, samples, _converted_where(samples, kinds, convert))


@entry("v2.ToPureTensor")
def to_pure_tensor(transform: Any, samples: Samples, draws: Draws) -> Samples:
    def convert(leaf: Movable) -> Column:
        if not isinstance(leaf, Images):
            return Others([each.as_subclass(torch.Tensor) for each in values(leaf)])
        return leaf if leaf.kind is Kind.PIL else replace(leaf, kind=Kind.TENSOR)

    return samples.moved(convert)


@entry(*both("ConvertImageDtype"), "v2.ToDtype")
def to_dtype(transform: Any, samples: Samples, draws: Draws) -> Samples:
    is_old = type(transform).__name__ == "ConvertImageDtype"
    scale, wanted = is_old or bool(transform.scale), transform.dtype

    def convert(leaf: Movable) -> Column:
        kind = leaf.kind if isinstance(leaf, Images) else None
        is_picture, dtype = kind in (Kind.TENSOR, Kind.IMAGE), wanted
        if kind is Kind.PIL:
            require(not is_v1(transform), "is given a PIL image")
            return leaf
        if isinstance(wanted, dict):
            real = kind.type if kind else _class_of(leaf)
            dtype = wanted[real] if real in wanted else wanted["others"]
        elif not is_picture and not is_old:
            return leaf
        if dtype is None:
            return leaf
        if isinstance(leaf, Images):
            how = _numpy_type(dtype), scale and is_picture, is_v1(transform), samples.context
            return leaf.having(converted(leaf.recipe, *how))
        return column([each.to(dtype) for each in values(leaf)])

    return samples.moved(convert)


def _class_of(leaf: Movable) -> type:
    return tv_tensors().KeyPoints if isinstance(leaf, Points) else tv_tensors().BoundingBoxes


@entry(*both("Normalize"))
def normalize(transform: Any, samples: Samples, draws: Draws) -> Samples:
    mean, std = (
        np.array(_listed(each), np.float32, ndmin=1) for each in (transform.mean, transform.std)
    )

    def paint(images: Images) -> Images:
        dtype = images.recipe.dtype
        require(
            dtype in (FLOAT32, _HALF) and not images.is_flat,
            f"is fused for float32 and float16, and is given {dtype}",
        )
        shapes = {(1,), (images.channels,)}
        require({mean.shape, std.shape} <= shapes, "has a mean or a std for other channels")
        require(0 not in std.tolist(), "has a std of zero")
        return images.having(pixels.normalize(images.recipe, mean, std))

    return samples.painted(paint)


def _listed(numbers: Any) -> Any:
    return numbers.tolist() if isinstance(numbers, torch.Tensor) else numbers


@entry(*both("LinearTransformation"))
def linear_transformation(transform: Any, samples: Samples, draws: Draws) -> Samples:
    """One product for the whole batch."""
    matrix, mean = transform.transformation_matrix, transform.mean_vector

    def paint(images: Images) -> Images:
        shapes = images.recipe.shapes
        require(images.recipe.dtype == FLOAT32 and mean.dtype == torch.float32, "is not in float32")
        require(
            mean.is_cpu and not (mean.requires_grad or matrix.requires_grad), "is not on the CPU"
        )
        fits = not images.is_flat and has_equal_rows(shapes) and shapes[0].prod() == len(matrix)
        require(fits, "has a matrix for images of another size")
        planes = torch.from_numpy(samples.rendered(images).dense())
        product = (planes.flatten(1) - mean) @ matrix.to(torch.float32)
        batch = Batch.from_dense(product.view(planes.shape).numpy(), "CHW")
        return images.having(
            Recipe.of(batch.with_origins(images.recipe.origins)).transposed([1, 2, 0])
        )

    return samples.painted(paint)
