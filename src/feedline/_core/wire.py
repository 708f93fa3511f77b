"""Writes and reads Protocol Buffers messages in Python, where there are only a few."""

import struct
from typing import Any

_VARINT, _FIXED64, _BYTES, _FIXED32 = 0, 1, 2, 5
_FLOAT = struct.Struct("<f")


class WireError(ValueError):
    """The bytes are not the message that was expected."""


def _varint(value: int) -> bytes:
    if not -(2**63) <= value < 2**63:
        raise OverflowError(f"{value} does not fit in 64 signed bits.")
    value %= 2**64
    encoded = bytearray()
    while value > 127:
        encoded.append(value & 127 | 128)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def _field(number: int, value: Any) -> bytes:
    if value is None:
        return b""
    if isinstance(value, list):
        return b"".join(_field(number, item) for item in value)
    if isinstance(value, float):
        return _varint(number << 3 | _FIXED32) + _FLOAT.pack(value)
    if isinstance(value, int):
        return _varint(number << 3 | _VARINT) + _varint(int(value))
    payload = value.encode(errors="surrogateescape") if isinstance(value, str) else value
    return _varint(number << 3 | _BYTES) + _varint(len(payload)) + payload


def encode(fields: dict[int, Any]) -> bytes:
    """Encode numbers, strings and encoded messages. A list repeats a field, and None omits it."""
    return b"".join(_field(number, value) for number, value in fields.items())


def _read_varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for count, byte in enumerate(data[position : position + 10]):
        value |= (byte & 127) << 7 * count
        if byte < 128:
            return (value + 2**63) % 2**64 - 2**63, position + count + 1
    raise WireError("a number has no end")


class Message:
    """A message's fields by number. What a field holds is checked when it is asked for."""

    def __init__(self, data: bytes) -> None:
        self._fields: dict[int, list[Any]] = {}
        position = 0
        while position < len(data):
            key, position = _read_varint(data, position)
            kind = key & 7
            value: Any
            if kind == _VARINT:
                value, position = _read_varint(data, position)
            else:
                size = {_FIXED32: 4, _FIXED64: 8}.get(kind, -1)
                if kind == _BYTES:
                    size, position = _read_varint(data, position)
                if not 0 <= size <= len(data) - position:
                    raise WireError("a field is malformed or cut short")
                value, position = data[position : position + size], position + size
                if kind == _FIXED32:
                    (value,) = _FLOAT.unpack(value)
            self._fields.setdefault(key >> 3, []).append(value)

    def all(self, number: int, kind: type) -> list[Any]:
        """Return a repeated field, as `int`, `bool`, `float`, `str` or `Message`."""
        values = self._fields.get(number, [])
        stored = {bool: int, str: bytes, Message: bytes}.get(kind, kind)
        if any(type(value) is not stored for value in values):
            raise WireError(f"field {number} has the wrong type")
        if kind is str:
            return [value.decode(errors="surrogateescape") for value in values]
        return list(map(kind, values))

    def get(self, number: int, kind: type, default: Any = None) -> Any:
        return [default, *self.all(number, kind)][-1]

    def required(self, number: int, kind: type) -> Any:
        if (value := self.get(number, kind)) is None:
            raise WireError(f"field {number} is missing")
        return value
