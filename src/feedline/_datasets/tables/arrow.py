"""Arrow's IPC files and streams. A group is a record batch.

pyarrow counts a batch's rows only by reading it, so they are taken from the messages' headers,
which are FlatBuffers. A file lists its messages in a footer, and a stream has to be walked.
"""

import mmap
import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from feedline import _storage as storage
from feedline._datasets.tables.columns import Column
from feedline._datasets.tables.files import PIECE, Outline, Pieces, TableFile, opened
from feedline._datasets.tables.library import pyarrow
from feedline._storage.cache.entries import Scan, cached_scan

FILE_MAGIC, CONTINUATION = b"ARROW1", b"\xff" * 4

_SCHEMA, _DICTIONARY, _BATCH = 1, 2, 3
_MESSAGE = np.dtype([(name, np.int64) for name in ("kind", "start", "size", "number", "is_delta")])
"""`number` is a batch's count of rows, or a dictionary's id."""

_USUAL_HEADER, _LARGEST_HEADER = 1 << 12, 1 << 28
_LARGEST_READ = 8 * PIECE  # a larger batch is mapped, and copied piece by piece
_NO_END = "it lacks the mark that ends a stream, so it may be cut short"


class _Table(NamedTuple):
    """A FlatBuffers table."""

    data: bytes
    at: int

    def read(self, code: str, at: int) -> int:
        if not 0 <= at <= len(self.data) - struct.calcsize(code):
            raise ValueError("a header points outside itself")
        return struct.unpack_from(f"<{code}", self.data, at)[0]

    def _place(self, field: int) -> int:
        places, slot = self.at - self.read("i", self.at), 4 + 2 * field
        offset = self.read("H", places + slot) if slot < self.read("H", places) else 0
        return offset and self.at + offset

    def number(self, field: int, code: str = "q") -> int:
        return (place := self._place(field)) and self.read(code, place)

    def child(self, field: int) -> "_Table":
        if not (place := self._place(field)):
            raise ValueError("a header lacks a part")
        return _Table(self.data, place + self.read("I", place))


def _root(data: bytes) -> _Table:
    return _Table(data, _Table(data, 0).read("I", 0))


def _message_at(file: Any, start: int) -> tuple[int, ...] | None:
    """Return a row of `_MESSAGE`, or None at the mark that ends a stream."""
    head = file.read_at(_USUAL_HEADER, start)
    prefix = 8 if head.startswith(CONTINUATION) else 4
    if not (length := _Table(head, 0).read("I", prefix - 4)):
        return None
    if length > min(_LARGEST_HEADER, file.size() - start):
        raise ValueError("a header is too long")
    is_whole = prefix + length <= len(head)
    message = _root(head[prefix:] if is_whole else file.read_at(length, start + prefix))
    kind, body = message.number(1, "B"), message.number(3)
    number = 0 if kind == _SCHEMA else message.child(2).number(0)
    if body < 0 or (kind == _BATCH and number < 0) or kind not in (_SCHEMA, _DICTIONARY, _BATCH):
        raise ValueError("a header makes no sense")
    nodes = message.child(2).child(1) if kind == _BATCH else None
    if nodes and nodes.read("I", nodes.at) and nodes.read("q", nodes.at + 4) != number:
        raise ValueError("a header's counts of rows disagree")
    if start + (size := prefix + length + body) > file.size():
        raise ValueError("a batch runs past the end")
    return kind, start, size, number, kind == _DICTIONARY and message.child(2).number(2, "B")


def _walk(file: Any) -> Scan:
    messages, start, cut = [], 0, ""
    try:
        while start < file.size() and (message := _message_at(file, start)):
            messages.append(message)
            start += message[2]
        if start == file.size():
            cut = _NO_END
        elif file.size() - start > 8:
            cut = f"it goes on after the end of its stream, at byte {start}"
    except ValueError as error:
        cut = f"it is cut short or damaged at byte {start}: {error}"
    return np.array(messages, _MESSAGE), cut


def _list_batches(file: Any) -> Scan:
    end = file.size() - len(FILE_MAGIC) - 4
    length = int.from_bytes(file.read_at(4, end), "little")
    blocks = _root(file.read_at(length, end - length)).child(3)
    places = range(blocks.at + 4, blocks.at + 4 + 24 * blocks.read("I", blocks.at), 24)
    messages = [_message_at(file, blocks.read("q", place)) for place in places]
    if not all(message and message[0] == _BATCH for message in messages):
        raise ValueError("its footer lists a batch that is not there")
    return np.array(messages, _MESSAGE), ""


def _dictionaries_in(messages: np.ndarray) -> np.ndarray:
    """Return the messages that make up the dictionaries, as they are after all of these."""
    found = messages[messages["kind"] == _DICTIONARY]
    is_current = np.ones(len(found), bool)
    for number in np.unique(found["number"]):
        is_its = found["number"] == number
        last = np.flatnonzero(is_its & (found["is_delta"] == 0)).max(initial=0)
        is_current[:last] &= ~is_its[:last]
    return found[is_current]


def _bytes_of(file: Any, message: np.void) -> Any:
    file.seek(int(message["start"]))
    return file.read_buffer(int(message["size"]))


class ArrowFile(TableFile):
    def __init__(self, path: str, is_stream: bool) -> None:
        super().__init__(path)
        self._is_stream = is_stream

    def _survey(self) -> tuple[Any, Outline]:
        ipc, scan = pyarrow().ipc, _walk if self._is_stream else _list_batches
        with opened(self.path) as file:
            schema = (ipc.open_stream if self._is_stream else ipc.open_file)(file).schema
            is_slow = storage.is_url(self.path)
            messages, cut = (
                cached_scan(self.path, "arrow", lambda: scan(file)) if is_slow else scan(file)
            )
        self._messages, self._batches = messages, np.flatnonzero(messages["kind"] == _BATCH)
        batches = messages[self._batches]
        return schema, Outline(batches["number"], batches["size"], cut, cut != _NO_END)

    def _batch(self, file: Any, group: int, columns: Sequence[Sequence[str]]) -> Any:
        ipc, messages, place = pyarrow().ipc, self._messages, self._batches[group]
        if not self._is_stream:
            names = ipc.open_file(file).schema.names
            fields = sorted({names.index(path[0]) for path in columns})
            if isinstance(file, pyarrow().BufferReader):  # choosing would copy from the mapping
                fields = []
            options = ipc.IpcReadOptions(use_threads=False, included_fields=fields)
            return ipc.open_file(file, options=options).get_batch(group)
        if not len(dictionaries := _dictionaries_in(messages[:place])):
            schema = ipc.read_schema(_bytes_of(file, messages[0]))
            return ipc.read_record_batch(_bytes_of(file, messages[place]), schema)
        parts = [_bytes_of(file, each) for each in (messages[0], *dictionaries, messages[place])]
        return ipc.open_stream(b"".join(parts)).read_next_batch()

    def _decode(self, group: int, columns: Sequence[Column]) -> Pieces:
        for piece in self._slices(group, [column.path for column in columns]):
            yield from enumerate(column.cells(piece) for column in columns)

    def _slices(self, group: int, columns: Sequence[Sequence[str]]) -> Iterator[Any]:
        size, memory = int(self.outline.sizes[group]), None
        if size <= _LARGEST_READ or storage.is_url(self.path):
            with opened(self.path) as file:
                batch = self._batch(file, group, columns)
        else:
            with open(self.path, "rb") as file:
                memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            batch = self._batch(pyarrow().BufferReader(memory), group, columns)
        total = batch.get_total_buffer_size()
        batch = batch.select(list(dict.fromkeys(path[0] for path in columns)))
        batch.validate()
        size = batch.get_total_buffer_size()
        # A part of what was read is copied, so that it does not keep the whole alive.
        is_kept = memory is None and total / 2 <= size <= _LARGEST_READ
        rows = max(len(batch) if is_kept else len(batch) * PIECE // max(size, 1), 1)
        for first in range(0, len(batch), rows):
            piece = batch.slice(first, rows)
            piece.validate(full=True)  # or a damaged offset would lead outside its buffer
            yield piece if is_kept else pyarrow().concat_batches([piece])
            if memory is not None and hasattr(memory, "madvise"):
                memory.madvise(mmap.MADV_DONTNEED)
