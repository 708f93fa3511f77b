"""Per-pixel operations waiting to be applied as pixels are stored."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from feedline._core.data.buffers import address_of
from feedline._core.data.convert import may_overflow
from feedline._core.data.tables import all_of, counting, filled, has_equal_rows
from feedline._imaging.epilogue.formula import HALVES_AWAY, OPERATION, TO_FLOAT16, UNROUNDED
from feedline._imaging.epilogue.kernel import apply_to_pixels
from feedline._imaging.recipes.views import Tasks
from feedline._runtime.launch import run_once

FLOAT32 = np.dtype(np.float32)

NARROW_TYPES = frozenset(map(np.dtype, ["uint8", "int8", "uint16", "int16", "float16", "float32"]))
"""The types whose every value is a float32, which is what epilogues compute in."""

_MANY = 64  # tasks, which are worth finding out whether they can share one table
_FILLS = {"mean": 0, "scale": 0, "shift": 0, "divisor": 1}  # channels that are added stay zero


def _with_columns(values: Any, count: int, fill: float) -> Any:
    if not isinstance(values, np.ndarray) or values.shape[1] == count:
        return values
    if values.shape[1] > count:
        return values[:, :count]
    return np.hstack([values, np.full((len(values), count - values.shape[1]), fill)])


class Operation(NamedTuple):
    """`((value - mean) * scale + shift) / divisor` in float32, rounded and saturated to `dtype`.

    A coefficient is a number, or an array with a row per sample and a column per channel.
    With a 3x3 `matrix` for each sample, the first three channels are multiplied by that first.
    """

    dtype: np.dtype = FLOAT32
    mean: np.ndarray | float = 0.0
    scale: np.ndarray | float = 1.0
    shift: np.ndarray | float = 0.0
    rounding: int = HALVES_AWAY
    matrix: np.ndarray | None = None
    divisor: np.ndarray | float = 1.0

    @property
    def _arrays(self) -> list[np.ndarray]:
        coefficients = self.mean, self.scale, self.shift, self.divisor
        return [c for c in coefficients if isinstance(c, np.ndarray)]

    @property
    def treats_channels_alike(self) -> bool:
        return self.matrix is None and all(
            c.shape[1] == 1 or all_of(c == c[:, :1]) for c in self._arrays
        )

    @property
    def treats_samples_alike(self) -> bool:
        return self.matrix is None and all(map(has_equal_rows, self._arrays))

    @property
    def only_widens(self) -> bool:
        """Whether it just converts to float32, as a kernel has done already."""
        return self.dtype == FLOAT32 and self.matrix is None and not self._arrays and self == _WIDEN

    def applied_to(self, pixels: np.ndarray) -> np.ndarray:
        """Return what it makes of a pixel for each sample."""
        count, channels = pixels.shape
        table = _table_of([self], count, channels, np.asarray)
        results = np.empty(pixels.shape, FLOAT32)
        epilogue = address_of(table), count, channels, 0
        run_once(apply_to_pixels, epilogue, [pixels], results, np.float32)
        return results.astype(self.dtype)


_WIDEN = Operation()


class Epilogue(NamedTuple):
    operations: tuple[Operation, ...] = ()
    extra_channels: np.ndarray | None = None  # for each sample; they enter as zeros

    def __bool__(self) -> bool:
        return bool(self.operations) or self.extra_channels is not None

    def with_zero_channels(self, channels: np.ndarray, added: np.ndarray) -> "Epilogue":
        """Add channels that end as zeros. They enter first, so no operation may change them."""
        width = int(channels.max())
        real = np.arange(width) < channels[:, None]
        operations = tuple(
            operation._replace(
                scale=np.where(real, _with_columns(operation.scale, width, 0), 0),
                shift=np.where(real, _with_columns(operation.shift, width, 0), 0),
                divisor=np.where(real, _with_columns(operation.divisor, width, 1), 1),
            )
            for operation in self.operations
        )
        return Epilogue(
            operations, added + (0 if self.extra_channels is None else self.extra_channels)
        )

    def added_channels(self, tasks: Tasks) -> np.ndarray:
        if self.extra_channels is None:
            return filled(len(tasks.samples), 0)
        return tasks.rows(self.extra_channels)

    @may_overflow
    def describe(self, fields: np.ndarray, tasks: Tasks, channels: int) -> None:
        """Fill in each task's EPILOGUE, for at most this many channels, added ones included."""
        fields["most_channels"] = channels
        if self.extra_channels is not None:
            fields["extra_channels"] = self.added_channels(tasks)
        if not (operations := [each for each in self.operations if not each.only_widens]):
            return
        if len(fields) > _MANY and all(each.treats_samples_alike for each in operations):
            table = _table_of(operations, 1, channels, lambda values: values[:1])
            fields["operations"] = tasks.keep(table)
        else:
            table = _table_of(operations, len(fields), channels, tasks.rows)
            fields["operations"] = tasks.keep(table) + table.strides[0] * counting(len(fields))
        fields["steps"] = len(operations)


NOTHING = Epilogue()


def _table_of(
    operations: list[Operation], count: int, channels: int, rows: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Return an OPERATION for each task, step and channel. `rows` picks the tasks' samples."""
    kinds = tuple([(each.dtype, each.rounding, each.matrix is not None) for each in operations])
    table = _neutral_steps(kinds, channels).repeat(count, axis=0)
    for step, operation in enumerate(operations):
        for name, fill in _FILLS.items():
            if isinstance(value := getattr(operation, name), np.ndarray):
                table[name][:, step] = rows(_with_columns(value, channels, fill))
            elif value is not Operation._field_defaults[name]:
                table[name][:, step] = value
        if operation.matrix is not None:
            table["mix"][:, step, :3] = rows(operation.matrix)
    return table


@functools.lru_cache(256)
def _neutral_steps(kinds: tuple[tuple[np.dtype, int, bool], ...], channels: int) -> np.ndarray:
    """Return one task's OPERATIONs, with their roundings and limits but no arithmetic."""
    table = np.zeros((1, len(kinds), channels), OPERATION)
    for rows, (dtype, rounding, mixes) in zip(table[0], kinds, strict=True):
        rows["scale"], rows["divisor"], rows["mixes"] = 1, 1, mixes
        if dtype.kind == "f":
            rows["rounding"] = UNROUNDED if dtype == FLOAT32 else TO_FLOAT16
        else:
            limits = np.iinfo(dtype)
            rows["rounding"], rows["low"], rows["high"] = rounding, limits.min, limits.max
    return table
