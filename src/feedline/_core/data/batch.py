"""A batch: samples of one type and rank, and any shapes, in one flat buffer."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from feedline._core.data import buffers
from feedline._core.data.sizes import require_possible
from feedline._core.data.tables import filled, has_equal_rows, read_only, shared_if_uniform
from feedline._core.errors import PipelineError, SampleError

Allocator = Callable[[int], np.ndarray]

_GATHER_LIMIT = 256  # mean bytes per sample, below which indexing beats a Python loop


Value = TypeVar("Value")


class _computed_once(Generic[Value]):
    """`functools.cached_property`, without the lock that it shares between all objects in 3.11."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: type) -> Value:
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value


class Dataset(Protocol):
    def __len__(self) -> int:
        """Return how many samples may come again, under the same numbers."""

    def describe(self, number: int) -> str:
        """Name a sample as its user knows it: a file, or a record in one."""


class Origins(NamedTuple):
    """Which sample of a reader's dataset each sample of a batch came from."""

    dataset: Dataset
    numbers: np.ndarray


class Traceable:
    """Samples that may know where they came from."""

    origins: Origins | None

    def with_origins(self, origins: Origins | None) -> Self:
        traced = object.__new__(type(self))  # `replace` is slower, and forgets what was computed
        traced.__dict__ = self.__dict__ | {"origins": origins}
        return traced

    def source_info(self, index: int) -> str:
        """Return the file or record that a sample came from, or "" if no reader made it."""
        if self.origins is None:
            return ""
        return self.origins.dataset.describe(int(self.origins.numbers[index]))

    def name_of(self, index: int) -> str:
        """Return how an error should name a sample."""
        return self.source_info(index) or f"sample {index} of the batch"

    def undecodable(self, index: int, cause: object) -> SampleError:
        """Return the error to raise for a sample whose bytes are damaged."""
        error = SampleError(f"cannot decode {self.name_of(index)}: {cause}.")
        if self.origins:
            error.samples = [(self.origins.dataset, int(self.origins.numbers[index]), str(cause))]
        error.is_lasting = True
        return error


class Shaped(Protocol):
    """What is known of a value before its elements are computed."""

    @property
    def shapes(self) -> np.ndarray: ...
    @property
    def dtype(self) -> np.dtype: ...
    @property
    def layout(self) -> str: ...


def starts_of(sizes: np.ndarray) -> np.ndarray:
    """Return where each of several runs starts when they are laid end to end."""
    return sizes.cumsum() - sizes


def volumes_of(shapes: np.ndarray) -> np.ndarray:
    """Return each row's product. NumPy's own `prod` is slow along so short an axis."""
    if shapes.shape[1] < 2:
        return shapes[:, 0].copy() if shapes.shape[1] else filled(len(shapes), 1)
    volumes = shapes[:, 0] * shapes[:, 1]
    for axis in range(2, shapes.shape[1]):
        volumes *= shapes[:, axis]
    return volumes


@shared_if_uniform
def _end_to_end(shapes: np.ndarray, item_size: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the samples' volumes and offsets, and the bytes of them all."""
    volumes = volumes_of(require_possible(shapes, item_size))
    sizes = volumes * item_size
    ends = np.add.accumulate(sizes)
    return read_only(volumes), read_only(ends - sizes), ends.item(-1) if len(ends) else 0


@functools.lru_cache(256)
def _dense_tables(shape: tuple[int, ...], item_size: int) -> tuple[np.ndarray, ...]:
    shapes = np.tile(np.array(shape[1:], np.int64), (shape[0], 1))
    return read_only(shapes), *_end_to_end(shapes, item_size)[:2]


def check_layout(layout: str, ndim: int) -> None:
    if layout and len(layout) != ndim:
        raise PipelineError(f"the layout {layout!r} does not fit samples with {ndim} axes.")


@dataclass(eq=False)  # never changed, but a frozen one takes five times as long to make
class Batch(Traceable):
    buffer: np.ndarray  # bytes from `buffers`, aligned and safe to overread; or a DeviceBuffer
    offsets: np.ndarray  # in bytes
    shapes: np.ndarray  # int64, a row for each sample
    dtype: np.dtype
    layout: str = ""
    origins: Origins | None = None
    is_packed: bool = True  # whether the samples fill the buffer, in order

    is_text = False  # see `text`. It is no field, so `replace` forgets it.

    @classmethod
    def empty(
        cls,
        shapes: np.ndarray,
        dtype: np.dtype,
        layout: str = "",
        allocate: Allocator = buffers.allocate,
    ) -> "Batch":
        volumes, offsets, size = _end_to_end(shapes, dtype.itemsize)
        batch = cls(allocate(size), offsets, shapes, dtype, layout)
        batch.__dict__["volumes"] = volumes
        return batch

    def empty_like(self, dtype: np.dtype, layout: str, allocate: Allocator) -> "Batch":
        if not self.is_packed:
            return Batch.empty(self.shapes, dtype, layout, allocate)
        old, new = self.dtype.itemsize, dtype.itemsize
        offsets = self.offsets if old == new else self.offsets // old * new
        return Batch(allocate(len(self.buffer) // old * new), offsets, self.shapes, dtype, layout)

    @classmethod
    def from_dense(
        cls, array: np.ndarray, layout: str = "", allocate: Allocator = buffers.allocate
    ) -> "Batch":
        """Copy an array whose first axis runs over the samples."""
        shapes, volumes, offsets = _dense_tables(array.shape, array.itemsize)
        dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
        batch = cls(allocate(array.nbytes), offsets, shapes, dtype, layout)
        batch.__dict__.update(volumes=volumes, is_uniform=True)
        np.ndarray(array.shape, dtype, batch.buffer)[...] = array
        return batch

    @classmethod
    def from_samples(
        cls, samples: Sequence[np.ndarray], layout: str = "", allocate: Allocator = buffers.allocate
    ) -> "Batch":
        """Copy one or more arrays."""
        kinds = {(sample.dtype, sample.ndim) for sample in samples}
        kinds = {(dtype.newbyteorder("="), ndim) for dtype, ndim in kinds}
        if len(kinds) != 1:
            found = ", ".join(sorted(f"{ndim}-D {dtype}" for dtype, ndim in kinds)) or "no samples"
            raise PipelineError(f"a batch needs samples of one type and rank; got {found}.")
        ((dtype, ndim),) = kinds
        shapes = np.array([sample.shape for sample in samples], np.int64).reshape(
            len(samples), ndim
        )
        batch = cls.empty(shapes, dtype, layout, allocate)
        np.concatenate(samples, axis=None, out=batch.flat())
        return batch

    def __len__(self) -> int:
        return len(self.offsets)

    def as_text(self, is_text: bool = True) -> "Batch":
        marked = self.with_origins(self.origins)
        marked.is_text = is_text
        return marked

    @property
    def ndim(self) -> int:
        return self.shapes.shape[1]

    @_computed_once
    def volumes(self) -> np.ndarray:
        return volumes_of(self.shapes)

    @_computed_once
    def is_uniform(self) -> bool:
        return has_equal_rows(self.shapes)

    @_computed_once
    def extents(self) -> np.ndarray:
        """Each sample's address and size in bytes, as kernels take them."""
        extents = np.empty((len(self.offsets), 2), np.int64)
        extents[:, 0] = self.offsets + buffers.address_of(self.buffer)
        extents[:, 1] = self.volumes * self.dtype.itemsize
        return extents

    def sample(self, index: int) -> np.ndarray:
        start, size = self.offsets[index], self.volumes[index] * self.dtype.itemsize
        return self.buffer[start : start + size].view(self.dtype).reshape(self.shapes[index])

    def samples(self) -> list[np.ndarray]:
        return [self.sample(index) for index in range(len(self))]

    def take(self, indices: np.ndarray) -> "Batch":
        """Return a view of some of the samples, in any order and with any repeats."""
        origins = self.origins and Origins(self.origins.dataset, self.origins.numbers[indices])
        offsets, shapes = self.offsets[indices], self.shapes.take(indices, axis=0)
        taken = Batch(self.buffer, offsets, shapes, self.dtype, self.layout, origins, False)
        taken.is_text = self.is_text
        return taken

    def viewed(self, shapes: np.ndarray, layout: str, dtype: np.dtype | None = None) -> "Batch":
        """Return the same bytes as other shapes, and perhaps another type."""
        dtype = self.dtype if dtype is None else dtype
        return Batch(self.buffer, self.offsets, shapes, dtype, layout, self.origins, self.is_packed)

    def flat(self) -> np.ndarray:
        """Return every element, sample after sample. It is a view if the batch is packed."""
        if self.is_packed:
            return self.buffer.view(self.dtype)
        volume, size = self.volumes.item(0) if len(self) else 0, self.dtype.itemsize
        if not (0 < volume * size <= _GATHER_LIMIT and self.is_uniform):
            return self.copy().buffer.view(self.dtype)
        # As a branch's arguments are. Row `n` here is the sample that would start at byte `n`.
        shape = len(self.buffer) - volume * size + 1, volume
        return np.ndarray(shape, self.dtype, self.buffer, strides=(1, size))[self.offsets].ravel()

    @property
    def dense_shape(self) -> tuple[int, ...]:
        if not self.is_uniform:
            other = (self.shapes != self.shapes[0]).any(axis=1).argmax()
            shapes = " and ".join(str(tuple(self.shapes[i].tolist())) for i in (0, other))
            raise PipelineError(f"samples of shapes {shapes} do not make one dense tensor.")
        return len(self), *(self.shapes[0].tolist() if len(self) else [0] * self.ndim)

    def dense(self) -> np.ndarray:
        """Return the batch as one array, whose first axis runs over the samples."""
        return self.flat().reshape(self.dense_shape)

    def packed(self, allocate: Allocator = buffers.allocate) -> "Batch":
        return self if self.is_packed else self.copy(allocate)

    def copy(self, allocate: Allocator = buffers.allocate) -> "Batch":
        copied = Batch.empty(self.shapes, self.dtype, self.layout, allocate)
        sizes, size = self.volumes * self.dtype.itemsize, len(copied.buffer)
        if self.is_packed:
            copied.buffer[:] = self.buffer
        elif size <= _GATHER_LIMIT * len(self):
            places = np.arange(size) + (self.offsets - copied.offsets).repeat(sizes)
            self.buffer.take(places, out=copied.buffer)
        else:
            spans = zip(self.offsets.tolist(), (self.offsets + sizes).tolist(), strict=True)
            np.concatenate([self.buffer[start:end] for start, end in spans], out=copied.buffer)
        copied.origins, copied.is_text = self.origins, self.is_text
        return copied
