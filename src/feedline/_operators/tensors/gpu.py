"""The device forms of windows, transposition and changes of type, as recipes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from feedline._core.data.batch import Batch
from feedline._imaging.epilogue.operations import NARROW_TYPES, Operation
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box
from feedline._operators.context import Context, twin_of
from feedline._operators.tensors import cast, regions


def _unnamed(batch: Batch) -> Recipe:
    return Recipe.of(replace(batch, layout=""))


@twin_of(regions.windowed)
def _windowed(input: Recipe, box: Box, fill: np.ndarray | None, context: Context) -> Batch | None:
    axes = np.flatnonzero(((box.start != 0) | (box.shape != input.shapes)).any(axis=0)).tolist()
    folds = regions.is_image(input) and all(input.layout[axis] in "DHW" for axis in axes)
    if folds or not axes or (fill is not None and fill.shape[1] != 1):
        return None
    fill = None if fill is None else regions.as_fill(fill, input.dtype)
    shapes = regions.require_countable(box.shape)
    window = _unnamed(context.render(input)).cropped(
        axes, box.start[:, axes], shapes[:, axes], fill
    )
    return replace(context.render(window), layout=input.layout)


@twin_of(regions.transposed)
def _transposed(batch: Batch, order: Sequence[int], layout: str, context: Context) -> Batch:
    return replace(context.render(_unnamed(batch).transposed(order)), layout=layout)


@twin_of(cast.converted_batch)
def _converted(batch: Batch, dtype: np.dtype, context: Context) -> Batch | None:
    if dtype == batch.dtype or not {dtype, batch.dtype} <= NARROW_TYPES:
        return None
    shapes = np.column_stack([np.ones_like(batch.volumes), batch.volumes])
    rows = Recipe.of(replace(batch, shapes=shapes, layout="HW")).then(Operation(dtype))
    return replace(context.render(rows), shapes=batch.shapes, layout=batch.layout)
