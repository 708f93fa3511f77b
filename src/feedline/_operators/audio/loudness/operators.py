"""Operators on the level of a signal: silence, pre-emphasis and decibels."""

import math
from typing import Any, Literal

import numpy as np

from feedline._core.data.batch import Batch, Shaped
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Hint, Limit, PerSample
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._imaging.recipes.by_kernel import ByKernel
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.audio.loudness import kernels as levels
from feedline._operators.audio.signals import (
    FLOAT,
    as_signal,
    as_type,
    fill,
    require_one_channel,
    require_positive,
)
from feedline._operators.context import Context
from feedline._operators.tensors.cast import converted

BORDERS = {"zero": -1, "clamp": 0, "reflect": 1}

_TINIEST, _LARGEST = float(np.finfo(FLOAT).smallest_subnormal), float(np.finfo(FLOAT).max)


def _ratio_of(decibels: float, multiplier: float) -> float:
    return 10 ** min(decibels / multiplier, 300)


def _check_silence(arguments: Arguments) -> None:
    require_positive(arguments, "window_length")
    if arguments["reference_power"]:
        require_positive(arguments, "reference_power")


@device_form(".gpu.find_sound")
def _find_sound(input: Batch, fields: dict[str, Any], context: Context) -> np.ndarray:
    regions = context.empty(np.full((len(input), 1), 2), np.dtype(np.int32))
    costs = input.volumes // 2
    return fill(
        regions, levels.find_sound, input, context, costs, levels.WORK_SIZE, **fields
    ).dense()


@operator("nonsilent_region", outputs=2, check=_check_silence)
@device_form(SAME_CODE)
def nonsilent_region(
    input: Batch,
    /,
    *,
    cutoff_db: Limit[float] = -60.0,
    reference_power: float = 0.0,
    window_length: int = 2048,
    reset_interval: Hint[int] = 8192,
    context: Context,
) -> tuple[Batch, Batch]:
    """Return the int32 start and length of what is left when silence is trimmed from both ends.

    The region runs from the start of the first window that is loud enough to the end of the last.
    If there is none, both are zero.

    Parameters
    ----------
    cutoff_db
        The level, relative to the reference, below which a window is silent.
    reference_power
        The mean square that counts as 0 dB. Zero takes that of each sample's loudest window.
    window_length
        How many values a window averages.
    """
    require_one_channel(input)
    if input.dtype not in (np.int16, np.int32):
        input = as_type(input, FLOAT, context)
    fields = {
        "window": window_length,
        "ratio": _ratio_of(cutoff_db, 10),
        "reference": reference_power,
    }
    regions = _find_sound(input, fields, context)
    return Batch.from_dense(regions[:, 0]), Batch.from_dense(regions[:, 1])


def channels_of(sound: Shaped) -> np.ndarray | int:
    """Return how many channels are interleaved. A sample that is wider than long has no such."""
    if sound.shapes.shape[1] != 2:
        return 1
    frames, channels = sound.shapes.T
    return np.where(channels <= frames, channels, 1)


@operator("preemphasis_filter", Role.PRODUCER)
@device_form(".gpu.preemphasis_filter", self_test="arrays")
def preemphasis_filter(
    input: Recipe,
    /,
    *,
    preemph_coeff: PerSample[float] = 0.97,
    border: Literal["zero", "clamp", "reflect"] = "clamp",
    dtype: DALIDataType = DALIDataType.FLOAT,
    context: Context,
) -> Recipe:
    """Boost high frequencies by subtracting from each value a share of the one before it.

    Each channel of a sample of shape `(frames, channels)` is filtered alone. Any other sample is
    one run of values.

    Parameters
    ----------
    preemph_coeff
        The share to subtract.
    border
        What stands before the first value: zero, the first value ("clamp") or the second.
    dtype
        The output's type. Values are rounded and saturated, but not rescaled.
    """
    exact = np.result_type(input.dtype, dtype.numpy, FLOAT)
    emphasized = ByKernel(
        levels.preemphasize,
        as_signal(input, exact, context),
        input.shapes,
        exact,
        input.layout,
        channels=channels_of(input),
        coefficient=preemph_coeff,
        border=BORDERS[border],
    )
    return converted(emphasized.as_recipe(), dtype.numpy, context)


def decibel_fields(multiplier: float, reference: float, cutoff_db: float) -> dict[str, float]:
    """Return the fields of DECIBELS."""
    least = max(_ratio_of(cutoff_db, multiplier), _TINIEST)
    return {
        "factor": multiplier / math.log(10),
        "reference": reference,
        "least_ratio": least if least <= _LARGEST else math.inf,
    }


def _check_decibels(arguments: Arguments) -> None:
    if not arguments["multiplier"]:
        raise PipelineError("`multiplier` must not be zero.")


@operator("to_decibels", Role.PRODUCER, check=_check_decibels)
@device_form(".gpu.to_decibels", self_test="arrays")
def to_decibels(
    input: Recipe,
    /,
    *,
    multiplier: float = 10.0,
    reference: float = 0.0,
    cutoff_db: Limit[float] = -200.0,
    context: Context,
) -> Recipe:
    """Return `multiplier * log10(input / reference)`, as float32.

    Parameters
    ----------
    multiplier
        Usually 10 for powers and 20 for amplitudes.
    reference
        The value that becomes 0 dB. Zero takes each sample's largest value.
    cutoff_db
        The lowest result. Zeros, negative values and NaN become this too.
    """
    fields: dict[str, Any] = decibel_fields(multiplier, reference, cutoff_db)
    values, output = as_signal(input, FLOAT, context), (input.shapes, FLOAT, input.layout)
    made = ByKernel(levels.take_decibels, values, *output, work_size=levels.WORK_SIZE, **fields)
    return made.as_recipe()
