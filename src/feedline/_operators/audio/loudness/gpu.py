"""The device forms of pre-emphasis, decibels and the search for silence."""

from typing import Any

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.enums import DALIDataType
from feedline._core.graph.device_forms import DECLINED, Declined
from feedline._imaging.epilogue.operations import NARROW_TYPES
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import View
from feedline._operators.audio.loudness import gpu_kernels as kernels
from feedline._operators.audio.loudness.kernels import find_sound as find_on_cpu
from feedline._operators.audio.loudness.operators import BORDERS, channels_of, decibel_fields
from feedline._operators.audio.signals import FLOAT, as_type
from feedline._operators.context import Context
from feedline._operators.gpu import Arrays
from feedline._runtime.launch import Memory

_PEAKS_BY_ROUND = 1024, 32, 1  # so that no thread has many values to read in turn


def preemphasis_filter(
    input: Recipe, *, preemph_coeff: np.ndarray, border: str, dtype: DALIDataType, context: Context
) -> Batch | Declined:
    if not {input.dtype, dtype.numpy} <= NARROW_TYPES:
        return DECLINED
    arrays = Arrays(len(input), context)
    emphasized = arrays.made_by(
        kernels.preemphasize,
        arrays.view_of(as_type(context.stored(input), FLOAT, context)).memory,
        input.shapes,
        input.layout,
        channels=channels_of(input),
        coefficient=preemph_coeff,
        border=BORDERS[border],
    )
    return as_type(emphasized, dtype.numpy, context)


def _peaks(values: Memory, arrays: Arrays) -> Memory:
    for count in _PEAKS_BY_ROUND:
        peaks = arrays.tasks.scratch(np.full(len(arrays.tasks), count * FLOAT.itemsize))
        arrays.tasks.launch(kernels.find_peaks, count, source=values, target=peaks)
        values = peaks
    return values


def to_decibels(
    input: Recipe, *, multiplier: float, reference: float, cutoff_db: float, context: Context
) -> Batch:
    arrays, fields = Arrays(len(input), context), decibel_fields(multiplier, reference, cutoff_db)
    values = arrays.view_of(as_type(context.stored(input), FLOAT, context)).memory
    peak = 0 if reference else _peaks(values, arrays)
    return arrays.made_by(
        kernels.take_decibels, values, input.shapes, input.layout, peak=peak, **fields
    )


def find_sound(input: Batch, fields: dict[str, Any], context: Context) -> np.ndarray:
    """The regions come to the host, as shapes depend on them."""
    arrays = Arrays(len(input), context)
    tasks, source = arrays.tasks, arrays.view_of(input)
    jobs = find_on_cpu.jobs(len(input), **fields)
    jobs["window"] = np.minimum(jobs["window"], input.volumes)
    runs = (input.volumes - jobs["window"]) // kernels.RUN + 1
    peaks = View.in_scratch(tasks, runs[:, None], np.dtype(np.float64))
    regions = arrays.empty((len(input), 2), np.dtype(np.int32))
    tasks.launch_between(kernels.find_loudest, runs, jobs, source, peaks)
    target, one = arrays.samples_of(regions), np.ones_like(runs)
    tasks.launch_between(kernels.find_sound, one, jobs, source, target, peaks=peaks.memory)
    return arrays.fetched(regions)
