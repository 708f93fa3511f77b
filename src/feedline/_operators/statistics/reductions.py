"""Sums, means, extremes and spreads along axes."""

from dataclasses import dataclass

import numpy as np

from feedline._core.data.batch import Batch, Shaped, volumes_of
from feedline._core.data.convert import saturate
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._operators.statistics import kernels
from feedline._operators.statistics.groups import Groups
from feedline._operators.statistics.reduced import Reduced, can_stage, in_float64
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


def _mean_squares(input: Batch, along: Along, context: Context) -> np.ndarray:
    groups = along.groups(input, context)
    return _averaged(groups.squares(np.zeros(groups.counts.sum())), groups)


@operator("reductions.mean_square")
@device_form(SAME_CODE, self_test="arrays")
def mean_square(
    input: Batch, /, *, dtype: DALIDataType | None = None, along: Along, context: Context
) -> Batch:
    """Average the squares of the elements.

    Parameters
    ----------
    dtype
        The output's type, as for `reductions.mean`.
    """
    return _real_output(input, _mean_squares(input, along, context), dtype, along, context)


@operator("reductions.rms", class_name="reductions.RMS")
@device_form(SAME_CODE, self_test="arrays")
def rms(
    input: Batch, /, *, dtype: DALIDataType | None = None, along: Along, context: Context
) -> Batch:
    """Take the square root of the average of the elements' squares.

    Parameters
    ----------
    dtype
        The output's type, as for `reductions.mean`.
    """
    return _real_output(input, np.sqrt(_mean_squares(input, along, context)), dtype, along, context)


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


def _variances(input: Batch, mean: Batch, ddof: int, along: Along, context: Context) -> np.ndarray:
    groups, centres = along.groups(input, context), mean.flat()
    if (mean.volumes == 1).all():
        centres = groups.spread(centres)
    elif (wrong := mean.volumes != groups.counts).any():
        sample = int(wrong.argmax())
        raise PipelineError(
            f"{input.name_of(sample)} reduces to {groups.counts[sample]} values, "
            f"but its mean has {mean.volumes[sample]}."
        )
    return _averaged(groups.squares(centres), groups, ddof)


@operator("reductions.variance", check=check_ddof)
@device_form(SAME_CODE, self_test="arrays")
def variance(
    input: Batch, mean: Batch, /, *, ddof: int = 0, along: Along, context: Context
) -> Batch:
    """Average the squared distances from the second input: a scalar, or a mean for each result.

    Parameters
    ----------
    ddof
        Subtracted from the count that the sum is divided by.
    """
    return _real_output(input, _variances(input, mean, ddof, along, context), None, along, context)


@operator("reductions.std_dev", check=check_ddof)
@device_form(SAME_CODE, self_test="arrays")
def std_dev(
    input: Batch, mean: Batch, /, *, ddof: int = 0, along: Along, context: Context
) -> Batch:
    """Take the square root of `reductions.variance`.

    Parameters
    ----------
    ddof
        Subtracted from the count that the sum is divided by.
    """
    deviations = np.sqrt(_variances(input, mean, ddof, along, context))
    return _real_output(input, deviations, None, along, context)
