"""The device forms of windows, transposition and changes of type, as recipes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.graph.device_forms import DECLINED, Declined
from feedline._imaging.epilogue.operations import NARROW_TYPES, Operation
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box
from feedline._operators.context import Context
from feedline._operators.tensors import regions


def _unnamed(batch: Batch) -> Recipe:
    return Recipe.of(replace(batch, layout=""))


def window_of(
    batch: Batch, box: Box, axes: list[int], fill: np.ndarray | None, context: Context
) -> Batch | Declined:
    if fill is not None and fill.shape[1] != 1:
        return DECLINED
    fill = None if fill is None else regions.as_fill(fill, batch.dtype)
    window = _unnamed(batch).cropped(axes, box.start[:, axes], box.shape[:, axes], fill)
    return replace(context.stored(window), layout=batch.layout)


def transposed(batch: Batch, order: Sequence[int], layout: str, context: Context) -> Batch:
    return replace(context.stored(_unnamed(batch).transposed(order)), layout=layout)


def converted_batch(batch: Batch, dtype: np.dtype, context: Context) -> Batch | Declined:
    if dtype == batch.dtype:
        return batch
    if not {dtype, batch.dtype} <= NARROW_TYPES:
        return DECLINED
    shapes = np.column_stack([np.ones_like(batch.volumes), batch.volumes])
    rows = Recipe.of(replace(batch, shapes=shapes, layout="HW")).then(Operation(dtype))
    return replace(context.stored(rows), shapes=batch.shapes, layout=batch.layout)
