"""A seekable file over an object, which reads further ahead the longer it is read in order."""

import collections
import functools
import io
from typing import Any

from feedline._storage.remote import objects
from feedline._storage.remote.faults import Fault
from feedline._storage.remote.requests import Request

_FIRST_PIECE, _LARGEST_PIECE = 1 << 16, 1 << 22
_MOST_AHEAD = 4  # pieces; many files are scanned at once


class Stream(io.RawIOBase):
    def __init__(self, url: str, size: int) -> None:
        self._url, self._size, self._position = url, size, 0
        self._pieces: collections.deque[tuple[int, int, Request[objects.Contents]]]
        self._pieces = collections.deque()
        self._end = self._passed = 0  # of what has been asked for; pieces gone through in order

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = int(offset) + (0, self._position, self._size)[whence]
        return self._position

    def _ask_ahead(self) -> None:
        pieces, position = self._pieces, self._position
        if pieces and not pieces[0][0] <= position < self._end + _LARGEST_PIECE:
            pieces.clear()
            self._passed = 0
        while pieces and pieces[0][1] <= position:
            pieces.popleft()
            self._passed += 1
        if not pieces:
            self._end = position
        size = min(_FIRST_PIECE << min(self._passed, 16), _LARGEST_PIECE)
        while len(pieces) <= min(self._passed // 2, _MOST_AHEAD) and self._end < self._size:
            start, self._end = self._end, min(self._end + size, self._size)
            call = functools.partial(objects.read, self._url, start, self._end)
            pieces.append((start, self._end, Request(call)))

    def readinto(self, target: Any) -> int:
        if self._position >= self._size:
            return 0
        self._ask_ahead()
        start, _, request = self._pieces[0]
        try:
            data = request.result().data[self._position - start :][: len(target)]
        except Fault as fault:
            raise fault.about(self._url) from None
        target[: len(data)] = data
        self._position += len(data)
        return len(data)
