"""Random numbers, drawn for a whole batch at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from feedline._core.data.batch import Batch, Shaped, starts_of, volumes_of
from feedline._core.data.convert import saturate
from feedline._core.data.tables import any_of
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Element, PerSample, Ragged
from feedline._core.graph.schema import operator
from feedline._imaging.epilogue.operations import FLOAT32, NARROW_TYPES
from feedline._operators.context import Context, generator
from feedline._operators.random import kernel as kernels
from feedline._operators.rearranging.reordering import elements
from feedline._operators.tensors.cast import converted_batch
from feedline._operators.tensors.constant import new_shapes
from feedline._operators.tensors.regions import packed
from feedline._runtime.launch import Chain, Memory

_WORTH_A_KERNEL = 4096  # draws
_PART = 1 << 15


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


def _draw_natively(
    output: Batch, random: np.random.Generator, context: Context, **fields: object
) -> None:
    keys = random.integers(0, 2**32, (len(output), 2), np.uint32)
    jobs = kernels.draw.jobs(len(output), key=keys, **fields)
    chain, memory = Chain(output.volumes), Memory(output.extents)
    chain.add(kernels.draw.address(target=FLOAT32), jobs, memory, memory, kernels.WORK_SIZE)
    chain.run(context.threads)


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
    spread, flat, random = _spreader(output), output.flat(), context.random(draws.seed)
    if values is not None:
        if not values.volumes.all():
            raise PipelineError("`values` is empty.")
        choices = (random.random(len(flat)) * spread(values.volumes)).astype(np.int64)
        first = values.volumes.cumsum() - values.volumes
        saturate(values.flat()[spread(first) + choices], output.dtype, flat)
        return output
    if range.shape[1] != 2 or not (range[:, 0] < range[:, 1]).all():
        raise PipelineError(f"`range` takes a start and a greater end; got {range[:4].tolist()}.")
    if flat.dtype == np.float32 and len(flat) >= _WORTH_A_KERNEL and np.abs(range).max() < 1e38:
        start, end = range.astype(np.float32).T
        most = np.nextafter(end, start)
        _draw_natively(output, random, context, scale=end - start, shift=start, most=most)
        return output
    is_real = output.dtype.kind == "f"
    start, end = (spread(bound) for bound in (range if is_real else np.trunc(range)).T)
    saturate(start + random.random(len(flat)) * (end - start), output.dtype, flat)
    if is_real:  # rounding to the output's type must not reach the end
        np.minimum(flat, np.nextafter(end.astype(flat.dtype), start.astype(flat.dtype)), out=flat)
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
    output = context.empty(new_shapes(draws.shape, shape_like, context), np.dtype(np.int32))
    random, flat = context.random(draws.seed), output.flat()
    if len(flat) < _WORTH_A_KERNEL or not output.ndim:
        flat[:] = random.random(len(flat)) < _spreader(output)(probability)
    else:
        highest = np.rint(np.fmin(np.fmax(probability, 0), 1) * 2.0**31).astype(np.int64) - 1
        _draw_natively(output, random, context, kind=kernels.COIN, highest=highest)
    return converted_batch(output, draws.dtype.numpy, context) if draws.dtype else output


def normal_draws(
    shapes: np.ndarray,
    mean: np.ndarray,
    stddev: np.ndarray,
    wide: bool,
    seed: int,
    context: Context,
) -> Batch:
    """Return float32 draws, or float64 ones if they must be `wide`."""
    if not (stddev >= 0).all():
        raise PipelineError(f"`stddev` cannot be negative; got {stddev.min()}.")
    output = context.empty(shapes, np.dtype(np.float64 if wide else np.float32))
    random, flat = context.random(seed), output.flat()
    if wide or len(flat) < _WORTH_A_KERNEL:
        spread = _spreader(output)
        saturate(
            random.standard_normal(len(flat)) * spread(stddev) + spread(mean), flat.dtype, flat
        )
        return output
    _draw_natively(
        output, random, context, kind=kernels.NORMAL, scale=stddev, shift=mean, most=np.inf
    )
    return output


@operator("random.normal")
def normal(
    shape_like: Shaped | None = None,
    /,
    *,
    mean: PerSample[float] = 0.0,
    stddev: PerSample[float] = 1.0,
    draws: Draws,
    context: Context,
) -> Batch:
    """Draw numbers from a normal distribution. They are float32 by default.

    Parameters
    ----------
    mean, stddev
        The distribution's mean and standard deviation.
    """
    shapes, dtype = new_shapes(draws.shape, shape_like, context), draws.dtype or DALIDataType.FLOAT
    wide = dtype.numpy not in NARROW_TYPES
    output = normal_draws(shapes, mean, stddev, wide, draws.seed, context)
    return converted_batch(output, dtype.numpy, context)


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

    def draw(
        random: np.random.Generator, alphas: np.ndarray, betas: np.ndarray, out: np.ndarray
    ) -> None:
        out[:] = random.beta(alphas, betas)

    spread = _spreader(output)
    draw_in_parts(draw, [spread(alpha), spread(beta), output.flat()], draws.seed, context)
    return output


def draw_in_parts(
    draw: Callable[..., None], arrays: Sequence[np.ndarray], seed: int, context: Context
) -> None:
    """Call `draw(generator, *parts)` on matching parts of flat arrays, on all threads."""

    def draw_part(number: int) -> None:
        part = slice(number * _PART, (number + 1) * _PART)
        random = generator(context.seed(seed), context.iteration, number)
        draw(random, *(array[part] for array in arrays))

    context.threads.map(draw_part, range(-(-len(arrays[0]) // _PART)))


def _weighted_choices(
    weights: Batch, counts: np.ndarray, fractions: np.ndarray, output: Batch
) -> np.ndarray:
    if weights.ndim != 1 or (weights.volumes != counts).any():
        raise PipelineError("`p` takes a probability for each of the choices.")
    chances, first = weights.flat().astype(np.float64), starts_of(counts)
    if not (chances >= 0).all() or not (np.abs(np.add.reduceat(chances, first) - 1) < 1e-4).all():
        raise PipelineError("`p` takes probabilities that add up to 1.")
    # The samples' intervals lie end to end, so that one search serves them all.
    edges, spread = np.concatenate([[0], chances.cumsum()]), _spreader(output)
    low, high = spread(edges[first]), spread(edges[first + counts])
    points = np.minimum(low + fractions * (high - low), np.nextafter(high, 0))
    return edges.searchsorted(points, "right") - 1 - spread(first)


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
    random, spread, flat = context.random(seed), _spreader(output), output.flat()
    if p is None:
        differ = any_of(counts != counts[0])  # one bound is several times quicker
        choices = random.integers(spread(counts) if differ else counts[0], size=len(flat))
    else:
        choices = _weighted_choices(p, counts, random.random(len(flat)), output)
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
