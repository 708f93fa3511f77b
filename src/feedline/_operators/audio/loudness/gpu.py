"""The device forms of pre-emphasis and decibels, which are array code."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.enums import DALIDataType
from feedline._core.graph.device_forms import DECLINED, Declined
from feedline._operators.audio.loudness import operators as levels
from feedline._operators.audio.signals import FLOAT, as_type
from feedline._operators.context import Context
from feedline._operators.gpu import Arrays, within

_FLOAT_LIMITS = np.finfo(FLOAT)


def _by_sample(function: Callable[..., None], input: Batch, context: Context, *more: Any) -> Batch:
    """Apply `function(xp, values, lengths, *more, out)` to a row of values for each sample."""
    arrays, rows = Arrays(len(input), context), input.volumes[:, None]
    values = arrays.padded(as_type(input, FLOAT, context), rows)
    results = arrays.empty(values.shape, FLOAT)
    arrays.compute(function, values, input.volumes, *more, results)
    return arrays.batch_of(results, rows, input.shapes, input.layout)


def preemphasis_filter(
    input: Batch, *, preemph_coeff: np.ndarray, border: str, dtype: DALIDataType, context: Context
) -> Batch | Declined:
    def preemphasize(xp: Any, values: Any, lengths: Any, factors: Any, out: Any) -> None:
        out[...] = values
        out[:, 1:] -= factors * values[:, :-1]
        before = values[:, :1]
        if border == "reflect" and values.shape[1] > 1:
            before = xp.where(lengths[:, None] > 1, values[:, 1:2], before)
        if border != "zero":
            out[:, :1] -= factors * before

    if not input.dtype == dtype.numpy == FLOAT:
        return DECLINED
    return _by_sample(preemphasize, input, context, preemph_coeff.astype(FLOAT)[:, None])


def to_decibels(
    input: Batch, *, multiplier: float, reference: float, cutoff_db: float, context: Context
) -> Batch:
    least = max(levels.ratio_of(cutoff_db, multiplier), float(_FLOAT_LIMITS.smallest_subnormal))

    def take_decibels(xp: Any, values: Any, lengths: Any, out: Any) -> None:
        values, peaks = values.astype(np.float64), reference  # CuPy flushes tiny float32s to zero
        if not reference:
            counted = within(xp, lengths, values.shape[1]) & (values > 0)
            peaks = xp.max(xp.where(counted, values, 0.0), axis=1, keepdims=True)
            peaks = xp.where(peaks > 0, peaks, 1.0)
        out[...] = xp.log(xp.fmax(values / peaks, least)) * (multiplier / math.log(10))

    return _by_sample(take_decibels, input, context)
