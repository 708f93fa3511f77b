"""DALI's enumerations, with its names and numbers."""

import enum
from typing import Any

import numpy as np


class _Choice(enum.IntEnum):
    def __bool__(self) -> bool:
        return True  # number 0 is a choice like any other: `dtype or FLOAT` must keep UINT8

    def __str__(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)


class DALIDataType(_Choice):
    """The element type of a tensor, or the type of an argument."""

    NO_TYPE = -1
    UINT8 = 0
    UINT16 = 1
    UINT32 = 2
    UINT64 = 3
    INT8 = 4
    INT16 = 5
    INT32 = 6
    INT64 = 7
    FLOAT16 = 8
    FLOAT = 9
    FLOAT64 = 10
    BOOL = 11
    STRING = 12
    FEATURE = 17
    IMAGE_TYPE = 20
    DATA_TYPE = 21
    INTERP_TYPE = 22
    TENSOR_LAYOUT = 23
    PYTHON_OBJECT = 24

    @property
    def numpy(self) -> np.dtype:
        if self not in _NUMPY_TYPES:
            raise TypeError(f"{self} is not the type of a tensor's elements.")
        return _NUMPY_TYPES[self]

    def __call__(self) -> str:
        """Return the `struct` format: older programs call `tensor.dtype()`."""
        return "=" + {"int64": "q", "uint64": "Q"}.get(self.numpy.name, self.numpy.char)


class DALIImageType(_Choice):
    """A colour space."""

    RGB = 0
    BGR = 1
    GRAY = 2
    YCbCr = 3
    ANY_DATA = 4


class DALIInterpType(_Choice):
    """A resampling filter."""

    INTERP_NN = 0
    INTERP_LINEAR = 1
    INTERP_CUBIC = 2
    INTERP_LANCZOS3 = 3
    INTERP_TRIANGULAR = 4
    INTERP_GAUSSIAN = 5


_NUMPY_TYPES = {
    member: np.dtype("float32" if member is DALIDataType.FLOAT else member.name.lower())
    for member in DALIDataType
    if DALIDataType.UINT8 <= member <= DALIDataType.BOOL
}
_DALI_TYPES = {dtype: member for member, dtype in _NUMPY_TYPES.items()}

ENUM_TYPES = {
    DALIDataType: DALIDataType.DATA_TYPE,
    DALIImageType: DALIDataType.IMAGE_TYPE,
    DALIInterpType: DALIDataType.INTERP_TYPE,
}
"""The type of a tensor of each one's members. It holds int32, with that type as its metadata."""

_NUMPY_TYPES |= {each: np.dtype(np.int32, metadata={"enum": each}) for each in ENUM_TYPES.values()}


def to_numpy_type(dali_type: DALIDataType) -> type:
    """Return the NumPy scalar type for a `DALIDataType`."""
    return DALIDataType(dali_type).numpy.type


def to_dali_type(framework_type: Any) -> DALIDataType:
    """Return the `DALIDataType` for a NumPy or PyTorch element type."""
    if isinstance(framework_type, np.dtype) and framework_type in _DALI_TYPES:
        marks = framework_type.metadata
        return marks["enum"] if marks and "enum" in marks else _DALI_TYPES[framework_type]
    if isinstance(framework_type, DALIDataType):
        return framework_type
    if type(framework_type).__module__ == "torch":
        framework_type = str(framework_type).removeprefix("torch.")
    dtype = np.dtype(framework_type).newbyteorder("=")
    if dtype not in _DALI_TYPES:
        raise TypeError(f"Tensors hold booleans, integers or floats of up to 64 bits, not {dtype}.")
    return _DALI_TYPES[dtype]
