"""Carries a worker's batch to the main process, in shared memory that is used again.

PyTorch maps a new segment for each tensor, and its page faults cost as much as we need to make the
batch. Here a segment is mapped once. Its first word says whether the main process still holds it.
"""

import io
import itertools
import os
import pickle
import uuid
import weakref
from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from typing import Any

import numpy as np
import torch

from feedline._core.data import buffers
from feedline._core.data.buffers import ALIGNMENT, OVERREAD, address_of

_SMALLEST_SHARED = 1 << 16  # bytes. Less is quicker through the pipe.
_PATIENCE = 16  # batches for which a segment may lie idle

Mapped = dict[tuple[int, int], np.ndarray]  # by the worker's process and the segment's number

_mapped: dict[str, Mapped] = {}  # in the main process, for each iterator that is alive


class _View:
    """The owner, in NumPy's eyes, of a segment's bytes. It dies with the last view of them."""

    def __init__(self, memory: np.ndarray) -> None:
        self._memory = memory
        self.__array_interface__ = memory[ALIGNMENT:].__array_interface__


class _Received(_View):
    def __init__(self, memory: np.ndarray) -> None:
        super().__init__(memory)
        self._process, self._current_process = os.getpid(), os.getpid

    def __del__(self) -> None:
        if self._process == self._current_process():  # and not a fork of it
            self._memory[0] = 0


class _Segment:
    def __init__(self, number: int, size: int) -> None:
        self.number, self.size, self.is_sent, self.last_batch = number, size, False, 0
        self.storage = torch.UntypedStorage._new_shared(ALIGNMENT + size + OVERREAD)
        self.memory = _bytes_of(self.storage)
        self.start = address_of(self.memory) + ALIGNMENT
        self.view: Callable[[], _View | None] = lambda: None

    @property
    def is_idle(self) -> bool:
        return self.view() is None and not self.memory[0]


def _bytes_of(storage: torch.UntypedStorage) -> np.ndarray:
    return torch.empty(0, dtype=torch.uint8).set_(storage).numpy()


def open_channel() -> str:
    channel = uuid.uuid4().hex
    _mapped[channel] = {}
    return channel


def close_channel(channel: str) -> None:
    del _mapped[channel]


class Post:
    """A worker's segments."""

    def __init__(self, channel: str) -> None:
        self._channel, self._numbers, self._batch = channel, itertools.count(), 0
        self._segments: list[_Segment] = []

    def allocate(self, size: int) -> np.ndarray:
        if size < _SMALLEST_SHARED:
            return buffers.allocate(size)
        fitting = (
            each for each in self._segments if size <= each.size <= 2 * size and each.is_idle
        )
        if not (segment := next(fitting, None)):
            segment = _Segment(next(self._numbers), size + size // 16)  # for ragged batches
            self._segments.append(segment)
        view = _View(segment.memory)
        segment.view, segment.last_batch = weakref.ref(view), self._batch
        return np.asarray(view)[:size]

    def segment_at(self, address: int) -> _Segment | None:
        return next((s for s in self._segments if 0 <= address - s.start < s.size), None)

    def pack(self, batch: Any) -> "Parcel":
        self._batch += 1
        packer = _Packer(stream := io.BytesIO(), self)
        packer.dump(batch)
        sent = {each.number: None if each.is_sent else each.storage for each in packer.segments}
        for segment in packer.segments:
            segment.is_sent, segment.memory[0] = True, 1
        unused = [s for s in self._segments if s.last_batch < self._batch - _PATIENCE and s.is_idle]
        self._segments = [each for each in self._segments if each not in unused]
        retired = [each.number for each in unused]
        return Parcel(self._channel, os.getpid(), sent, retired, stream.getvalue())


class _Packer(pickle.Pickler):
    def __init__(self, stream: io.BytesIO, post: Post) -> None:
        super().__init__(stream, pickle.HIGHEST_PROTOCOL)
        self.dispatch_table = ForkingPickler(io.BytesIO()).dispatch_table  # for other tensors
        self._post, self._copies = post, list[np.ndarray]()
        self.segments: set[_Segment] = set()

    def persistent_id(self, value: Any) -> int | None:
        return value.number if type(value) is _Segment else None

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor) or not _is_torchs_or_torchvisions(type(value)):
            return NotImplemented
        try:
            with torch._C.DisableTorchFunctionSubclass():
                array = value.numpy()
        except (TypeError, RuntimeError):  # it has gradients, or NumPy has no such type or layout
            return NotImplemented
        if array.nbytes < _SMALLEST_SHARED:
            return _tensor, (np.array(array), type(value), vars(value))
        if not self._post.segment_at(address_of(array)):
            room = self._post.allocate(array.nbytes)
            strides = torch.empty_like(value, device="meta").stride()
            copied = np.ndarray(
                array.shape, array.dtype, room, 0, [s * array.itemsize for s in strides]
            )
            copied[...] = array
            self._copies.append(array := copied)
        segment = self._post.segment_at(address_of(array))
        assert segment
        self.segments.add(segment)
        layout = (
            array.shape,
            array.dtype.str,
            segment,
            address_of(array) - segment.start,
            array.strides,
        )
        return _tensor_in, (layout, type(value), vars(value))


def _is_torchs_or_torchvisions(kind: type) -> bool:
    return kind is torch.Tensor or kind.__module__.startswith("torchvision.tv_tensors")


def _tensor(array: np.ndarray, kind: type, attributes: dict[str, Any]) -> torch.Tensor:
    tensor = torch.from_numpy(array)
    tensor = tensor if kind is torch.Tensor else tensor.as_subclass(kind)
    vars(tensor).update(attributes)
    return tensor


def _tensor_in(layout: tuple[Any, ...], kind: type, attributes: dict[str, Any]) -> torch.Tensor:
    return _tensor(np.ndarray(*layout), kind, attributes)


class Parcel:
    """It comes out of the worker's queue as the batch itself."""

    def __init__(self, *contents: Any) -> None:
        self._contents = contents

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, self._contents


class _Unpacker(pickle.Unpickler):
    def __init__(self, pickled: bytes) -> None:
        super().__init__(io.BytesIO(pickled))
        self.views: dict[int, np.ndarray] = {}

    def persistent_load(self, number: int) -> np.ndarray:
        return self.views[number]


def _unpack(
    channel: str, worker: int, sent: dict[int, Any], retired: list[int], pickled: bytes
) -> Any:
    mapped, unpacker = _mapped.get(channel), _Unpacker(pickled)
    if mapped is None:  # its iterator is gone, and the thread that pins memory has yet to stop
        return None
    for number in retired:
        mapped.pop((worker, number), None)
    for number, storage in sent.items():
        if storage is not None:
            mapped[worker, number] = _bytes_of(storage)
        unpacker.views[number] = np.asarray(_Received(mapped[worker, number]))
    return unpacker.load()
