"""Quick questions about tables that have a row for each sample.

A batch's Python is hundreds of calls on such small arrays. NumPy's reductions and constructors
take several times as long to start as these do.
"""

import functools
from collections.abc import Callable
from typing import TypeVar

import numpy as np

Result = TypeVar("Result")

_BOOL = np.dtype(bool)
_REMEMBERED, _MOST_ROWS = 512, 4096  # the branches of a condition have batches of every size


def any_of(values: np.ndarray) -> bool:
    """Return `values.any()`: whether some truth value is not a zero byte."""
    return values.astype(_BOOL, copy=False).tobytes() != bytes(values.size)


def all_of(values: np.ndarray) -> bool:
    """Return `values.all()`: whether no truth value is a zero byte."""
    return 0 not in values.astype(_BOOL, copy=False).tobytes()


def largest(values: np.ndarray) -> int:
    return values.item(values.argmax())


def _summed_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * second).sum(axis=-1)


vecdot = getattr(np, "vecdot", _summed_products)  # it came with NumPy 2


def has_equal_rows(table: np.ndarray) -> bool:
    rows, count = table.tobytes(), len(table)
    return not count or rows == rows[: len(rows) // count] * count


def as_words(records: np.ndarray) -> np.ndarray:
    """View records as rows of int64, which NumPy copies many times as fast."""
    return records.view(np.int64).reshape(len(records), records.itemsize // 8)


def read_only(table: np.ndarray) -> np.ndarray:
    """Protect a table that serves many batches."""
    table.flags.writeable = False
    return table


@functools.lru_cache(256)
def filled(shape: int | tuple[int, ...], value: int) -> np.ndarray:
    """Return a shared table of one int64."""
    return read_only(np.full(shape, value, np.int64))


@functools.lru_cache(256)
def counting(count: int) -> np.ndarray:
    """Return a shared `arange`."""
    return read_only(np.arange(count))


def shared_if_uniform(function: Callable[..., Result]) -> Callable[..., Result]:
    """Remember what a function of shapes gives when they are all equal, as most outputs' are.

    Its other arguments must be hashable, and its result must never be changed.
    """

    @functools.lru_cache(_REMEMBERED)
    def remembered(row: bytes, count: int, *others: object) -> Result:
        return function(np.frombuffer(row, np.int64)[None].repeat(count, axis=0), *others)

    @functools.wraps(function)
    def choose(shapes: np.ndarray, *others: object) -> Result:
        if 0 < (count := len(shapes)) <= _MOST_ROWS:
            rows = shapes.astype(np.int64, copy=False).tobytes()
            if rows == (row := rows[: len(rows) // count]) * count:
                return remembered(row, count, *others)
        return function(shapes, *others)

    return choose
