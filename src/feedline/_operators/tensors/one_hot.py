"""Turning class numbers into vectors."""

from dataclasses import replace

import numpy as np

from feedline._core.data.batch import Batch, starts_of, volumes_of
from feedline._core.data.convert import saturate
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Element
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._imaging.recipes.by_kernel import ByStages
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Tasks, View
from feedline._operators.context import Context
from feedline._operators.tensors import one_hot_kernel as kernels
from feedline._operators.tensors.axes import layout_with, numbered
from feedline._operators.tensors.cast import is_worth_a_stage
from feedline._operators.tensors.constant import filled
from feedline._operators.tensors.regions import as_fill


def _check_classes(arguments: Arguments) -> None:
    if arguments["num_classes"] < 1:
        raise PipelineError(f"`num_classes` must be positive; got {arguments['num_classes']}.")


@device_form(".gpu.add_marks")
def _add_marks(tasks: Tasks, jobs: np.ndarray, source: View, target: View) -> None:
    address = kernels.one_hot.address(source.dtype, target.dtype)
    tasks.add(address, jobs, source.memory, target.memory)


@operator("one_hot", Role.PRODUCER, check=_check_classes)
@device_form(SAME_CODE)
def one_hot(
    input: Recipe,
    /,
    *,
    num_classes: int = 0,
    axis: int | None = None,
    axis_name: str | None = None,
    on_value: Element[float] = 1.0,
    off_value: Element[float] = 0.0,
    dtype: DALIDataType = DALIDataType.FLOAT,
    context: Context,
) -> Recipe | Batch:
    """Replace each class number by a vector that marks it. One out of range marks nothing.

    Parameters
    ----------
    num_classes
        The extent of the new axis, which must be given.
    axis
        Where that axis is in the output. If it is left out, it is the last, and samples of one
        element count as scalars.
    axis_name
        Its letter. Without one, the output has no layout.
    on_value, off_value
        The value at the class's place, and at the others.
    dtype
        The output's type.
    """
    if axis is None and input.shapes.shape[1] and (volumes_of(input.shapes) == 1).all():
        input = Recipe.of(replace(context.stored(input), shapes=input.shapes[:, :0], layout=""))
    (axis,) = numbered([-1 if axis is None else axis], input.shapes.shape[1] + 1)
    before, after = input.shapes[:, :axis], input.shapes[:, axis:]
    shapes = np.concatenate([before, np.full((len(input), 1), num_classes), after], axis=1)
    on, off = as_fill(np.array([on_value, off_value]), dtype.numpy)
    layout = layout_with(input, [axis], axis_name)
    if input.dtype.kind in "iu" and (context.backend or is_worth_a_stage(input)):
        bits = np.dtype(f"i{on.itemsize}")
        jobs = kernels.one_hot.jobs(
            len(input),
            classes=num_classes,
            inner=volumes_of(after),
            on=on.view(bits),
            off=off.view(bits),
        )

        def add(tasks: Tasks, source: View, target: View) -> None:
            _add_marks(tasks, tasks.rows(jobs), source, target._replace(dtype=bits))

        return ByStages(add, input, shapes, dtype.numpy, layout).as_recipe()

    output, batch = filled(off, shapes, layout, dtype.numpy, context), context.render(input)
    numbers = batch.flat()
    classes = saturate(
        np.trunc(numbers) if input.dtype.kind == "f" else numbers, np.dtype(np.int64)
    )
    places = np.arange(len(classes)) * num_classes
    if axis == batch.ndim:
        places += classes
    else:
        apart = volumes_of(after).repeat(batch.volumes)
        along = (np.arange(len(classes)) - starts_of(batch.volumes).repeat(batch.volumes)) % apart
        places += classes * apart - along * (num_classes - 1)
    output.flat()[places[(classes >= 0) & (classes < num_classes)]] = on
    return output
