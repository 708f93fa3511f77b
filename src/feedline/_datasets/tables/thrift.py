"""Reads Thrift's compact protocol, as far as Parquet's headers and footers use it."""

import itertools
from collections.abc import Iterator
from typing import Any

_TRUE, _FALSE, _BYTE, _SHORT, _LONG, _DOUBLE, _BINARY, _LIST, _STRUCTURE = (
    1,
    2,
    3,
    4,
    6,
    7,
    8,
    9,
    12,
)
_DEEPEST = 16


def varint(data: Iterator[int]) -> int:
    value = shift = 0
    for byte in data:
        value |= (byte & 127) << shift
        if byte < 128:
            return value
        if (shift := shift + 7) > 56:
            break
    raise ValueError("a number has no end")


def _value(data: Iterator[int], kind: int, depth: int) -> Any:
    if _SHORT <= kind <= _LONG:
        return (value := varint(data)) >> 1 ^ -(value & 1)
    if kind in (_BYTE, _DOUBLE, _BINARY):
        size = varint(data) if kind == _BINARY else 1 if kind == _BYTE else 8
        if len(stored := bytes(itertools.islice(data, size))) == size:
            return stored
    elif kind == _STRUCTURE and depth < _DEEPEST:
        return structure(data, depth + 1)
    elif kind == _LIST and depth < _DEEPEST:
        count, kind = divmod(_value(data, _BYTE, depth)[0], 16)
        return [
            _value(data, kind, depth + 1) for _ in range(varint(data) if count == 15 else count)
        ]
    raise ValueError("a value is not of a usual form")


def structure(data: Iterator[int], depth: int = 0) -> dict[int, Any]:
    """Return the fields by number."""
    fields: dict[int, Any] = {}
    number = 0
    for head in data:
        if not head:
            return fields
        step, kind = divmod(head, 16)
        number = number + step if step else _value(data, _SHORT, depth)
        fields[number] = kind == _TRUE if kind in (_TRUE, _FALSE) else _value(data, kind, depth)
    raise ValueError("a structure has no end")
