"""Taking parts of samples: by coordinates, and by Python's indexing."""

import dataclasses
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.tables import any_of, filled
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import PerSample
from feedline._core.graph.schema import Role, operator
from feedline._imaging.copying.region import MAX_AXES
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.strided import Strided
from feedline._imaging.recipes.views import Box
from feedline._operators.context import Context
from feedline._operators.image.cropping.crop import FILLING, REPEATING, OutOfBounds
from feedline._operators.image.cropping.windows import SlicedWindow
from feedline._operators.rearranging.reordering import elements
from feedline._operators.tensors.cast import truncated
from feedline._operators.tensors.regions import Canvas, is_image, windowed


def _extended(
    input: Recipe, box: Box, bounds: OutOfBounds, dtype: DALIDataType | None, context: Context
) -> Recipe:
    changed = np.flatnonzero(((box.start != 0) | (box.shape != input.shapes)).any(axis=0))
    if not (is_image(input) and all(input.layout[axis] in "DHW" for axis in changed)):
        input = Recipe.of(context.stored(input))  # producers make only whole pixels
    kept = bounds.extended(input, box)
    return truncated(kept, dtype.numpy, context) if dtype else kept


@operator("slice", Role.STORE)
def slice_(
    input: Recipe,
    anchor: Batch | None = None,
    extent: Batch | None = None,
    /,
    *,
    dtype: DALIDataType | None = None,
    window: SlicedWindow,
    bounds: OutOfBounds,
    context: Context,
) -> Recipe | Batch:
    """Keep a box given by coordinates: as arguments, or as inputs of its start and its shape.

    Parameters
    ----------
    dtype
        The output's type. By default it is the input's. Floats lose their fractions in integers.
    """
    box = window.box(input.shapes, input.layout, anchor, extent)
    box = bounds.allowed(box, input.shapes, input.name_of)
    if bounds.out_of_bounds_policy in REPEATING:
        return _extended(input, box, bounds, dtype, context)
    fills = bounds.out_of_bounds_policy in FILLING
    fill = np.array([bounds.fill_values or [0.0]]) if fills else None
    if dtype is None:
        return windowed(input, box, fill, context)
    if fill is not None:  # which may not fit the input's type
        return windowed(truncated(input, dtype.numpy, context), box, fill, context)
    kept = windowed(input, box, None, context)
    return truncated(kept if isinstance(kept, Recipe) else Recipe.of(kept), dtype.numpy, context)


_PARTS = "at", "lo", "hi", "step"

Subscripts: Any = dataclasses.make_dataclass(
    "Subscripts",
    [
        (f"{part}_{place}", PerSample[int] | None, None)
        for place in range(MAX_AXES)
        for part in _PARTS
    ],
)
"""For each subscript, its index or the parts of its range, under DALI's names."""


def _check_count(count: int, ndim: int) -> None:
    if count > ndim:
        raise PipelineError(f"{count} indices are too many for {ndim}-D samples.")


def _index(at: np.ndarray, input: Recipe, axis: int) -> np.ndarray:
    sizes = input.shapes[:, axis]
    if np.count_nonzero(outside := (at < -sizes) | (at >= sizes)):
        sample = int(outside.argmax())
        raise PipelineError(
            f"the index {at[sample]} is out of range: axis {axis} of {input.name_of(sample)} "
            f"has extent {sizes[sample]}."
        )
    return at % sizes


def _range(
    low: np.ndarray | None, high: np.ndarray | None, step: np.ndarray | None, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the first index and the count of Python's `low:high:step`."""
    if step is not None and np.count_nonzero(step) < len(step):
        raise PipelineError("a step cannot be zero.")
    least: Any = 0 if step is None else -1 * (step < 0)
    most = sizes if step is None else sizes + least

    def edge(given: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(given + sizes * (given < 0), least), most)

    first, end = (least, most) if step is None else np.where(least, [most, least], [least, most])
    first, end = first if low is None else edge(low), end if high is None else edge(high)
    count = np.maximum(end - first if step is None else -((first - end) // step), 0)
    return first * (count > 0), count


@operator("_tensor_subscript", Role.STORE, class_name="_TensorSubscript")
def tensor_subscript(
    input: Recipe,
    /,
    *,
    num_subscripts: int = 0,
    ellipsis_at: int | None = None,
    subscripts: Subscripts,
    context: Context,
) -> Recipe | Batch:
    """Index each sample. The subscripts from `ellipsis_at` on are those of the last axes."""
    sizes, ndim = input.shapes, input.shapes.shape[1]
    _check_count(num_subscripts, ndim)
    is_lookup = num_subscripts == 1 and ellipsis_at != 0 and subscripts.at_0 is not None
    if is_lookup and (batch := input.stored_batch) is not None:  # the commonest use, by a short cut
        return elements(batch, np.arange(len(batch)), _index(subscripts.at_0, input, 0))
    start, shapes, steps = (
        np.zeros(sizes.shape, np.int64),
        sizes.copy(),
        filled(sizes.shape, 1).copy(),
    )
    stepped: list[int] = []
    kept, parts = list(range(ndim)), list(vars(subscripts).values())
    for place in range(MAX_AXES):
        at, low, high, step = parts[4 * place : 4 * place + 4]
        if at is None and low is None and high is None and step is None:
            continue
        _check_count(place + 1, ndim)
        is_counted_back = ellipsis_at is not None and place >= ellipsis_at
        if is_counted_back and place >= num_subscripts:
            raise PipelineError(f"`num_subscripts` is {num_subscripts}, but there are more.")
        axis = place + ndim - num_subscripts if is_counted_back else place
        if at is not None:
            start[:, axis], shapes[:, axis] = _index(at, input, axis), 1
            kept.remove(axis)
        else:
            start[:, axis], shapes[:, axis] = _range(low, high, step, sizes[:, axis])
            if step is not None and any_of(step != 1):
                steps[:, axis] = step
                stepped.append(axis)

    selected: Recipe | Batch
    layout = "".join(input.layout[axis] for axis in kept) if input.layout else ""
    if is_image(input):  # `windowed` makes only the frames that are kept
        folds = len(kept) == ndim and _only_mirrors(input, shapes, steps)
        folds = folds or ("F" in input.layout and not stepped)
    else:
        folds = len(kept) == ndim and not stepped
    if input.stored_batch is None and not folds:
        return Recipe.of(Strided(input, Box(start, shapes), steps, kept, layout), input.origins)
    if not stepped:
        selected = windowed(input, Box(start, shapes), None, context)
    elif is_image(input) and _only_mirrors(input, shapes, steps):
        box = Box(np.where((steps < 0) & (shapes > 0), start - shapes + 1, start), shapes)
        axes = [axis for axis, name in enumerate(input.layout) if name in "DHW"]
        selected = input.cropped(axes, box.start[:, axes], shapes[:, axes])
        for axis in stepped:
            selected = selected.mirrored(axis, steps[:, axis] < 0)
    else:
        canvas = Canvas(shapes, input.dtype, input.layout, context)
        view = canvas.view_of(context.stored(input)).moved(start)
        selected = canvas.paste(view._replace(strides=view.strides * steps)).finished()
    if len(kept) == ndim:
        return selected
    stored = selected if isinstance(selected, Batch) else context.stored(selected)
    return stored.viewed(shapes.take(kept, axis=1), layout)


def _only_mirrors(image: Recipe, shapes: np.ndarray, steps: np.ndarray) -> bool:
    """Return whether a selection only crops and mirrors, and only along depth, height or width."""
    is_spatial = [name in "DHW" for name in image.layout]
    return bool(
        np.where(is_spatial, np.abs(steps) == 1, (steps == 1) & (shapes == image.shapes)).all()
    )


@operator("_subscript_dim_check", Role.STORE, class_name="_SubscriptDimCheck")
def subscript_dim_check(input: Recipe, /, *, num_subscripts: int) -> Recipe:
    """Pass on samples that have at least this many axes."""
    _check_count(num_subscripts, input.shapes.shape[1])
    return input
