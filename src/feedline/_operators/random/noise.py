"""Adding random noise to samples."""

from dataclasses import replace

import numpy as np

from feedline._core.data.batch import Batch, volumes_of
from feedline._core.data.convert import saturate
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Element, PerSample
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Role, operator
from feedline._imaging.copying.stages import add_copy
from feedline._imaging.epilogue.operations import NARROW_TYPES
from feedline._imaging.recipes.by_kernel import ByStages
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Tasks, View
from feedline._operators.arithmetic.operators import arithmetic
from feedline._operators.context import Context
from feedline._operators.random import drawing
from feedline._operators.random.distributions import normal_draws
from feedline._operators.random.kernels import sprinkle
from feedline._operators.random.streams import WORK_SIZE
from feedline._operators.tensors.cast import converted, converted_batch
from feedline._operators.tensors.regions import in_parts, packed


@operator("noise.gaussian", Role.PRODUCER)
@device_form(SAME_CODE, self_test="arrays")
def gaussian(
    input: Recipe,
    /,
    *,
    mean: PerSample[float] = 0.0,
    stddev: PerSample[float] = 1.0,
    seed: int = -1,
    context: Context,
) -> Recipe:
    """Add normally distributed noise to each element. Integers are rounded and saturate.

    Parameters
    ----------
    mean, stddev
        The mean and the standard deviation of the noise.
    seed
        Fixes the noise. By default it is derived from the pipeline's seed.
    """
    noise = normal_draws(input.shapes, mean, stddev, input.dtype not in NARROW_TYPES, seed, context)
    noisy = arithmetic(input, noise, function="+", operands=(None, None), context=context)
    return converted(noisy if isinstance(noisy, Recipe) else Recipe.of(noisy), input.dtype, context)


@operator("noise.shot")
@device_form(".gpu.shot")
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
    values, noisy = packed(input, context).flat(), context.empty(input.shapes, drawing.SHOT.dtype)
    in_parts(lambda given, out: np.copyto(out, given), [values, noisy.flat()], context, True)
    steps = factor.astype(np.float32)
    drawing.draw(drawing.SHOT, context.keys(seed), input.volumes, (steps,), context, noisy.flat())
    output = converted_batch(noisy, input.dtype, context)
    if input.dtype.kind in "iu" and input.dtype.itemsize == 8:  # a float64 lacks their last digits
        np.copyto(output.flat(), values, where=noisy.flat() == values)
    return replace(output, layout=input.layout)


@device_form(".gpu.add_sprinkling")
def _add_sprinkling(tasks: Tasks, jobs: np.ndarray, values: View, target: View) -> None:
    address = sprinkle.address(values.dtype, target.dtype)
    tasks.add(address, jobs, values.memory, target.memory, WORK_SIZE)


@operator("noise.salt_and_pepper", Role.PRODUCER)
@device_form(SAME_CODE)
def salt_and_pepper(
    input: Recipe,
    /,
    *,
    prob: PerSample[float] = 0.05,
    salt_vs_pepper: PerSample[float] = 0.5,
    salt_val: Element[PerSample[float]] | None = None,
    pepper_val: Element[PerSample[float]] | None = None,
    per_channel: bool = False,
    seed: int = -1,
    context: Context,
) -> Recipe:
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

    axis = (
        -1 if per_channel else input.layout.find("C") if input.layout else input.shapes.shape[1] - 1
    )
    channels = input.shapes[:, axis] if axis >= 0 else np.ones(len(input), np.int64)
    with np.errstate(divide="ignore", over="ignore"):
        gaps = np.abs(1 / np.log1p(-prob))
    jobs = sprinkle.jobs(
        len(input),
        key=context.keys(seed),
        mean_gap=gaps,
        salt_chance=salt_vs_pepper,
        channels=np.maximum(channels, 1),
        apart=volumes_of(input.shapes[:, axis + 1 :]),
    )
    bits = np.dtype(f"u{input.dtype.itemsize}")
    values = np.column_stack([pepper, salt]).view(bits)

    def add(tasks: Tasks, source: View, target: View) -> None:
        add_copy(tasks, source, tasks.rows(input.shapes), target)
        pairs = View.of_pixels(tasks, tasks.rows(values), 1, 0)
        _add_sprinkling(tasks, tasks.rows(jobs), pairs, target._replace(dtype=bits))

    return ByStages(add, input, input.shapes, input.dtype, input.layout).as_recipe()
