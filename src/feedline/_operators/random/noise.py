"""Adding random noise to samples."""

from dataclasses import replace

import numpy as np

from feedline._core.data.batch import Batch, starts_of, volumes_of
from feedline._core.data.convert import saturate
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Element, PerSample
from feedline._core.graph.schema import operator
from feedline._imaging.epilogue.operations import NARROW_TYPES
from feedline._operators.context import Context
from feedline._operators.random.distributions import draw_in_parts, normal_draws
from feedline._operators.tensors.cast import converted_batch
from feedline._operators.tensors.regions import copied, in_parts, packed


@operator("noise.gaussian")
def gaussian(
    input: Batch,
    /,
    *,
    mean: PerSample[float] = 0.0,
    stddev: PerSample[float] = 1.0,
    seed: int = -1,
    context: Context,
) -> Batch:
    """Add normally distributed noise to each element. Integers are rounded and saturate.

    Parameters
    ----------
    mean, stddev
        The mean and the standard deviation of the noise.
    seed
        Fixes the noise. By default it is derived from the pipeline's seed.
    """
    noisy = normal_draws(input.shapes, mean, stddev, input.dtype not in NARROW_TYPES, seed, context)
    in_parts(np.add, [packed(input, context).flat(), noisy.flat(), noisy.flat()], context)
    return replace(converted_batch(noisy, input.dtype, context), layout=input.layout)


@operator("noise.shot")
def shot(
    input: Batch, /, *, factor: PerSample[float] = 20.0, seed: int = -1, context: Context
) -> Batch:
    """Replace each element by a Poisson draw around it, as if it counted photons.

    Parameters
    ----------
    factor
        What each photon adds to an element, so more is noisier. Zero changes nothing.
    seed
        Fixes the noise. By default it is derived from the pipeline's seed.
    """

    def draw(
        random: np.random.Generator, values: np.ndarray, steps: np.ndarray, out: np.ndarray
    ) -> None:
        with np.errstate(divide="ignore", invalid="ignore"):
            expected = np.fmax(np.divide(values, steps, dtype=np.float64), 0)
        is_kept = (steps == 0) | (expected > 2.0**60)  # where the noise is less than a rounding
        saturate(random.poisson(np.where(is_kept, 0, expected)) * steps, out.dtype, out)
        np.copyto(out, values, where=is_kept)

    output = context.empty(input.shapes, input.dtype, input.layout)
    steps = factor.astype(np.float32).repeat(input.volumes)
    draw_in_parts(draw, [packed(input, context).flat(), steps, output.flat()], seed, context)
    return output


def _sprinkled(count: int, chance: float, random: np.random.Generator) -> np.ndarray:
    """Return the places below `count` that each come up by this chance, by drawing the gaps."""
    found, last = [np.zeros(0, np.int64)], -1
    while chance > 0 and last < count - 1:
        gaps = random.geometric(chance, int((count - last) * chance * 1.05) + 16)
        found.append(last + np.minimum(gaps, count + 1).cumsum())
        last = found[-1][-1]
    places = np.concatenate(found)
    return places[: places.searchsorted(count)]


@operator("noise.salt_and_pepper")
def salt_and_pepper(
    input: Batch,
    /,
    *,
    prob: PerSample[float] = 0.05,
    salt_vs_pepper: PerSample[float] = 0.5,
    salt_val: Element[PerSample[float]] | None = None,
    pepper_val: Element[PerSample[float]] | None = None,
    per_channel: bool = False,
    seed: int = -1,
    context: Context,
) -> Batch:
    """Set random pixels to one of two values.

    Parameters
    ----------
    prob
        The chance that a pixel is changed.
    salt_vs_pepper
        The chance that a changed pixel is salt.
    salt_val, pepper_val
        The two values. By default they are an integer type's limits, and 1 and -1 for floats.
    per_channel
        Whether each channel is drawn alone. With no layout, the last axis is the channels'.
    seed
        Fixes the noise. By default it is derived from the pipeline's seed.
    """
    for name, chances in (("prob", prob), ("salt_vs_pepper", salt_vs_pepper)):
        if not (inside := (chances >= 0) & (chances <= 1)).all():
            raise PipelineError(f"`{name}` must be from 0 to 1; got {chances[~inside][0]}.")
    limit = np.full(len(input), 1.0 if input.dtype.kind == "f" else np.inf)
    low = 0 * prob if input.dtype == bool else -limit
    salt = saturate(limit if salt_val is None else salt_val, input.dtype)
    pepper = saturate(low if pepper_val is None else pepper_val, input.dtype)

    axis = -1 if per_channel else input.layout.find("C") if input.layout else input.ndim - 1
    channels = input.shapes[:, axis] if axis >= 0 else np.ones(len(input), np.int64)
    pixels, random = input.volumes // np.maximum(channels, 1), context.random(seed)
    places = _sprinkled(int(pixels.sum()), prob.max(), random)
    firsts = starts_of(pixels)
    samples = np.arange(len(input)).repeat(np.diff(places.searchsorted(firsts), append=len(places)))
    # They were drawn by the greatest chance, so samples with a smaller one keep only some.
    draws = random.random(len(places)) * prob.max()
    if prob.min() < prob.max():
        is_kept = draws < prob[samples]
        places, samples, draws = places[is_kept], samples[is_kept], draws[is_kept]
    values = np.where(draws < (prob * salt_vs_pepper)[samples], salt[samples], pepper[samples])

    apart, own = volumes_of(input.shapes[:, axis + 1 :])[samples], channels[samples]
    places = places - firsts[samples]
    places += (places - places % apart) * (own - 1) + starts_of(input.volumes)[samples]
    output = copied(input, context)
    for channel in range(channels.max()):
        output.flat()[places + np.minimum(channel, own - 1) * apart] = values
    return output
