"""Every call into CuPy. Each selects its own GPU, and leaves a user's thread's choice as it was."""

import contextlib
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import cupy
import numpy as np

from feedline._cuda.binaries import cubin_of
from feedline._cuda.kernel import BLOCK_SIZE, DeviceKernel

_runtime = cupy.cuda.runtime
_OUT_OF_MEMORY = 2  # cudaErrorMemoryAllocation
_PER_THREAD_STREAM = 2
_functions: dict[tuple[str, int], Any] = {}

Event: TypeAlias = Any
Stream: TypeAlias = Any


class Array(NamedTuple):
    """Elements in C order on a GPU. `owner` keeps them there."""

    address: int
    shape: tuple[int, ...]
    dtype: np.dtype
    owner: Any = None

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def current_device() -> int:
    return int(_runtime.getDevice())


def device_count() -> int:
    return int(_runtime.getDeviceCount())


def versions(number: int) -> tuple[Any, ...]:
    """Return what a self-test's result depends on, apart from our own code."""
    name = _runtime.getDeviceProperties(number)["name"]
    return name, _runtime.driverGetVersion(), cupy.__version__


def _function(kernel: DeviceKernel, number: int) -> Any:
    if (kernel.name, number) not in _functions:
        module = cupy.cuda.Module()
        module.load(cubin_of(kernel, f"sm_{cupy.cuda.Device(number).compute_capability}"))
        _functions.setdefault((kernel.name, number), module.get_function(kernel.name))
    return _functions[kernel.name, number]


class Driver:
    def __init__(self, number: int, memory_limit: int) -> None:
        self.number = number
        self._temporaries = cupy.cuda.MemoryPool()  # of array code; it keeps streams apart
        with self._selected():
            self._temporaries.set_limit(size=memory_limit)

    @contextlib.contextmanager
    def _selected(self) -> Iterator[None]:
        before = _runtime.getDevice()
        _runtime.setDevice(self.number)
        try:
            yield
        finally:
            # Our own threads start on GPU 0. Going back would have every rank take memory there.
            if before != self.number and not threading.current_thread().name.startswith("feedline"):
                _runtime.setDevice(before)

    def allocate(self, size: int, pinned: bool) -> Any:
        """Return memory that has a `ptr`, and is freed when it dies."""
        try:
            with self._selected():
                if pinned:
                    return cupy.cuda.PinnedMemory(size, _runtime.hostAllocPortable)
                return cupy.cuda.Memory(size)
        except _runtime.CUDARuntimeError as error:
            if error.status != _OUT_OF_MEMORY:
                raise
            raise MemoryError from error

    def free_temporaries(self) -> None:
        with self._selected():
            self._temporaries.free_all_blocks()

    def new_stream(self) -> Stream:
        """Return a stream that never waits for the default one, where models usually run."""
        with self._selected():
            return cupy.cuda.Stream(non_blocking=True)

    def mark(self, stream: int, timed: bool = False) -> Event:
        """Return an event, with `done` and `synchronize`, that follows a stream's work so far."""
        if stream == _PER_THREAD_STREAM:  # it may be another thread's. The default waits for all.
            stream = _runtime.streamLegacy
        with self._selected():
            event = cupy.cuda.Event(block=True, disable_timing=not timed)
            _runtime.eventRecord(event.ptr, stream)
        return event

    def seconds_between(self, start: Event, end: Event) -> float:
        return float(cupy.cuda.get_elapsed_time(start, end)) / 1000

    def follow(self, stream: int, event: Event) -> None:
        with self._selected():
            _runtime.streamWaitEvent(stream, event.ptr)

    def wait(self, event: Event) -> None:
        with self._selected():
            event.synchronize()

    def wait_for_everything(self) -> None:
        with self._selected():
            _runtime.deviceSynchronize()

    def copy(self, target: int, source: int, size: int, stream: int) -> None:
        if size:
            with self._selected():
                _runtime.memcpyAsync(target, source, size, _runtime.memcpyDefault, stream)

    def launch(
        self, kernel: DeviceKernel, jobs: int, count: int, threads: int, stream: Stream
    ) -> None:
        """Run `threads` threads for each of `count` jobs."""
        blocks = -(-threads // BLOCK_SIZE)
        with self._selected(), stream:
            arguments = np.int64(jobs), np.int64(blocks)
            _function(kernel, self.number)((count * blocks,), (BLOCK_SIZE,), arguments)

    def _as_cupy(self, array: Array) -> Any:
        memory = cupy.cuda.UnownedMemory(array.address, array.nbytes, array.owner, self.number)
        return cupy.ndarray(array.shape, array.dtype, cupy.cuda.MemoryPointer(memory, 0))

    @contextlib.contextmanager
    def _computing(self, stream: Stream) -> Iterator[None]:
        with self._selected(), stream, cupy.cuda.using_allocator(self._temporaries.malloc):
            yield

    def compute(
        self, function: Callable[..., Any], arrays: Sequence[Array], stream: Stream
    ) -> None:
        """Queue `function(xp, *arrays)`, where `xp` has NumPy's functions."""
        with self._computing(stream):
            function(cupy, *map(self._as_cupy, arrays))

    def export(self, array: Array, **options: Any) -> Any:
        """Return a DLPack capsule of finished data, so no stream has to wait for it."""
        with self._selected():
            return self._as_cupy(array).__dlpack__(stream=-1, **options)

    def borrow(self, value: Any, stream: Stream) -> Array:
        """View another library's array, once `stream` has waited for the work that makes it."""
        with self._computing(stream):
            # PyTorch's array interface names no stream, whereas DLPack always orders the two.
            array = cupy.from_dlpack(value) if hasattr(value, "__dlpack__") else cupy.asarray(value)
            compact = array if array.flags.c_contiguous else array.copy(order="C")
            address = compact.__cuda_array_interface__["data"][0]
            return Array(address, compact.shape, compact.dtype, (value, array, compact))
