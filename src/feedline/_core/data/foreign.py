"""Takes arrays from users' code, whichever library made them, and copies them into batches."""

import itertools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline._core.data import buffers
from feedline._core.data.batch import Allocator, Batch, volumes_of
from feedline._core.data.device import downloaded
from feedline._core.data.text import from_texts
from feedline._core.errors import PipelineError

_DLPACK_CPU = 1, 0
_shape_of = operator.attrgetter("shape")


class _Capsule:
    """A bare DLPack capsule, in the form that NumPy takes."""

    def __init__(self, capsule: Any) -> None:
        self._capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU


def _foreign_array(value: Any) -> np.ndarray:
    if hasattr(value, "as_cpu"):
        value = value.as_cpu()
    elif hasattr(value, "detach"):  # PyTorch
        value = value.detach().cpu()
    elif hasattr(value, "get") and hasattr(value, "__cuda_array_interface__"):  # CuPy
        value = value.get()
    elif type(value).__name__ == "PyCapsule":
        value = _Capsule(value)
    if isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    is_known = hasattr(value, "__array__") or hasattr(value, "__array_interface__")
    if hasattr(value, "__dlpack__") and not is_known:
        return np.from_dlpack(value)
    return np.asarray(value)


def as_array(value: Any) -> np.ndarray:
    """View a NumPy array, a tensor of ours or of a framework, or nested lists, on the host."""
    array = value if type(value) is np.ndarray else _foreign_array(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"expected numbers or an array of them; got {value!r:.100}.")
    return array


def layout_of(tensor: Any) -> str:
    """Return the layout of a tensor or a batch of ours. Other arrays have none."""
    return tensor.layout() if hasattr(tensor, "as_cpu") else ""


def _shape_table(shapes: Any, count: int, ndim: int) -> np.ndarray:
    extents = itertools.chain.from_iterable(shapes)
    return np.fromiter(extents, np.int64).reshape(count, ndim)


def _copy_plain_arrays(samples: Sequence[Any], allocate: Allocator) -> Batch | None:
    """Copy NumPy arrays of one type and rank, with no Python code run for each of them."""
    if set(map(type, samples)) != {np.ndarray}:
        return None
    dtype, ndim = as_array(samples[0]).dtype, samples[0].ndim
    dtype = dtype if dtype.isnative else dtype.newbyteorder("=")
    try:
        if ndim == 1:  # joining them along that axis checks the others' ranks
            lengths = np.fromiter(map(len, samples), np.int64, len(samples))
            shapes, sizes = lengths[:, None], lengths * dtype.itemsize
        elif set(map(len, listed := list(map(_shape_of, samples)))) == {ndim}:
            shapes = _shape_table(listed, len(samples), ndim)
            sizes = volumes_of(shapes) * dtype.itemsize
        else:
            return None
        ends = np.add.accumulate(sizes)
        buffer = allocate(ends.item(-1))
        np.concatenate(samples, 0 if ndim == 1 else None, buffer.view(dtype), casting="equiv")
    except (TypeError, ValueError):
        return None
    return Batch(buffer, ends - sizes, shapes, dtype)


def copy_as_batch(data: Any, allocate: Allocator = buffers.allocate) -> Batch:
    """Copy a list of samples, a batch of ours, or an array whose first axis runs over samples.

    An allocator that has `copy_in` gets the first try: it keeps data that is on the GPU there.
    """
    if hasattr(allocate, "copy_in") and (batch := allocate.copy_in(data)) is not None:
        return batch
    if type(data) is np.ndarray and data.dtype.kind in "OUT" and data.ndim == 1:
        data = data.tolist()
    if isinstance(data, list | tuple):
        if (batch := _copy_plain_arrays(data, allocate)) is not None:
            return batch
        if data and all(map(isinstance, data, itertools.repeat(str))):
            return from_texts(data, allocate)
        layout = layout_of(data[0]) if data else ""
        return Batch.from_samples([as_array(sample) for sample in data], layout, allocate)
    if isinstance(batch := getattr(data, "_batch", None), Batch):
        return downloaded(batch).copy(allocate).as_text(batch.is_text)
    array = as_array(data)
    if array.ndim == 0:
        raise PipelineError(
            "a batch is a list of arrays, or an array whose first axis runs over the samples."
        )
    return Batch.from_dense(array, "", allocate)


def require_one_kind(*kinds: tuple[np.dtype, int]) -> None:
    """Check that samples agree in element type and rank."""
    if len(found := {f"{ndim}-D {dtype.name}" for dtype, ndim in kinds}) > 1:
        listed = ", ".join(sorted(found))
        raise PipelineError(f"a batch needs samples of one type and rank; got {listed}.")


def _require_text_or_none(*are_text: bool) -> None:
    if len(set(are_text)) > 1:
        raise PipelineError("a batch cannot have both strings and other samples.")


class Stack:
    """Makes batches of samples that come one by one.

    Each is copied as it comes, because its maker may fill the same array with the next.
    """

    def __init__(self, allocate: Allocator = buffers.allocate) -> None:
        self._allocate = allocate
        self._room = 0  # to start with; it follows the size of the last batch
        self.clear()

    def clear(self) -> None:
        self._shapes: list[tuple[int, ...]] = []
        self._offsets: list[int] = []
        self._buffer, self._size = np.empty(0, np.uint8), 0

    def __len__(self) -> int:
        return len(self._shapes)

    def add(self, sample: Any, layout: str = "") -> None:
        is_text = isinstance(sample, str)
        array, start = as_array(sample.encode() if is_text else sample), self._size
        end = start + array.nbytes
        if not self._shapes:
            self._dtype, self._ndim = array.dtype.newbyteorder("="), array.ndim
            self._layout, self._is_text = layout or layout_of(sample), is_text
            self._buffer = self._allocate(max(end, self._room))
        elif array.dtype != self._dtype or array.ndim != self._ndim or is_text != self._is_text:
            _require_text_or_none(is_text, self._is_text)
            require_one_kind((self._dtype, self._ndim), (array.dtype, array.ndim))
        if end > len(self._buffer):
            smaller, self._buffer = self._buffer, self._allocate(2 * end)
            self._buffer[:start] = smaller[:start]
        np.ndarray(array.shape, self._dtype, self._buffer, start)[...] = array
        self._shapes.append(array.shape)
        self._offsets.append(start)
        self._size = end

    def take(self) -> Batch:
        """Return the one or more samples so far, and start again."""
        shapes = _shape_table(self._shapes, len(self), self._ndim)
        offsets = np.array(self._offsets, np.int64)
        batch = Batch(self._buffer[: self._size], offsets, shapes, self._dtype, self._layout)
        batch.is_text = self._is_text
        self._room = self._size + self._size // 4
        self.clear()
        return batch


def joined(parts: Sequence[Batch], allocate: Allocator = buffers.allocate) -> Batch:
    """Copy the samples of packed batches into one."""
    _require_text_or_none(*[part.is_text for part in parts])
    require_one_kind(*{(part.dtype, part.ndim) for part in parts})
    shapes = np.concatenate([part.shapes for part in parts])
    batch = Batch.empty(shapes, parts[0].dtype, parts[0].layout, allocate)
    np.concatenate([part.buffer for part in parts], out=batch.buffer)
    batch.is_text = parts[0].is_text
    return batch
