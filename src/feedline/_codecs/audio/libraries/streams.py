"""Reads parts of an open file, and passes over the tags that any kind of file may start with."""

import io
import os
import re
from typing import Any, BinaryIO

ID3 = re.compile(rb"ID3[\x02-\x04]..[\x00-\x7f]{4}", re.S)
_ID3_HEADER, _HAS_FOOTER = 10, 0x10
_STRIDE = 4096


def read_at(stream: BinaryIO, place: int, size: int = -1) -> bytes:
    stream.seek(place)
    return stream.read(size)


def id3_size(header: bytes) -> int:
    """Return the size of the ID3v2 tag that starts so, or zero if none does."""
    if not ID3.match(header):
        return 0
    body = sum(byte << 7 * place for place, byte in enumerate(header[9:5:-1]))
    return body + _ID3_HEADER * (2 if header[5] & _HAS_FOOTER else 1)


class _Rest(io.RawIOBase):
    """A file from some place on."""

    def __init__(self, stream: Any, start: int) -> None:
        self._stream, self._start = stream, start

    def seek(self, place: int, whence: int = os.SEEK_SET) -> int:
        return (
            self._stream.seek(place + self._start * (whence == os.SEEK_SET), whence) - self._start
        )

    def readinto(self, buffer: Any) -> int:
        return self._stream.readinto(buffer)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def without_tags(stream: BinaryIO) -> Any:
    """Return what follows any ID3 tags at the start, and any zeros that pad them."""
    start = 0
    while True:
        head = read_at(stream, start, _STRIDE)
        padding = len(head) - len(head.lstrip(b"\0")) if start else 0
        if head[4:8] == b"ftyp" or not (passed := id3_size(head) or padding):
            return _Rest(stream, start) if start else stream
        start += passed
