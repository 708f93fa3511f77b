"""Joining several inputs, sample by sample."""

from collections.abc import Sequence

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.errors import PipelineError
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Role, operator
from feedline._imaging.recipes.joined import Expanded, Joined
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box
from feedline._operators.context import Context
from feedline._operators.tensors.axes import layout_with, named, numbered
from feedline._operators.tensors.cast import is_worth_a_stage
from feedline._operators.tensors.regions import SMALL, Canvas
from feedline._operators.tensors.shapes import expand_dims


def _labelled(inputs: Sequence[Recipe]) -> Recipe:
    """Return the first input that has a layout, once they are known to be of one kind."""
    if len(kinds := {(batch.shapes.shape[1], batch.dtype) for batch in inputs}) > 1:
        found = ", ".join(sorted(f"{ndim}-D {dtype}" for ndim, dtype in kinds))
        raise PipelineError(f"inputs must be of one type and rank; got {found}.")
    return next((batch for batch in inputs if batch.layout), inputs[0])


def _require_equal(inputs: Sequence[Recipe], except_axis: int | None) -> None:
    first = inputs[0]
    for batch in inputs[1:]:
        differs = batch.shapes != first.shapes
        if except_axis is not None:
            differs[:, except_axis] = False
        if differs.any():
            sample = int(differs.any(axis=1).argmax())
            raise PipelineError(
                f"the shapes {first.shapes[sample].tolist()} and {batch.shapes[sample].tolist()} "
                f"of {first.name_of(sample)} cannot be joined."
            )


def _can_stage(inputs: Sequence[Recipe], model: Recipe) -> bool:
    layouts = {each.layout for each in inputs}
    return any(map(is_worth_a_stage, inputs)) and layouts <= {model.layout, ""}


def _joined(inputs: Sequence[Batch], axis: int, layout: str, context: Context) -> Batch:
    shapes, dtype = inputs[0].shapes.copy(), inputs[0].dtype
    shapes[:, axis] = sum(batch.shapes[:, axis] for batch in inputs)
    is_small = not context.backend and inputs[0].volumes.sum() < SMALL
    if is_small and all(batch.is_uniform for batch in inputs):
        output = context.empty(shapes, dtype, layout)
        np.concatenate([batch.dense() for batch in inputs], axis + 1, out=output.dense())
        return output
    canvas, start = Canvas(shapes, dtype, layout, context), np.zeros_like(shapes)
    for batch in inputs:
        canvas.paste(canvas.view_of(batch), Box(start, batch.shapes))
        start[:, axis] += batch.shapes[:, axis]
    return canvas.finished()


@operator("cat", Role.PRODUCER)
@device_form(SAME_CODE, every_input=True)
def cat(
    *inputs: Recipe, axis: int = 0, axis_name: str | None = None, context: Context
) -> Recipe | Batch:
    """Join the inputs along an axis that they have. Their other extents must be equal.

    Parameters
    ----------
    axis, axis_name
        That axis, by number or by letter.
    """
    model = _labelled(inputs)
    if axis_name is not None and (axis or len(axis_name) != 1):
        raise PipelineError("give either `axis`, or one letter as `axis_name`.")
    (axis,) = (
        named(axis_name, model.layout) if axis_name else numbered([axis], model.shapes.shape[1])
    )
    _require_equal(inputs, axis)
    if _can_stage(inputs, model):
        return Recipe.of(Joined(inputs, axis, model.layout))
    return _joined(list(map(context.stored, inputs)), axis, model.layout, context)


@operator("stack", Role.PRODUCER)
@device_form(SAME_CODE, every_input=True)
def stack(
    *inputs: Recipe, axis: int = 0, axis_name: str | None = None, context: Context
) -> Recipe | Batch:
    """Join inputs of equal shapes along a new axis.

    Parameters
    ----------
    axis
        Where the new axis is in the output.
    axis_name
        Its letter. Without one, the output has no layout.
    """
    model = _labelled(inputs)
    (axis,) = numbered([axis], model.shapes.shape[1] + 1)
    _require_equal(inputs, None)
    layout = layout_with(model, [axis], axis_name)
    # With no layout, the output may be cut along its first axis, which channels never are.
    has_channels_first = axis and not layout and model.layout.startswith("C")
    if _can_stage(inputs, model) and model.shapes.shape[1] and not has_channels_first:
        parts = [Recipe.of(Expanded(each, axis, layout)) for each in inputs]
        return Recipe.of(Joined(parts, axis, layout))
    expanded = [expand_dims(context.stored(each), axes=(axis,)) for each in inputs]
    return _joined(expanded, axis, layout, context)
