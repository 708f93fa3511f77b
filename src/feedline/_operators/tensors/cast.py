"""Changes of element type."""

from dataclasses import replace

import numpy as np

from feedline._core.data.batch import Batch, Shaped
from feedline._core.data.convert import saturate
from feedline._core.enums import DALIDataType
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Role, operator
from feedline._imaging.elements.computed import Converted
from feedline._imaging.elements.tabulated import tabulated_as
from feedline._imaging.epilogue.operations import NARROW_TYPES, Operation
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._operators.statistics.groups import Groups
from feedline._operators.tensors.regions import (
    SMALL,
    in_parts,
    is_worth_folding,
    packed,
)


def is_worth_a_stage(input: Recipe) -> bool:
    """Return whether work on its elements is better left to a chain than done by NumPy at once."""
    if (stored := input.stored_batch) is None:
        return True
    return len(stored.buffer) >= SMALL * stored.dtype.itemsize and bool(
        stored.volumes.sum() >= SMALL
    )


def converted(input: Recipe, dtype: np.dtype, context: Context) -> Recipe:
    """Return the input as `dtype`. That folds into its store if float32 holds both types."""
    if dtype == input.dtype:
        is_same = dtype.metadata == input.dtype.metadata  # which tells an enum from int32
        return input if is_same else Recipe.of(replace(context.stored(input), dtype=dtype))
    if not (context.backend or is_worth_a_stage(input)):
        return Recipe.of(converted_batch(context.stored(input), dtype, context))
    if not context.backend and (mapped := tabulated_as(input, dtype)) is not None:
        return mapped
    if dtype in NARROW_TYPES and is_worth_folding(input):
        return input.then(Operation(dtype))
    if not context.backend and Converted.kernel_for(input.dtype, dtype):
        return Recipe.of(Converted(input, dtype), input.origins)
    return Recipe.of(converted_batch(context.stored(input), dtype, context))


def truncated(input: Recipe, dtype: np.dtype, context: Context) -> Recipe:
    """Return the input as `dtype`, dropping fractions where `converted` would round them."""
    if input.dtype.kind == "f" and dtype.kind in "iu":
        whole = _without_fractions(context.stored(input), context)
        input = Recipe.of(whole.with_origins(input.origins))
    return converted(input, dtype, context)


@device_form(".gpu.without_fractions")
def _without_fractions(batch: Batch, context: Context) -> Batch:
    whole = context.empty(batch.shapes, batch.dtype, batch.layout)
    in_parts(np.trunc, (packed(batch, context).flat(), whole.flat()), context)
    return whole


def _saturate_into(values: np.ndarray, out: np.ndarray) -> None:
    saturate(values, out.dtype, out)


@device_form(".gpu.converted_batch")
def converted_batch(batch: Batch, dtype: np.dtype, context: Context) -> Batch:
    if dtype == batch.dtype:
        return batch
    # NumPy is as fast at the other conversions, which take it one pass.
    is_laborious = batch.dtype == np.float32 and dtype in NARROW_TYPES
    if is_laborious and batch.volumes.sum() >= SMALL:
        ones = np.ones(len(batch))
        output = Groups(batch, range(batch.ndim), context).rescaled(0 * ones, ones, -0.0, dtype)
    else:
        output = batch.empty_like(dtype, batch.layout, context.buffers.allocate)
        arrays = packed(batch, context).flat(), output.flat()
        in_parts(_saturate_into, arrays, context)
    return output if batch.origins is None else output.with_origins(batch.origins)


@operator("cast", Role.STORE)
def cast(input: Recipe, /, *, dtype: DALIDataType, context: Context) -> Recipe:
    """Convert to another element type, rounding halves away from zero and saturating.

    Parameters
    ----------
    dtype
        The output's type.
    """
    return converted(input, dtype.numpy, context)


@operator("cast_like", Role.STORE)
def cast_like(input: Recipe, like: Shaped, /, *, context: Context) -> Recipe:
    """Convert the first input to the second's element type, as `cast` does."""
    return converted(input, like.dtype, context)


@operator("copy")
@device_form(SAME_CODE)
def copy(input: Batch, /) -> Batch:
    """Return the same samples. Operators never change their inputs, so no work is needed."""
    return input
