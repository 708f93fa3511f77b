"""The device forms of pre-emphasis and decibels."""

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.enums import DALIDataType
from feedline._core.graph.device_forms import DECLINED, Declined
from feedline._operators.audio.loudness import gpu_kernels as kernels
from feedline._operators.audio.loudness.operators import BORDERS, channels_of, decibel_fields
from feedline._operators.audio.signals import FLOAT, as_type
from feedline._operators.context import Context
from feedline._operators.gpu import Arrays
from feedline._runtime.launch import Memory

_PEAKS_BY_ROUND = 1024, 32, 1  # so that no thread has many values to read in turn


def preemphasis_filter(
    input: Batch, *, preemph_coeff: np.ndarray, border: str, dtype: DALIDataType, context: Context
) -> Batch | Declined:
    if not input.dtype == dtype.numpy == FLOAT:
        return DECLINED
    arrays = Arrays(len(input), context)
    return arrays.made_by(
        kernels.preemphasize,
        arrays.view_of(input).memory,
        input.shapes,
        input.layout,
        channels=channels_of(input),
        coefficient=preemph_coeff,
        border=BORDERS[border],
    )


def _peaks(values: Memory, arrays: Arrays) -> Memory:
    for count in _PEAKS_BY_ROUND:
        peaks = arrays.tasks.scratch(np.full(len(arrays.tasks), count * FLOAT.itemsize))
        arrays.launch(kernels.find_peaks, count, source=values, target=peaks)
        values = peaks
    return values


def to_decibels(
    input: Batch, *, multiplier: float, reference: float, cutoff_db: float, context: Context
) -> Batch:
    arrays, fields = Arrays(len(input), context), decibel_fields(multiplier, reference, cutoff_db)
    values = arrays.view_of(as_type(input, FLOAT, context)).memory
    peak = 0 if reference else _peaks(values, arrays)
    return arrays.made_by(
        kernels.take_decibels, values, input.shapes, input.layout, peak=peak, **fields
    )
