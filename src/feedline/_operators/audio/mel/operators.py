"""Mel bands and their cepstral coefficients. Each is a matrix applied along one axis."""

import functools
import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.buffers import address_of
from feedline._core.data.sizes import require_possible
from feedline._core.errors import PipelineError
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._imaging.recipes.by_kernel import ByKernel
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.audio.mel import kernel as filter_bank
from feedline._operators.audio.signals import FLOAT, as_signal, checked_axis, require_positive
from feedline._operators.context import Context

# Slaney's scale is linear up to a knee, and logarithmic above it.
_KNEE_HERTZ, _KNEE_MELS, _LOG_STEP = 1000, 15, math.log(6.4) / 27
_NARROWEST_BAND = 1e-30  # hertz; float32 holds the height of its triangle


class Bank(NamedTuple):
    weights: np.ndarray
    bands: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray) -> "Bank":
        used, columns = matrix != 0, np.arange(matrix.shape[1])
        firsts = np.where(used, columns, len(columns)).min(axis=1, initial=len(columns))
        ends = np.where(used, columns + 1, 0).max(axis=1, initial=0)
        return cls(np.ascontiguousarray(matrix, FLOAT), np.stack([firsts, ends], axis=1))


def bank_fields(
    shapes: np.ndarray,
    axis: int,
    bank_for: Callable[[int], Bank],
    keep: Callable[[np.ndarray], int],
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the output's shapes and the jobs' fields. `keep` gives an array a lasting address."""
    lengths, which = np.unique(shapes[:, axis], return_inverse=True)
    banks = [bank_for(length) for length in lengths.tolist()]
    rows = np.array([(*map(keep, bank), len(bank.weights)) for bank in banks])
    fields = dict(zip(("weights", "bands", "outputs"), rows[which].T, strict=True))
    fields["inputs"], fields["inner"] = shapes[:, axis], shapes[:, axis + 1 :].prod(axis=1)
    made = shapes.copy()
    made[:, axis] = fields["outputs"]
    return made, fields


@device_form(".gpu.apply_banks")
def apply_banks(
    input: Recipe, axis: int, bank_for: Callable[[int], Bank], context: Context
) -> Recipe | Batch:
    """Multiply an axis by the matrix for its length."""
    kept: list[np.ndarray] = []

    def keep(array: np.ndarray) -> int:
        kept.append(array)
        return address_of(array)

    shapes, fields = bank_fields(input.shapes, axis, bank_for, keep)
    work = filter_bank.work_size(int(fields["inputs"].max()), int(fields["outputs"].max()))
    values, jobs = as_signal(input, FLOAT, context), dict[str, Any](fields, work_size=work)
    made = ByKernel(filter_bank.apply_bank, values, shapes, FLOAT, input.layout, kept=kept, **jobs)
    return made.as_recipe()


def _corners(low: float, high: float, count: int, formula: str) -> np.ndarray:
    """Return frequencies that are evenly spaced in mels."""
    if formula == "htk":
        return np.geomspace(low + 700, high + 700, count) - 700
    ends = np.array([low, high]) / _KNEE_HERTZ
    first, last = np.minimum(ends, 1) * _KNEE_MELS + np.log(np.maximum(ends, 1)) / _LOG_STEP
    mels = np.linspace(first, last, count)
    above = np.exp(_LOG_STEP * np.maximum(mels - _KNEE_MELS, 0))
    return _KNEE_HERTZ * np.minimum(mels / _KNEE_MELS, 1) * above


@functools.lru_cache(32)
def _mel_bank(
    rate: float, low: float, high: float, filters: int, formula: str, normalize: bool, bins: int
) -> Bank:
    require_possible(np.array([[filters, bins]]), 8)
    corners, hertz = _corners(low, high, filters + 2, formula), np.linspace(0, rate / 2, bins)
    if np.diff(corners).min() < _NARROWEST_BAND:
        raise PipelineError(f"{filters} bands do not fit between {low:g} and {high:g} Hz.")
    left, peak, right = corners[:-2, None], corners[1:-1, None], corners[2:, None]
    triangles = np.minimum((hertz - left) / (peak - left), (right - hertz) / (right - peak))
    return Bank.of(np.maximum(triangles, 0) * (2 / (right - left) if normalize else 1))


def _check_mel(arguments: Arguments) -> None:
    require_positive(arguments, "nfilter", "sample_rate")
    low, high = arguments["freq_low"], arguments["freq_high"]
    high = high if high > 0 else arguments["sample_rate"] / 2
    if not 0 <= low < high < math.inf:
        raise PipelineError(f"`freq_low` ({low}) must be from 0 to below `freq_high` ({high}).")


@operator("mel_filter_bank", Role.PRODUCER, check=_check_mel)
@device_form(SAME_CODE, self_test="arrays")
def mel_filter_bank(
    input: Recipe,
    /,
    *,
    nfilter: int = 128,
    sample_rate: float = 44100.0,
    freq_low: float = 0.0,
    freq_high: float = 0.0,
    mel_formula: Literal["slaney", "htk"] = "slaney",
    normalize: bool = True,
    context: Context,
) -> Recipe | Batch:
    """Sum a spectrum's bins into triangular bands that are evenly spaced in mels.

    The bins run from zero to half the sample rate along the layout's "f" axis. With no layout
    that is the last axis but one, or the only one.

    Parameters
    ----------
    nfilter
        How many bands to make.
    sample_rate
        The rate of the signal that the spectrum was taken from, in hertz.
    freq_low, freq_high
        Where the first band starts and the last one ends. Zero ends at half the sample rate.
    mel_formula
        "slaney" is linear up to 1 kHz and logarithmic above; "htk" is logarithmic in `f + 700`.
    normalize
        Whether each triangle has an area of 1, instead of a height of 1.
    """
    if input.layout and "f" not in input.layout:
        raise PipelineError(f"the layout {input.layout!r} has no frequency axis 'f'.")
    axis = input.layout.index("f") if input.layout else max(input.shapes.shape[1] - 2, 0)
    high = freq_high if freq_high > 0 else sample_rate / 2
    bank_for = functools.partial(
        _mel_bank, sample_rate, freq_low, high, nfilter, mel_formula, normalize
    )
    return apply_banks(input, checked_axis(input, axis), bank_for, context)


@functools.lru_cache(32)
def _cosine_bank(kind: int, wanted: int, normalize: bool, lifter: float, length: int) -> Bank:
    orders, places = np.arange(min(wanted, length))[:, None], np.arange(length)
    period = max(length - (kind == 1), 1)
    matrix = np.cos(np.pi / period * (orders + (kind > 2) / 2) * (places + (kind % 2 == 0) / 2))
    if kind == 1:
        matrix[:, :1] /= 2
        matrix[:, -1:] /= 2
    elif kind == 2 and normalize:
        matrix[:1] /= math.sqrt(2)
    elif kind == 3:
        matrix[:, :1] /= math.sqrt(2) if normalize else 2
    if normalize:
        matrix *= math.sqrt(2 / period)
    if lifter:
        matrix *= 1 + lifter / 2 * np.sin(np.pi * (orders + 1) / lifter)
    return Bank.of(matrix)


def _check_mfcc(arguments: Arguments) -> None:
    require_positive(arguments, "n_mfcc")
    if arguments["normalize"] and arguments["dct_type"] == 1:
        raise PipelineError("`normalize` does not go with `dct_type=1`.")


@operator("mfcc", Role.PRODUCER, class_name="MFCC", check=_check_mfcc)
@device_form(SAME_CODE, self_test="arrays")
def mfcc(
    input: Recipe,
    /,
    *,
    n_mfcc: int = 20,
    dct_type: Literal[1, 2, 3, 4] = 2,
    normalize: bool = False,
    axis: int = 0,
    lifter: float = 0.0,
    context: Context,
) -> Recipe | Batch:
    """Return cepstral coefficients: the discrete cosine transform of mel bands in decibels.

    Parameters
    ----------
    n_mfcc
        How many of the first coefficients to keep. There are never more than there are bands.
    dct_type
        Which of the four transforms to use.
    normalize
        Whether to make it orthonormal, which type 1 cannot be. Otherwise it is half of SciPy's.
    axis
        The axis of the bands.
    lifter
        If not zero, coefficient `i` is multiplied by `1 + lifter / 2 * sin(pi * (i + 1) / lifter)`.
    """
    bank_for = functools.partial(_cosine_bank, dct_type, n_mfcc, normalize, lifter)
    return apply_banks(input, checked_axis(input, axis), bank_for, context)
