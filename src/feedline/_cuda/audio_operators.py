"""The GPU's twins of the speech front end: pre-emphasis, spectra, filter banks and decibels."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from feedline._compiler.kernel import round_up
from feedline._core.data.batch import Batch, volumes_of
from feedline._core.enums import DALIDataType
from feedline._cuda.arrays import Arrays, within
from feedline._operators.audio.loudness import operators as levels
from feedline._operators.audio.mel import operators as mel
from feedline._operators.audio.signals import FLOAT, as_type
from feedline._operators.audio.spectra import operators as spectra
from feedline._operators.context import Context, twin_of

_FLOAT_LIMITS = np.finfo(FLOAT)
_FRAMES_STEP = 64  # cuFFT makes a plan for each count of frames, so there must be few counts


def _by_sample(function: Callable[..., None], input: Batch, context: Context, *more: Any) -> Batch:
    """Apply `function(xp, values, lengths, *more, out)` to a row of values for each sample."""
    arrays, rows = Arrays(len(input), context), input.volumes[:, None]
    values = arrays.padded(as_type(input, FLOAT, context), rows)
    results = arrays.empty(values.shape, FLOAT)
    arrays.compute(function, values, input.volumes, *more, results)
    return arrays.batch_of(results, rows, input.shapes, input.layout)


@twin_of(levels.preemphasis_filter)
def _preemphasis_filter(
    input: Batch, *, preemph_coeff: np.ndarray, border: str, dtype: DALIDataType, context: Context
) -> Batch | None:
    def preemphasize(xp: Any, values: Any, lengths: Any, factors: Any, out: Any) -> None:
        out[...] = values
        out[:, 1:] -= factors * values[:, :-1]
        before = values[:, :1]
        if border == "reflect" and values.shape[1] > 1:
            before = xp.where(lengths[:, None] > 1, values[:, 1:2], before)
        if border != "zero":
            out[:, :1] -= factors * before

    if not input.dtype == dtype.numpy == FLOAT:
        return None
    return _by_sample(preemphasize, input, context, preemph_coeff.astype(FLOAT)[:, None])


@twin_of(levels.to_decibels)
def _to_decibels(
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


@twin_of(mel.apply_banks)
def _apply_banks(
    input: Batch, axis: int, bank_for: Callable[[int], Any], context: Context
) -> Batch | None:
    def apply_bank(xp: Any, values: Any, weights: Any, out: Any) -> None:
        out[...] = xp.tensordot(values, weights, axes=(2, 1)).transpose(0, 1, 3, 2)

    lengths, shapes = input.shapes[:, axis], input.shapes.copy()
    if not lengths[0] or (lengths != lengths[0]).any():
        return None
    weights, arrays = bank_for(int(lengths[0])).weights, Arrays(len(input), context)
    outer, inner = volumes_of(shapes[:, :axis]), volumes_of(shapes[:, axis + 1 :])
    values = arrays.padded(as_type(input, FLOAT, context), np.column_stack([outer, lengths, inner]))
    results = arrays.empty((*values.shape[:2], len(weights), values.shape[3]), FLOAT)
    arrays.compute(apply_bank, values, weights, results)
    shapes[:, axis] = len(weights)
    kept = np.column_stack([outer, shapes[:, axis], inner])
    return arrays.batch_of(results, kept, shapes, input.layout)


@twin_of(spectra.take_spectra)
def _take_spectra(
    input: Batch, shapes: np.ndarray, layout: str, framing: spectra.Framing, context: Context
) -> Batch:
    size, window, step, start, reflects, power = framing
    frames, bins = (
        round_up(max(int(shapes[:, layout.index("t")].max()), 1), _FRAMES_STEP),
        size // 2 + 1,
    )

    def take_spectra(xp: Any, values: Any, lengths: Any, weights: Any, out: Any) -> None:
        places, lengths = (
            xp.arange(start, start + (frames - 1) * step + len(window)),
            lengths[:, None],
        )
        period = xp.maximum(2 * lengths - 2, 1)
        mirrored = xp.minimum(places % period, period - places % period)
        signals = xp.take_along_axis(values, mirrored, axis=1)
        if not reflects:
            signals = xp.where((places >= 0) & (places < lengths), signals, np.float32(0))
        windows = signals[:, xp.arange(frames)[:, None] * step + xp.arange(len(window))]
        levels = xp.absolute(xp.fft.rfft(windows * weights, size))
        levels = xp.square(levels) if power == 2 else levels
        out[...] = levels if layout == "tf" else levels.transpose(0, 2, 1)

    arrays = Arrays(len(input), context)
    values = arrays.padded(input, input.volumes[:, None])
    results = arrays.empty(
        (len(input), *((frames, bins) if layout == "tf" else (bins, frames))), FLOAT
    )
    arrays.compute(take_spectra, values, input.volumes, window, results)
    return arrays.batch_of(results, shapes, shapes, layout)
