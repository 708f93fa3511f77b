"""The operators that draw tensors of random numbers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from feedline._core.data.batch import Batch, Shaped, starts_of, volumes_of
from feedline._core.data.convert import saturate
from feedline._core.data.sizes import require_possible
from feedline._core.data.tables import all_of, any_of, largest
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Element, PerSample, Ragged
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Role, operator
from feedline._imaging.epilogue.operations import FLOAT32, NARROW_TYPES
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._operators.random import drawing
from feedline._operators.random.drawing import draw
from feedline._operators.rearranging.reordering import elements
from feedline._operators.tensors.cast import converted
from feedline._operators.tensors.constant import new_shapes
from feedline._operators.tensors.regions import SMALL, packed

_STEPS = 0.99 * 2**40  # of probability: just under a power of two, as few integers are then redrawn


@dataclass(frozen=True)
class Draws:
    """shape
        The shape of each sample. By default it is that of the input, or a scalar if there is none.
    dtype
        The output's type.
    seed
        Fixes the numbers. By default it is derived from the pipeline's seed.
    """

    shape: PerSample[tuple[int, ...]] | None = None
    dtype: DALIDataType | None = None
    seed: int = -1

    def output(self, like: Shaped | None, default: DALIDataType, context: Context) -> Batch:
        return context.empty(new_shapes(self.shape, like, context), (self.dtype or default).numpy)


def _spreader(output: Batch) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that gives each element its sample's value."""
    return lambda values: values.repeat(output.volumes) if output.ndim else values


@operator("random.uniform")
def uniform(
    shape_like: Shaped | None = None,
    /,
    *,
    range: PerSample[tuple[float, ...]] = (-1.0, 1.0),
    values: Element[Ragged[tuple[float, ...]]] | None = None,
    draws: Draws,
    context: Context,
) -> Batch:
    """Draw numbers evenly from an interval, or from a list. They are float32 by default.

    Parameters
    ----------
    range
        The start and the excluded end of the interval. For an integer type the draws are
        rounded, so both ends occur, each half as often as the values between them.
    values
        The values to choose from, in place of `range`.
    """
    output = draws.output(shape_like, DALIDataType.FLOAT, context)
    keys, volumes, flat = context.keys(draws.seed), output.volumes, output.flat()
    if values is not None:
        if not all_of(values.volumes):
            raise PipelineError("`values` is empty.")
        choices = drawing.integers(keys, volumes, values.volumes, context)
        choices += _spreader(output)(starts_of(values.volumes))
        saturate(values.flat()[choices], output.dtype, flat)
        return output
    if range.shape[1] != 2 or not all_of(range[:, 0] < range[:, 1]):
        raise PipelineError(f"`range` takes a start and a greater end; got {range[:4].tolist()}.")
    if output.dtype == FLOAT32:
        draw(drawing.UNIFORM_32, keys, volumes, (range[:, 0], range[:, 1]), context, flat)
        return output
    is_real = output.dtype.kind == "f"
    start, end = (range if is_real else np.trunc(range)).T
    saturate(draw(drawing.UNIFORM, keys, volumes, (start, end), context), output.dtype, flat)
    if is_real:  # rounding to the output's type must not reach the end
        most = np.nextafter(end.astype(flat.dtype), start.astype(flat.dtype))
        np.minimum(flat, _spreader(output)(most), out=flat)
    return output


@operator("random.coin_flip")
def coin_flip(
    shape_like: Shaped | None = None,
    /,
    *,
    probability: PerSample[float] = 0.5,
    draws: Draws,
    context: Context,
) -> Batch:
    """Draw ones and zeros. They are int32 by default.

    Parameters
    ----------
    probability
        The chance of a one.
    """
    output, keys = draws.output(shape_like, DALIDataType.INT32, context), context.keys(draws.seed)
    if output.dtype == drawing.COIN.dtype:
        draw(drawing.COIN, keys, output.volumes, (probability,), context, output.flat())
    else:
        output.flat()[:] = draw(drawing.COIN, keys, output.volumes, (probability,), context)
    return output


def normal_draws(
    shapes: np.ndarray,
    mean: np.ndarray,
    stddev: np.ndarray,
    wide: bool,
    seed: int,
    context: Context,
) -> Recipe:
    """Return float32 draws, or float64 ones if they must be `wide`."""
    if not all_of(stddev >= 0):
        raise PipelineError(f"`stddev` cannot be negative; got {stddev.min()}.")
    kind = drawing.NORMAL if wide else drawing.NORMAL_32
    if largest(volumes_of(require_possible(shapes, kind.dtype.itemsize))) * len(shapes) >= SMALL:
        return Recipe.of(drawing.Drawn(kind, context.keys(seed), shapes, (mean, stddev)))
    output = context.empty(shapes, kind.dtype)
    draw(kind, context.keys(seed), output.volumes, (mean, stddev), context, output.flat())
    return Recipe.of(output)


@operator("random.normal", Role.PRODUCER)
@device_form(SAME_CODE)
def normal(
    shape_like: Shaped | None = None,
    /,
    *,
    mean: PerSample[float] = 0.0,
    stddev: PerSample[float] = 1.0,
    draws: Draws,
    context: Context,
) -> Recipe:
    """Draw numbers from a normal distribution. They are float32 by default.

    Parameters
    ----------
    mean, stddev
        The distribution's mean and standard deviation.
    """
    shapes, dtype = new_shapes(draws.shape, shape_like, context), draws.dtype or DALIDataType.FLOAT
    wide = dtype.numpy not in NARROW_TYPES
    output = normal_draws(shapes, mean, stddev, wide, draws.seed, context)
    return converted(output, dtype.numpy, context)


@operator("random.beta", devices=("cpu",))
def beta_(
    shape_like: Shaped | None = None,
    /,
    *,
    alpha: PerSample[float] = 1.0,
    beta: PerSample[float] = 1.0,
    draws: Draws,
    context: Context,
) -> Batch:
    """Draw numbers from 0 to 1 from a beta distribution. They are float32 by default.

    Parameters
    ----------
    alpha, beta
        The distribution's two positive parameters. Its mean is `alpha / (alpha + beta)`.
    """
    output = draws.output(shape_like, DALIDataType.FLOAT, context)
    if output.dtype.kind != "f":
        raise PipelineError(f"`dtype` must be a floating-point type; got {draws.dtype}.")
    if not ((alpha > 0) & (beta > 0)).all():
        raise PipelineError("`alpha` and `beta` must be positive.")
    keys = context.keys(draws.seed)
    output.flat()[:] = draw(drawing.BETA, keys, output.volumes, (alpha, beta), context)
    return output


def _weighted_choices(
    weights: Batch, counts: np.ndarray, keys: np.ndarray, output: Batch, context: Context
) -> np.ndarray:
    if weights.ndim != 1 or (weights.volumes != counts).any():
        raise PipelineError("`p` takes a probability for each of the choices.")
    chances, first = weights.flat().astype(np.float64), starts_of(counts)
    if not (chances >= 0).all() or not (np.abs(np.add.reduceat(chances, first) - 1) < 1e-4).all():
        raise PipelineError("`p` takes probabilities that add up to 1.")
    # The samples' intervals lie end to end, so that one search serves them all. They are whole
    # numbers, or the rounding of the earlier samples' sums would move them.
    lengths = np.ceil(chances * _STEPS).astype(np.int64)
    edges, spread = np.concatenate([[0], lengths.cumsum()]), _spreader(output)
    points = drawing.integers(keys, output.volumes, edges[first + counts] - edges[first], context)
    return edges.searchsorted(points + spread(edges[first]), "right") - 1 - spread(first)


@operator("random.choice", devices=("cpu",))
def choice(
    input: Batch,
    shape_like: Shaped | None = None,
    /,
    *,
    p: Ragged[tuple[float, ...]] | None = None,
    shape: PerSample[tuple[int, ...]] | None = None,
    seed: int = -1,
    context: Context,
) -> Batch:
    """Draw elements along the input's first axis or, if it is a scalar, integers below it.

    Parameters
    ----------
    p
        The probability of each choice. By default they are equal.
    shape
        How many to draw, which may also be the shape of the second input. By default it is one.
    seed
        Fixes the choices. By default it is derived from the pipeline's seed.
    """
    if not input.ndim and input.dtype.kind not in "iu":
        raise PipelineError(f"a scalar input must be an integer; got {input.dtype}.")
    counts = input.shapes[:, 0] if input.ndim else input.flat().astype(np.int64)
    if any_of(counts <= 0):
        raise PipelineError(f"{input.name_of(int(counts.argmin()))} has nothing to choose from.")
    output = context.empty(new_shapes(shape, shape_like, context), input.dtype)
    keys, spread, flat = context.keys(seed), _spreader(output), output.flat()
    if p is None:
        choices = drawing.integers(keys, output.volumes, counts, context)
    else:
        choices = _weighted_choices(p, counts, keys, output, context)
    if not input.ndim:
        flat[:] = choices
        return output
    shapes = np.concatenate([output.shapes, input.shapes[:, 1:]], axis=1)
    if input.ndim == 1:
        chosen = output
        input.flat().take(choices + spread(starts_of(counts)), out=flat, mode="clip")
    else:
        chosen = packed(elements(input, spread(np.arange(len(input))), choices), context)
    offsets = starts_of(volumes_of(shapes) * input.dtype.itemsize)
    layout = input.layout[input.ndim - shapes.shape[1] :] if output.ndim <= 1 else ""
    return Batch(chosen.buffer, offsets, shapes, input.dtype, layout)
