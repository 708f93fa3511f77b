"""Padding samples to a common or a given shape."""

import math
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch, starts_of
from feedline._core.data.buffers import address_of
from feedline._core.data.sizes import require_within
from feedline._core.data.tables import any_of, filled, has_equal_rows, largest
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Element, PerSample, Uneven
from feedline._core.graph.schema import Role, operator
from feedline._imaging.copying.region import copy_to_rows
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box
from feedline._operators.context import Context
from feedline._operators.tensors.axes import by_number_or_letter, named, numbered_rows
from feedline._operators.tensors.regions import SMALL, as_fill, windowed
from feedline._runtime.launch import run_once


def _for_axes(name: str, values: np.ndarray | None, count: int) -> np.ndarray | None:
    if values is None or not values.size:
        return None
    if values.shape[1] not in (1, count):
        raise PipelineError(f"`{name}` has {values.shape[1]} values, for {count} axes.")
    return require_within(f"`{name}`", values)


def _common_length(sizes: np.ndarray, align: np.ndarray | None) -> int:
    """Return the length that vectors are padded to, or 0 unless one valid `align` serves all."""
    if align is None:
        return largest(sizes)
    if align.shape[1] != 1 or not has_equal_rows(align) or (multiple := align.item(0)) <= 0:
        return 0
    return -(-largest(sizes) // multiple) * multiple


def _largest_in_batch(sizes: np.ndarray, batches: np.ndarray | None) -> np.ndarray:
    """Return, for each sample, the largest extents in its own batch."""
    if batches is None:
        return np.maximum.reduce(sizes, keepdims=True).repeat(len(sizes), axis=0)
    counts = np.bincount(batches)
    counts = counts[counts > 0]
    return np.maximum.reduceat(sizes, starts_of(counts)).repeat(counts, axis=0)


def _lengthened(batch: Batch, shapes: np.ndarray, fill: np.ndarray, context: Context) -> Batch:
    """Pad only the first axis, to one length. A chain would take longer to set up than this."""
    output = context.empty(shapes, batch.dtype, batch.layout)
    if any_of(fill):
        output.flat().reshape(len(shapes), -1)[:] = as_fill(fill, batch.dtype)[:, None]
    else:
        output.buffer.fill(0)
    job = len(output.buffer) // len(shapes), address_of(batch.buffer), batch.dtype.itemsize
    volumes = batch.shapes if batch.ndim == 1 else batch.volumes
    run_once(copy_to_rows, job, [batch.offsets, volumes], output.buffer)
    return output


@operator("pad", Role.STORE, check=by_number_or_letter, by_batch=True)
def pad(
    input: Recipe,
    /,
    *,
    axes: Uneven[tuple[int, ...]] | None = None,
    axis_names: str | None = None,
    shape: Uneven[tuple[int, ...]] | None = None,
    align: Uneven[tuple[int, ...]] | None = None,
    fill_value: Element[PerSample[float]] = 0.0,
    context: Context,
) -> Recipe | Batch:
    """Extend each sample at the end of its axes, by default to the batch's largest extents.

    Parameters
    ----------
    axes, axis_names
        The axes to pad, by number or by letter. By default they all are.
    shape
        The least extent on each of them, or -1 for the largest in the batch. No sample is cut,
        so 1 leaves only the effect of `align`.
    align
        Makes the extents multiples of this. Give one number, or one for each padded axis.
    fill_value
        The value of the new elements.
    """
    sizes, batch = input.shapes, None if context.backend else input.stored_batch
    is_plain = axes is axis_names is shape is context.batches is None and sizes.shape[1] == 1
    length = _common_length(sizes, align) if is_plain else 0  # spares tokens the tables below
    if batch is not None and 0 < length * len(sizes) < SMALL:
        return _lengthened(batch, filled(sizes.shape, length), fill_value, context)
    chosen: tuple[Any, Any]
    if axes is not None and axes.size:
        chosen = np.arange(len(sizes))[:, None], numbered_rows(axes, sizes.shape[1])
    else:
        chosen = slice(None), named(axis_names, input.layout) if axis_names else slice(None)
    own = sizes[chosen]
    extents = _largest_in_batch(sizes, context.batches)[chosen]
    if (least := _for_axes("shape", shape, own.shape[1])) is not None:
        extents = np.where(least > 0, np.maximum(least, own), extents)
    if (multiple := _for_axes("align", align, own.shape[1])) is not None:
        if multiple.item(multiple.argmin()) <= 0:
            raise PipelineError(f"`align` must be positive; got {multiple.min()}.")
        extents = extents + -extents % multiple
    shapes = sizes.copy()
    shapes[chosen] = extents

    is_small = sizes.size and 0 < math.prod(shapes[0].tolist()) * len(shapes) < SMALL
    is_simple = (
        is_small and has_equal_rows(shapes) and shapes[:, 1:].tobytes() == sizes[:, 1:].tobytes()
    )
    if batch is not None and is_simple:
        return _lengthened(batch, shapes, fill_value, context)
    return windowed(input, Box.whole(shapes), fill_value[:, None], context)
