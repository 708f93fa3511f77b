"""Converts values between element types, rounding and saturating."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from feedline._core.data.tables import largest

BOOL = np.dtype(bool)
_FEW = 1 << 14

Function = TypeVar("Function", bound=Callable[..., Any])


def may_overflow(function: Function) -> Function:
    """Let a function's floats become infinite or NaN without NumPy's warning, as kernels' do.

    It is for elements only. Sizes and coordinates are checked instead, in `sizes`.
    """

    @functools.wraps(function)
    def quiet(*arguments: Any, **keywords: Any) -> Any:
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            return function(*arguments, **keywords)

    return quiet  # type: ignore[return-value]


@functools.cache
def _under_half(dtype: np.dtype) -> np.generic:
    return np.nextafter(dtype.type(0.5), dtype.type(0))


def _nearly_half(values: np.ndarray) -> np.ndarray:
    return np.copysign(_under_half(values.dtype), values)


def round_away(values: np.ndarray) -> np.ndarray:
    """Round to whole numbers, halves away from zero."""
    return np.trunc(values + _nearly_half(values))


@functools.cache
def _shared_range(held: np.dtype, wanted: np.dtype) -> tuple[int, int, bool]:
    one, other = np.iinfo(held), np.iinfo(wanted)
    return max(one.min, other.min), min(one.max, other.max), np.can_cast(held, wanted)


def saturate(values: np.ndarray, dtype: np.dtype, out: np.ndarray | None = None) -> np.ndarray:
    """Return the nearest values that `dtype` holds. For integers, NaN becomes the lowest."""
    out = np.empty(values.shape, dtype) if out is None else out
    if values.dtype.kind in "iu" and dtype.kind in "iu":
        _saturate_integers(values, out)
    elif values.dtype == dtype or np.can_cast(values.dtype, dtype):
        out[...] = values
    elif dtype == BOOL:
        out[...] = np.abs(values) >= 0.5 if values.dtype.kind == "f" else values != 0
    else:
        with np.errstate(over="ignore", invalid="ignore"):
            if dtype.kind == "f":
                out[...] = values
            else:
                _saturate_floats(values.astype(np.result_type(values, np.float32), copy=False), out)
    return out


def _saturate_integers(values: np.ndarray, out: np.ndarray) -> None:
    low, high, is_safe = _shared_range(values.dtype, out.dtype)
    is_few = 0 < values.size <= _FEW  # looking at these takes less time than starting to clip
    if is_safe or (is_few and low <= values.item(values.argmin()) and largest(values) <= high):
        out[...] = values
    else:
        values.clip(values.dtype.type(low), values.dtype.type(high), out=out, casting="unsafe")


def _saturate_floats(values: np.ndarray, out: np.ndarray) -> None:
    limits = np.iinfo(out.dtype)
    if values.size > 1024 and limits.min < values.min() and values.max() < limits.max:
        np.add(values, _nearly_half(values), out=out, casting="unsafe")  # which truncates
        return
    rounded = np.fmax(round_away(values), limits.min)
    np.copyto(out, rounded, casting="unsafe")
    # The largest integer may not be a float, so it cannot be clipped to before converting.
    np.copyto(out, out.dtype.type(limits.max), where=rounded >= limits.max)
