"""Subtracting a mean and dividing by a standard deviation, given or measured."""

import numpy as np

from feedline._core.advice import advise
from feedline._core.data.batch import Batch
from feedline._core.data.convert import may_overflow
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Element, Ragged
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._imaging.epilogue.operations import FLOAT32, NARROW_TYPES, Operation
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.arithmetic.folding import coefficient_for
from feedline._operators.context import Context
from feedline._operators.statistics.groups import Groups
from feedline._operators.statistics.reduced import Standardized, are_neighbours
from feedline._operators.statistics.reductions import check_ddof
from feedline._operators.tensors.axes import by_number_or_letter, chosen
from feedline._operators.tensors.cast import converted, converted_batch
from feedline._operators.tensors.regions import broadcast


def _check(arguments: Arguments) -> None:
    by_number_or_letter(arguments)
    check_ddof(arguments)
    if arguments["axes"] == () or arguments["axis_names"] == "":
        raise PipelineError("give at least one axis to normalize along.")
    if arguments["epsilon"] < 0:
        raise PipelineError(f"`epsilon` cannot be negative; got {arguments['epsilon']}.")


def _repeated_axes(ndim: int, statistics: list[Batch]) -> list[int]:
    """Return the axes along which no given statistic varies."""
    varying = {
        axis - given.ndim
        for given in statistics
        for axis in np.flatnonzero((given.shapes != 1).any(axis=0)).tolist()
    }
    return [axis for axis in range(ndim) if axis - ndim not in varying]


def _scales(stddev: np.ndarray, scale: float, epsilon: float) -> np.ndarray:
    stddev = stddev.astype(np.float64)
    with np.errstate(divide="ignore", invalid="ignore"):
        return scale / (np.sqrt(stddev * stddev + epsilon) if epsilon else stddev)


class _Statistics:
    """Gives a mean or a variance to each group: the elements that are normalized together."""

    def __init__(self, input: Batch, axes: list[int], pooled: bool, context: Context) -> None:
        self.groups, self._pooled, self._context = Groups(input, axes, context), pooled, context
        self._shapes = input.shapes.copy()
        self._shapes[:, axes] = 1
        if pooled and (self._shapes != self._shapes[0]).any():
            raise PipelineError("with `batch`, the samples' other axes must have equal extents.")

    def given(self, values: Batch) -> np.ndarray:
        if (values.volumes == 1).all():
            return self.groups.spread(values.flat())
        return broadcast(values, self._shapes, "", self._context).flat()

    @may_overflow
    def averaged(self, totals: np.ndarray, ddof: int) -> np.ndarray:
        """Divide by the number of elements less `ddof`. Where that is not positive, return 0."""
        sizes = self.groups.sizes
        if self._pooled:
            totals = np.tile(totals.reshape(len(sizes), -1).sum(axis=0), len(sizes))
            sizes = np.full_like(sizes, sizes.sum())
        return totals * self.groups.spread((sizes > ddof) / np.maximum(sizes - ddof, 1))


def check_scale_of_mean(input: Recipe, mean: np.ndarray, deviation: str, context: Context) -> None:
    """Statistics are mostly published for pixels that were first divided by 255."""
    if input.dtype == np.uint8 and 0 < mean.min() <= mean.max() < 1:
        advise(
            context.label,
            "`mean` is from 0 to 1, but the pixels are uint8, from 0 to 255. "
            f"Multiply `mean` and `{deviation}` by 255.",
        )


@operator(
    "normalize",
    Role.STORE,
    folds=lambda arguments: not arguments["batch"],
    check=_check,
    across_batch=lambda given: given["batch"],
)
@device_form(SAME_CODE, self_test="arrays")
def normalize(
    input: Recipe,
    /,
    *,
    axes: tuple[int, ...] | None = None,
    axis_names: str | None = None,
    batch: bool = False,
    mean: Element[Ragged[float]] | None = None,
    stddev: Element[Ragged[float]] | None = None,
    ddof: int = 0,
    epsilon: float = 0.0,
    scale: float = 1.0,
    shift: float = 0.0,
    dtype: DALIDataType = DALIDataType.FLOAT,
    context: Context,
) -> Recipe | Batch:
    """Compute `scale * (value - mean) / stddev + shift`. Values that are all equal become `shift`.

    Parameters
    ----------
    axes, axis_names
        The axes that statistics are measured along, by number or by letter. By default they are
        all those along which a given `mean` or `stddev` does not vary.
    batch
        Whether they are measured over the whole batch, and not over each sample.
    mean, stddev
        Numbers or tensors that broadcast, to use in place of the measured ones.
    ddof
        Subtracted from the count of elements when the variance is measured.
    epsilon
        Added to the variance.
    scale, shift
        Applied last, as to fit an integer type's range.
    dtype
        The output's type. Integers are rounded and saturate.
    """
    if mean is not None and scale == 1 and input.dtype == np.uint8 and mean.volumes.all():
        check_scale_of_mean(input, mean.flat(), "stddev", context)
    narrow = dtype.numpy if dtype.numpy in NARROW_TYPES else FLOAT32
    if axes is None and axis_names is None:
        known = [values for values in (mean, stddev) if values is not None]
        if len(known) == 2:
            means, stddevs = (coefficient_for(input, values) for values in known)
            if means is not None and stddevs is not None:
                operation = Operation(narrow, means, _scales(stddevs, scale, epsilon), shift)
                return converted(input.then(operation), dtype.numpy, context)
        along = _repeated_axes(input.shapes.shape[1], known)
    else:
        along = chosen(input, axes, axis_names)

    if mean is stddev is None and are_neighbours(along) and not (batch or context.backend):
        made = Standardized(input, along, narrow, shift, ddof=ddof, epsilon=epsilon, scale=scale)
        return converted(Recipe.of(made, input.origins), dtype.numpy, context)

    statistics = _Statistics(context.stored(input), along, batch, context)
    groups = statistics.groups
    means = statistics.averaged(groups.real_sums(), 0) if mean is None else statistics.given(mean)
    if stddev is None:
        spreads = np.sqrt(statistics.averaged(groups.squares(means), ddof) + epsilon)
        scales = np.divide(scale, spreads, out=np.zeros_like(spreads), where=spreads != 0)
    else:
        scales = _scales(statistics.given(stddev), scale, epsilon)
    return converted_batch(groups.rescaled(means, scales, shift, narrow), dtype.numpy, context)
