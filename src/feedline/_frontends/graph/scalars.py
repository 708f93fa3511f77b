"""Gives Python numbers and foreign arrays the types that they have in a graph."""

import functools
from typing import Any

import numpy as np

from feedline._core.data.convert import saturate
from feedline._core.data.foreign import as_array as as_array
from feedline._core.enums import ENUM_TYPES, DALIDataType, to_dali_type


def as_constant_array(value: Any, dtype: DALIDataType | None = None) -> np.ndarray:
    """Copy a constant. Unless a type is given, 64-bit ones narrow to 32 bits as they do in DALI."""
    if isinstance(value, ScalarConstant):
        value, dtype = value.value, dtype or value.dtype
    first = value[0] if isinstance(value, list | tuple) and value else value
    array, dtype = as_array(value), dtype or ENUM_TYPES.get(type(first))
    if dtype is not None:
        return saturate(array, to_dali_type(dtype).numpy)
    if array.dtype.itemsize < 8:
        return array.copy()
    narrow = saturate(array, np.dtype(f"{array.dtype.kind}4"))
    return narrow if array.dtype.kind == "f" or np.array_equal(narrow, array) else array.copy()


class ScalarConstant:
    """A number with an explicit type, for use in arithmetic on nodes.

    `int16()`, `float32()`, `bool()` and the like return the same number with that type.
    """

    def __init__(self, value: Any, dtype: DALIDataType | None = None) -> None:
        array = as_constant_array(value, dtype)
        self.value, self.dtype = array.item(), to_dali_type(array.dtype)

    def __repr__(self) -> str:
        return f"ScalarConstant({self.value!r}, {self.dtype})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ScalarConstant):
            return NotImplemented  # a node makes the comparison
        return (self.value, self.dtype) == (other.value, other.dtype)

    def __hash__(self) -> int:
        return hash((self.value, self.dtype))

    def __int__(self) -> int:
        return int(self.value)

    def __float__(self) -> float:
        return float(self.value)

    def __bool__(self) -> bool:
        return bool(self.value)

    def _as(self, dtype: DALIDataType) -> "ScalarConstant":
        return ScalarConstant(self.value, dtype)


for (
    _name
) in "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 float32 float64".split():  # noqa: SIM905
    setattr(ScalarConstant, _name, functools.partialmethod(ScalarConstant._as, to_dali_type(_name)))


def as_scalar(value: Any) -> np.generic | None:
    """Return a single number with its type in arithmetic, or None for anything else."""
    if isinstance(value, ScalarConstant | int | float | np.generic):
        return as_constant_array(value).flat[0]
    return None
