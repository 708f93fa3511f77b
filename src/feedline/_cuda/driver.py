"""Every call into CUDA. Each selects its own GPU, and leaves the calling thread as it was.

That holds for finalizers too, which may run on any thread. So memory and events are owned here,
and not by CuPy's classes, whose finalizers would make a context on GPU 0.
"""

import collections
import contextlib
import functools
import math
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import cupy
import numpy as np
from cuda.bindings import driver as bindings

from feedline._cuda.binaries import cubin_of
from feedline._cuda.kernel import BLOCK_SIZE, DeviceKernel

_runtime, _contexts = cupy.cuda.runtime, cupy.cuda.driver
_OUT_OF_MEMORY = 2  # cudaErrorMemoryAllocation
_PER_THREAD_STREAM = 2
_RELAXED = bindings.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
_functions: dict[tuple[str, int], Any] = {}

# What has been let go of is used again and never destroyed. The keys are its kind and its GPU.
_spares: dict[tuple[Any, int], collections.deque[Any]] = collections.defaultdict(collections.deque)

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


class _Thread(threading.local):
    selected: int | None = None


_thread = _Thread()


class _Selection:
    """Makes a GPU the thread's own for a while. Doing so again inside costs nothing.

    The thread's context is put back, and not its device: a thread that never chose one reports
    GPU 0, and choosing that would take memory there. Meanwhile its capture mode is relaxed, or its
    queries and allocations would break a CUDA graph that another thread is capturing.
    """

    def __init__(self, number: int) -> None:
        self._number = number

    def __enter__(self) -> None:
        self._outer = _thread.selected
        if self._outer != self._number:
            self._context = _contexts.ctxGetCurrent()
            _runtime.setDevice(self._number)
            _, self._mode = bindings.cuThreadExchangeStreamCaptureMode(_RELAXED)
            _thread.selected = self._number

    def __exit__(self, *_: object) -> None:
        if self._outer != self._number:
            _thread.selected = self._outer
            bindings.cuThreadExchangeStreamCaptureMode(self._mode)
            _contexts.ctxSetCurrent(self._context)


def _reused(spares: collections.deque[Any], make: Callable[[], Any]) -> Any:
    try:
        return spares.pop()
    except IndexError:
        return make()


class Event:
    """A place in a stream's work."""

    def __init__(self, number: int, stream: int, timed: bool) -> None:
        flags = _runtime.eventBlockingSync | (0 if timed else _runtime.eventDisableTiming)
        self._number, self._spares, self._has_passed = number, _spares[flags, number], False
        with _Selection(number):
            self.ptr = _reused(
                self._spares, functools.partial(_runtime.eventCreateWithFlags, flags)
            )
            _runtime.eventRecord(self.ptr, stream)

    def __del__(self) -> None:
        if hasattr(self, "ptr"):
            self._spares.append(self.ptr)

    @property
    def done(self) -> bool:
        if not self._has_passed:
            with _Selection(self._number):
                self._has_passed = _runtime.eventQuery(self.ptr) == 0
        return self._has_passed

    def synchronize(self) -> None:
        if not self._has_passed:
            with _Selection(self._number):
                _runtime.eventSynchronize(self.ptr)
            self._has_passed = True


class Allocation:
    """Memory on a GPU, or pinned memory, that is freed when this dies."""

    ptr = 0

    def __init__(self, number: int, size: int, pinned: bool) -> None:
        self._number, self._free = number, _runtime.freeHost if pinned else _runtime.free
        try:
            with _Selection(number):
                if pinned:
                    self.ptr = _runtime.hostAlloc(size, _runtime.hostAllocPortable)
                else:
                    self.ptr = _runtime.malloc(size)
        except _runtime.CUDARuntimeError as error:
            if error.status != _OUT_OF_MEMORY:
                raise
            raise MemoryError from error

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if self.ptr and not is_finalizing():
            with _Selection(self._number):
                self._free(self.ptr)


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


@contextlib.contextmanager
def _made_current(stream: Stream) -> Iterator[None]:
    """Leaving CuPy's own `with stream` would undo a user's `stream.use()`."""
    before = cupy.cuda.get_current_stream()
    stream.use()
    try:
        yield
    finally:
        before.use()


class Driver:
    def __init__(self, number: int, memory_limit: int) -> None:
        self.number = number
        self._streams: list[Stream] = []
        self._spare_streams = _spares["streams", number]
        with self.selected():
            self._temporaries = cupy.cuda.MemoryPool()  # of array code; it keeps streams apart
            self._temporaries.set_limit(size=memory_limit)

    def __del__(self) -> None:
        self._spare_streams.extend(self._streams)

    def selected(self) -> _Selection:
        return _Selection(self.number)

    def allocate(self, size: int, pinned: bool) -> Allocation:
        return Allocation(self.number, size, pinned)

    def free_and_total_memory(self) -> tuple[int, int]:
        with self.selected():
            free, total = _runtime.memGetInfo()
        return free, total

    def free_temporaries(self) -> None:
        with self.selected():
            self._temporaries.free_all_blocks()

    def new_stream(self) -> Stream:
        """Return a stream that never waits for the default one, where models usually run."""
        with self.selected():
            stream = _reused(self._spare_streams, lambda: cupy.cuda.Stream(non_blocking=True))
        self._streams.append(stream)
        return stream

    def mark(self, stream: int, timed: bool = False) -> Event:
        """Return an event that follows a stream's work so far."""
        if stream == _PER_THREAD_STREAM:  # it may be another thread's. The default waits for all.
            stream = _runtime.streamLegacy
        return Event(self.number, stream, timed)

    def seconds_between(self, start: Event, end: Event) -> float:
        with self.selected():
            return float(_runtime.eventElapsedTime(start.ptr, end.ptr)) / 1000

    def follow(self, stream: int, event: Event) -> None:
        with self.selected():
            _runtime.streamWaitEvent(stream, event.ptr)

    def wait_for_everything(self) -> None:
        with self.selected():
            _runtime.deviceSynchronize()

    def copy(self, target: int, source: int, size: int, stream: int) -> None:
        if size:
            with self.selected():
                _runtime.memcpyAsync(target, source, size, _runtime.memcpyDefault, stream)

    def clear(self, target: int, size: int, stream: int) -> None:
        with self.selected():
            _runtime.memsetAsync(target, 0, size, stream)

    def launch(
        self, kernel: DeviceKernel, table: int, count: int, blocks: int, stream: Stream, times: int
    ) -> None:
        """Run the blocks of `count` jobs. `launch_table` says what is at the address `table`."""
        with self.selected():
            function, arguments = _function(kernel, self.number), (np.int64(table), np.int64(count))
            for _ in range(times):
                function((blocks,), (BLOCK_SIZE,), arguments, stream=stream)

    def _as_cupy(self, array: Array) -> Any:
        memory = cupy.cuda.UnownedMemory(array.address, array.nbytes, array.owner, self.number)
        return cupy.ndarray(array.shape, array.dtype, cupy.cuda.MemoryPointer(memory, 0))

    @contextlib.contextmanager
    def _computing(self, stream: Stream) -> Iterator[None]:
        allocator = cupy.cuda.using_allocator(self._temporaries.malloc)
        with self.selected(), _made_current(stream), allocator:
            yield

    def compute(
        self, function: Callable[..., Any], arrays: Sequence[Array], stream: Stream
    ) -> None:
        """Queue `function(xp, *arrays)`, where `xp` has NumPy's functions."""
        with self._computing(stream):
            function(cupy, *map(self._as_cupy, arrays))

    def export(self, array: Array, **options: Any) -> Any:
        """Return a DLPack capsule of finished data, so no stream has to wait for it."""
        with self.selected():
            return self._as_cupy(array).__dlpack__(stream=-1, **options)

    def borrow(self, value: Any, stream: Stream) -> Array:
        """View another library's array, once `stream` has waited for the work that makes it."""
        # PyTorch's array interface names no stream, whereas DLPack always orders the two. CuPy
        # orders ours after its current one, so that must still be the user's.
        with self.selected():
            if hasattr(value, "__dlpack__"):
                array = cupy.from_dlpack(value.__dlpack__(stream=stream.ptr))
            else:
                array = cupy.asarray(value)  # waits for the stream that the interface names
        with self._computing(stream):
            compact = array if array.flags.c_contiguous else array.copy(order="C")
            return Array(compact.data.ptr, compact.shape, compact.dtype, (value, array, compact))
