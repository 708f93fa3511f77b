"""Dynamic mode's element types, which stand for the members of `DALIDataType`."""

import enum
from collections.abc import Callable
from typing import Any, ClassVar

from feedline._core.enums import DALIDataType, to_dali_type


class DType:
    """The type of a tensor's elements, such as `float32`."""

    _make_tensor: ClassVar[Callable[..., Any]]  # set by `tensors`, which needs this module

    class Kind(enum.Enum):
        signed = enum.auto()
        unsigned = enum.auto()
        float = enum.auto()
        bool = enum.auto()
        enum = enum.auto()

    def __init__(
        self,
        kind: Kind,
        bits: int,
        exponent_bits: int | None = None,
        significand_bits: int | None = None,
        type_id: DALIDataType | None = None,
        name: str = "",
    ) -> None:
        self.kind, self.bits, self.bytes = kind, bits, bits // 8
        self.exponent_bits, self.significand_bits = exponent_bits, significand_bits
        self.type_id = type_id
        self.name: str = name or f"{_LETTERS[kind.name]}{bits}"

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        parts = f", exponent_bits={self.exponent_bits}, significand_bits={self.significand_bits}"
        return f"DType(kind={self.kind}, bits={self.bits}{parts if self.exponent_bits else ''})"

    def __eq__(self, other: object) -> bool:
        if isinstance(other, DALIDataType):
            return self.type_id is other
        return isinstance(other, DType) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.type_id)

    def __call__(self, data: Any, **options: Any) -> Any:
        """Copy data into a tensor of this type."""
        return DType._make_tensor(data, self, **options)

    @staticmethod
    def from_type_id(type_id: DALIDataType) -> "DType":
        if type_id not in _BY_ID:
            raise TypeError(f"{type_id} is not the type of a tensor's elements.")
        return _BY_ID[type_id]

    @staticmethod
    def from_fw_type(numpy_type: Any) -> "DType":
        """Return the type for one of NumPy or PyTorch. Python's `int` and `float` have 32 bits."""
        if numpy_type is int or numpy_type is float:
            return int32 if numpy_type is int else float32
        return _BY_ID[to_dali_type(numpy_type)]

    @staticmethod
    def parse(name: str) -> "DType":
        """Return the type with a name such as "f32" or "float32"."""
        if name not in _BY_NAME:
            raise ValueError(f"There is no type {name!r}; the names are {', '.join(_BY_NAME)}.")
        return _BY_NAME[name]


_LETTERS = {"signed": "i", "unsigned": "u", "float": "f"}
_Kind = DType.Kind


def _integers(kind: DType.Kind, stem: str) -> list[DType]:
    return [DType(kind, bits, type_id=DALIDataType[f"{stem}{bits}"]) for bits in (8, 16, 32, 64)]


int8, int16, int32, int64 = _integers(_Kind.signed, "INT")
uint8, uint16, uint32, uint64 = _integers(_Kind.unsigned, "UINT")
float16 = DType(_Kind.float, 16, 5, 10, DALIDataType.FLOAT16)
float32 = DType(_Kind.float, 32, 8, 23, DALIDataType.FLOAT)
float64 = DType(_Kind.float, 64, 11, 52, DALIDataType.FLOAT64)
bfloat16 = DType(_Kind.float, 16, 8, 7, name="bfloat16")  # as in DALI, no tensor can have it
bool_ = DType(_Kind.bool, 8, type_id=DALIDataType.BOOL, name="bool")
DataType = DType(_Kind.enum, 32, type_id=DALIDataType.DATA_TYPE, name="DataType")
ImageType = DType(_Kind.enum, 32, type_id=DALIDataType.IMAGE_TYPE, name="ImageType")
InterpType = DType(_Kind.enum, 32, type_id=DALIDataType.INTERP_TYPE, name="InterpType")

_ALL = [each for each in globals().values() if isinstance(each, DType)]
_BY_ID = {each.type_id: each for each in _ALL if each.type_id is not None}
_BY_NAME = {each.name: each for each in _ALL} | {
    type_id.numpy.name: each for type_id, each in _BY_ID.items() if each.kind is not _Kind.enum
}


def dtype(value: Any, /) -> DType:
    """Return the `DType` for a name, a `DALIDataType`, or a type of NumPy or PyTorch."""
    if isinstance(value, DType):
        return value
    if isinstance(value, DALIDataType):
        return DType.from_type_id(value)
    return DType.parse(value) if isinstance(value, str) else DType.from_fw_type(value)


def type_id(dtype: Any) -> DALIDataType:
    """Return the `DALIDataType` for a `DType`, or for anything that `dtype` takes."""
    if (found := _as_dtype(dtype).type_id) is None:
        raise TypeError(f"Tensors cannot hold {dtype}.")
    return found


_as_dtype = dtype
