"""Changes of sample rate, and the conversion between element types that goes with them."""

import numpy as np

from feedline._codecs.audio.resampling.conversion import (
    Conversion,
    Filter,
    Scale,
    resampled_lengths,
)
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import PerSample
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Arguments, Role, operator, require_one_of
from feedline._imaging.recipes.by_kernel import ByStages
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Tasks, View
from feedline._operators.audio.signals import FLOAT, as_signal
from feedline._operators.context import Context


def check_quality(arguments: Arguments) -> None:
    if not 0 <= arguments["quality"] <= 100:
        raise PipelineError(f"`quality` must be from 0 to 100; got {arguments['quality']}.")


def _is_supported(dtype: np.dtype) -> bool:
    return dtype == FLOAT or (dtype.kind in "iu" and dtype.itemsize <= 4)


def _check(arguments: Arguments) -> None:
    check_quality(arguments)
    if (arguments["in_rate"] is None) != (arguments["out_rate"] is None):
        raise PipelineError("give `in_rate` and `out_rate` together.")
    require_one_of(arguments, "out_rate", "scale", "out_length")
    if (dtype := arguments["dtype"]) and not _is_supported(dtype.numpy):
        raise PipelineError(f"`dtype` takes FLOAT or an integer of up to 32 bits; got {dtype}.")


@device_form(".gpu.add_conversion")
def _add_conversion(
    tasks: Tasks, conversion: Conversion, source: View, target: View, filter: Filter
) -> None:
    held, wanted = Scale.symmetric(source.dtype), Scale.symmetric(target.dtype)
    conversion.add_to(tasks, source.memory, held, target.memory, wanted, filter)


@operator("audio_resample", Role.PRODUCER, check=_check)
@device_form(SAME_CODE)
def audio_resample(
    input: Recipe,
    /,
    *,
    in_rate: PerSample[float] | None = None,
    out_rate: PerSample[float] | None = None,
    scale: PerSample[float] | None = None,
    out_length: PerSample[int] | None = None,
    quality: float = 50.0,
    antialias: bool = True,
    dtype: DALIDataType | None = None,
    context: Context,
) -> Recipe:
    """Change the sample rate of sound whose axes are time and, optionally, channels.

    The filter is a sinc under a Hann window. It cuts off at half of the lower of the two rates.

    Parameters
    ----------
    in_rate, out_rate
        The old and new rates, in any one unit. The new length is rounded up.
    scale
        Instead, the new rate divided by the old.
    out_length
        Instead, the new number of frames.
    quality
        From 0 to 100: to each side, the filter reaches 3 frames of the lower rate at 0, 16 at 50
        and 64 at 100. A longer one cuts off more sharply.
    antialias
        Whether lowering the rate removes what the new one cannot hold. With False, as in DALI, that
        folds back into the sound as aliases.
    dtype
        The output's type; by default the input's. Full scale maps to full scale, which for floats
        is -1 to 1. Silence is the middle of an unsigned type's range.
    """
    input = as_signal(input, FLOAT if input.dtype.kind == "f" else input.dtype, context)
    if (ndim := input.shapes.shape[1]) not in (1, 2):
        raise PipelineError(f"it takes a time axis and maybe a channel axis; got {ndim} axes.")
    if not _is_supported(input.dtype):
        raise PipelineError(f"it takes floats or integers of up to 32 bits; got {input.dtype}.")
    shapes, lengths, ones = input.shapes.copy(), input.shapes[:, 0], np.ones(len(input), np.int64)
    if out_length is not None:
        if (bad := (lengths == 0) & (out_length > 0)).any():
            raise PipelineError(f"{input.name_of(int(bad.argmax()))} has no sound to stretch.")
        in_rate, out_rate = np.maximum(lengths, 1), out_length.astype(float)
    elif scale is not None:
        in_rate, out_rate = ones, scale
    assert in_rate is not None and out_rate is not None
    shapes[:, 0] = resampled_lengths(lengths, in_rate, out_rate)
    steps = in_rate / np.where(out_rate > 0, out_rate, 1)
    conversion = Conversion(steps, shapes[:, 1:].prod(axis=1), ones)

    def add(tasks: Tasks, source: View, target: View) -> None:
        own = Conversion(*map(tasks.rows, conversion))
        _add_conversion(tasks, own, source, target, Filter(quality, antialias))

    element = dtype.numpy if dtype else input.dtype
    return ByStages(add, input, shapes, element, input.layout).as_recipe()
