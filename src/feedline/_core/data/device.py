"""Memory on a GPU, as the code that does not depend on CUDA sees it."""

import abc
import math
import threading
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch

DLPACK_CUDA = 2
LEGACY_STREAM = 1


class DeviceBuffer(abc.ABC):
    """Stands in a batch for its array of bytes.

    Operators that only change shapes and offsets pass it on. It is no array: code that reads the
    elements on the host asks for them with `downloaded`.
    """

    def __init__(self, address: int, size: int, device_id: int) -> None:
        self.address, self.device_id, self._size = address, device_id, size
        self._copy: np.ndarray | None = None
        self._lock = threading.Lock()

    @abc.abstractmethod
    def download(self, start: int, size: int) -> np.ndarray:
        """Return a new copy of some of the bytes, waiting until they have been written."""

    # These are for a pipeline's outputs, which have been written.

    @abc.abstractmethod
    def copy_out(self, target: int, start: int, size: int, stream: int, wait: bool) -> None:
        """Copy bytes to an address, on the caller's stream."""

    @abc.abstractmethod
    def note_consumer(self, stream: int | None) -> None:
        """Have the memory's next use wait for a stream, or with None for the whole device."""

    @abc.abstractmethod
    def idle_stream(self) -> int:
        """Return a stream that the bytes may be read on at once."""

    @abc.abstractmethod
    def export(self, start: int, shape: tuple[int, ...], dtype: np.dtype, **options: Any) -> Any:
        """Return a DLPack capsule that keeps the buffer alive."""

    def shared_copy(self) -> np.ndarray:
        """Return the bytes on the host, which come down once for all who only read them."""
        with self._lock:
            if self._copy is None:
                self._copy = self.download(0, self._size)
        return self._copy

    def __len__(self) -> int:
        return self._size


def downloaded(batch: Batch) -> Batch:
    """Return a batch whose elements can be read on the host, but must not be changed."""
    if isinstance(batch.buffer, np.ndarray):
        return batch
    return replace(batch, buffer=batch.buffer.shared_copy())


def on_host(batch: Batch) -> Batch:
    """Return the batch itself or, if it is on a GPU, a new copy."""
    if isinstance(batch.buffer, np.ndarray):
        return batch
    return replace(batch, buffer=batch.buffer.download(0, len(batch.buffer)))


def stream_handle(stream: Any) -> int:
    """Return the number of a stream of any library. None is the default stream."""
    if hasattr(stream, "__cuda_stream__"):
        found = stream.__cuda_stream__
        stream = (found() if callable(found) else found)[1]
    for name in ("cuda_stream", "ptr", "value"):  # PyTorch, CuPy and ctypes
        stream = getattr(stream, name, stream)
    return int(stream or LEGACY_STREAM)


@dataclass(frozen=True)
class DeviceArray:
    """Elements of a buffer in C order, with as much of an array's interface as tensors need."""

    buffer: DeviceBuffer
    start: int
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def _outline(self) -> np.ndarray:
        """An array of this shape that takes no memory, for NumPy to check changes of shape on."""
        return np.broadcast_to(False, self.shape)

    def view(self, dtype: np.dtype) -> "DeviceArray":
        return replace(self, dtype=dtype)

    def reshape(self, shape: Any) -> "DeviceArray":
        return replace(self, shape=self._outline.reshape(shape).shape)

    def squeeze(self, axes: tuple[int, ...]) -> "DeviceArray":
        return replace(self, shape=self._outline.squeeze(axes).shape)

    def first(self, count: int | None) -> "DeviceArray":
        return replace(self, shape=self._outline[:count].shape)

    def copy_to(self, address: int, stream: Any, wait: bool) -> None:
        self.buffer.copy_out(address, self.start, self.nbytes, stream_handle(stream), wait)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        array = self.buffer.download(self.start, self.nbytes).view(self.dtype).reshape(self.shape)
        return np.asarray(array, dtype)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        self.buffer.note_consumer(None)
        return {
            "data": (self.buffer.address + self.start if self.nbytes else 0, False),
            "shape": self.shape,
            "typestr": self.dtype.str,
            "strides": None,
            "stream": None,  # nothing to wait for
            "version": 3,
        }

    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> Any:
        # None should mean the default stream, but TensorFlow names none and has its own.
        self.buffer.note_consumer(None if stream is None or stream < 0 else stream)
        return self.buffer.export(self.start, self.shape, self.dtype, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self.buffer.device_id
