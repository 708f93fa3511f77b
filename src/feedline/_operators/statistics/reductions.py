"""Sums, means, extremes and spreads along axes."""

from dataclasses import dataclass

import numpy as np

from feedline._core.data.batch import Batch, Shaped, volumes_of
from feedline._core.data.convert import saturate
from feedline._core.data.tables import any_of
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._operators.statistics import kernels
from feedline._operators.statistics.groups import Groups
from feedline._operators.statistics.reduced import FLOAT64, Reduced, can_stage, in_float64
from feedline._operators.tensors.axes import by_number_or_letter, chosen
from feedline._operators.tensors.cast import converted


@dataclass(frozen=True)
class Along:
    """axes, axis_names
        The axes to reduce, by number or by letter. By default they all are.
    keep_dims
        Whether they stay in the output, with extent 1.
    """

    axes: tuple[int, ...] | None = None
    axis_names: str | None = None
    keep_dims: bool = False

    check = staticmethod(by_number_or_letter)

    def groups(self, input: Batch, context: Context) -> Groups:
        return Groups(input, chosen(input, self.axes, self.axis_names), context)

    def _kept(self, input: Shaped) -> tuple[np.ndarray, str]:
        """Return the output's shapes and layout."""
        axes = chosen(input, self.axes, self.axis_names)
        if self.keep_dims:
            shapes = input.shapes.copy()
            shapes[:, axes] = 1
            return shapes, input.layout
        others = [axis for axis in range(input.shapes.shape[1]) if axis not in axes]
        layout = "".join(name for axis, name in enumerate(input.layout) if axis not in axes)
        return input.shapes.take(others, axis=1), layout

    def output(self, input: Batch, values: np.ndarray, dtype: np.dtype, context: Context) -> Batch:
        shapes, layout = self._kept(input)
        output = context.empty(shapes, dtype, layout)
        saturate(values, dtype, output.flat())
        return output

    def staged(
        self, input: Recipe, kind: int, context: Context, empty: np.generic | None = None
    ) -> Recipe | None:
        """Return the totals as a stage of the input's chain, if they can be one."""
        if not can_stage(input, axes := chosen(input, self.axes, self.axis_names), context):
            return None
        empty = kernels.start_of(kind, input.dtype) if empty is None else empty
        return Reduced(input, axes, kind, empty, *self._kept(input)).as_recipe()

    def staged_squares(
        self, input: Recipe, mean: Recipe | None, ddof: int, context: Context
    ) -> Recipe | None:
        """Return the mean squares about each group's mean, or zero, as stages if they can be."""
        if not can_stage(input, axes := chosen(input, self.axes, self.axis_names), context):
            return None
        shapes, layout = self._kept(input)
        if mean is None:
            mean = Recipe.of(zeros := context.empty(shapes, FLOAT64))
            zeros.buffer.fill(0)
        elif any_of(volumes_of(mean.shapes) != volumes_of(shapes)):
            return None
        centres = converted(mean, FLOAT64, context)
        totals = Reduced(input, axes, kernels.SQUARES, np.float64(0), shapes, layout, centres)
        return in_float64(np.divide, totals.as_recipe(), np.maximum(self.sizes(input) - ddof, 0))

    def sizes(self, input: Shaped) -> np.ndarray:
        return volumes_of(input.shapes.take(chosen(input, self.axes, self.axis_names), axis=1))


def _real_type(input: Shaped, dtype: DALIDataType | None = None) -> np.dtype:
    if dtype is not None:
        return dtype.numpy
    return input.dtype if input.dtype == np.float64 else np.dtype(np.float32)


def _averaged(totals: np.ndarray, groups: Groups, ddof: int = 0) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return totals / groups.spread(np.maximum(groups.sizes - ddof, 0))


@operator("reductions.sum", Role.PRODUCER)
@device_form(SAME_CODE, self_test="arrays")
def sum_(
    input: Recipe, /, *, dtype: DALIDataType | None = None, along: Along, context: Context
) -> Recipe | Batch:
    """Add the elements up.

    Parameters
    ----------
    dtype
        The output's type. By default it is a 64-bit integer for integers, and a float for floats.
    """
    is_exact = dtype is None and input.dtype.kind != "f"
    if (totals := along.staged(input, kernels.SUM, context)) is not None:
        return totals if is_exact else converted(totals, _real_type(input, dtype), context)
    sums = along.groups(batch := context.stored(input), context).sums()
    return along.output(batch, sums, sums.dtype if is_exact else _real_type(input, dtype), context)


@operator("reductions.mean", Role.PRODUCER)
@device_form(SAME_CODE, self_test="arrays")
def mean(
    input: Recipe, /, *, dtype: DALIDataType | None = None, along: Along, context: Context
) -> Recipe | Batch:
    """Average the elements.

    Parameters
    ----------
    dtype
        The output's type. By default it is float32, or float64 for float64. Integers truncate.
    """
    element = _real_type(input, dtype)
    totals = along.staged(input, kernels.SUM, context, np.float64(0))
    if totals is not None and element.kind == "f":
        return converted(in_float64(np.divide, totals, along.sizes(input)), element, context)
    groups = along.groups(batch := context.stored(input), context)
    return _real_output(batch, _averaged(groups.real_sums(), groups), dtype, along, context)


def _real_output(
    input: Batch, values: np.ndarray, dtype: DALIDataType | None, along: Along, context: Context
) -> Batch:
    element = _real_type(input, dtype)
    return along.output(
        input, values if element.kind == "f" else np.trunc(values), element, context
    )


def _spread(
    input: Recipe,
    mean: Recipe | None,
    along: Along,
    context: Context,
    *,
    takes_root: bool,
    ddof: int = 0,
    dtype: DALIDataType | None = None,
) -> Recipe | Batch:
    """Return the mean of the squared distances from `mean`, or from zero; or else its root."""
    element = _real_type(input, dtype)
    squares = along.staged_squares(input, mean, ddof, context) if element.kind == "f" else None
    if squares is not None:
        return converted(in_float64(np.sqrt, squares) if takes_root else squares, element, context)
    groups = along.groups(batch := context.stored(input), context)
    centres = (
        np.zeros(groups.counts.sum())
        if mean is None
        else _centres(batch, context.render(mean), groups)
    )
    values = _averaged(groups.squares(centres), groups, ddof)
    return _real_output(batch, np.sqrt(values) if takes_root else values, dtype, along, context)


def _centres(input: Batch, mean: Batch, groups: Groups) -> np.ndarray:
    if (mean.volumes == 1).all():
        return groups.spread(mean.flat())
    if (wrong := mean.volumes != groups.counts).any():
        sample = int(wrong.argmax())
        raise PipelineError(
            f"{input.name_of(sample)} reduces to {groups.counts[sample]} values, "
            f"but its mean has {mean.volumes[sample]}."
        )
    return mean.flat()


@operator("reductions.mean_square", Role.PRODUCER)
@device_form(SAME_CODE, self_test="arrays")
def mean_square(
    input: Recipe, /, *, dtype: DALIDataType | None = None, along: Along, context: Context
) -> Recipe | Batch:
    """Average the squares of the elements.

    Parameters
    ----------
    dtype
        The output's type, as for `reductions.mean`.
    """
    return _spread(input, None, along, context, takes_root=False, dtype=dtype)


@operator("reductions.rms", Role.PRODUCER, class_name="reductions.RMS")
@device_form(SAME_CODE, self_test="arrays")
def rms(
    input: Recipe, /, *, dtype: DALIDataType | None = None, along: Along, context: Context
) -> Recipe | Batch:
    """Take the square root of the average of the elements' squares.

    Parameters
    ----------
    dtype
        The output's type, as for `reductions.mean`.
    """
    return _spread(input, None, along, context, takes_root=True, dtype=dtype)


def _extremes(input: Recipe, greatest: bool, along: Along, context: Context) -> Recipe | Batch:
    found = along.staged(input, kernels.GREATEST if greatest else kernels.LEAST, context)
    if found is not None:
        return converted(found, input.dtype, context)
    groups = along.groups(batch := context.stored(input), context)
    return along.output(batch, groups.extremes(greatest), input.dtype, context)


@operator("reductions.min", Role.PRODUCER)
@device_form(SAME_CODE, self_test="arrays")
def min_(input: Recipe, /, *, along: Along, context: Context) -> Recipe | Batch:
    """Find the least element, passing over NaN."""
    return _extremes(input, False, along, context)


@operator("reductions.max", Role.PRODUCER)
@device_form(SAME_CODE, self_test="arrays")
def max_(input: Recipe, /, *, along: Along, context: Context) -> Recipe | Batch:
    """Find the greatest element, passing over NaN."""
    return _extremes(input, True, along, context)


def check_ddof(arguments: Arguments) -> None:
    if arguments["ddof"] < 0:
        raise PipelineError(f"`ddof` cannot be negative; got {arguments['ddof']}.")


@operator("reductions.variance", Role.PRODUCER, check=check_ddof)
@device_form(SAME_CODE, self_test="arrays")
def variance(
    input: Recipe, mean: Recipe, /, *, ddof: int = 0, along: Along, context: Context
) -> Recipe | Batch:
    """Average the squared distances from the second input: a scalar, or a mean for each result.

    Parameters
    ----------
    ddof
        Subtracted from the count that the sum is divided by.
    """
    return _spread(input, mean, along, context, takes_root=False, ddof=ddof)


@operator("reductions.std_dev", Role.PRODUCER, check=check_ddof)
@device_form(SAME_CODE, self_test="arrays")
def std_dev(
    input: Recipe, mean: Recipe, /, *, ddof: int = 0, along: Along, context: Context
) -> Recipe | Batch:
    """Take the square root of `reductions.variance`.

    Parameters
    ----------
    ddof
        Subtracted from the count that the sum is divided by.
    """
    return _spread(input, mean, along, context, takes_root=True, ddof=ddof)
