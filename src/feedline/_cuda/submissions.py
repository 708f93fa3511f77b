"""One pipeline's streams and memory on a GPU, and the work that it queues there.

Work goes in submissions. Each gathers its small tables and its uploads in pinned memory, copies
that on the upload stream, and then runs on the compute stream. So one batch's copies overlap the
last one's kernels. A submission holds all the memory that it uses until its event has passed.
"""

import collections
import functools
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from feedline._compiler.kernel import round_up
from feedline._core.data import buffers
from feedline._core.data.batch import Batch
from feedline._core.data.device import DeviceBuffer
from feedline._core.errors import PipelineError
from feedline._cuda.driver import Array, Driver, Event
from feedline._cuda.kernel import DeviceKernel, launch_table
from feedline._cuda.memory import Loan, Pool

_PARCEL_SIZE = 1 << 19  # for the tables of several stages to share
_ALIGNMENT = 64


class Check:
    """Has the host judge some values that the GPU leaves, before the pixels are trusted.

    `judge` raises RunAgain if they must not be.
    """

    def __init__(self, judge: Callable[[], None]) -> None:
        self._judge: Callable[[], None] | None = judge

    def require(self) -> None:
        """Call this only once the values have been read back."""
        if judge := self._judge:
            judge()
            self._judge = None


class Pending(NamedTuple):
    """Queued work, and the checks of its iteration so far."""

    event: Event
    checks: tuple[Check, ...]

    def wait(self) -> None:
        self.event.synchronize()
        for check in self.checks:
            check.require()


class _Iteration(threading.local):
    checks: tuple[Check, ...] = ()
    lent = 0  # bytes on the device


class Gpu:
    def __init__(self, number: int) -> None:
        self.limit = limit = int(float(os.environ.get("FEEDLINE_CUDA_MEMORY_MB", 0)) * 2**20)
        self.driver = driver = Driver(number, limit)
        self.uploads, self.compute, self.downloads, self.inputs, self.hand_outs = (
            driver.new_stream() for _ in range(5)
        )
        self.memory, self.pinned = Pool(driver, False, limit), Pool(driver, True)
        self._in_flight: collections.deque[tuple[Event, list[Any]]] = collections.deque()
        self._lock = threading.RLock()  # the collector may close the pipeline from inside it
        self.iteration = _Iteration()
        self.on_host: collections.Counter[str] = collections.Counter()
        """The samples that each kind of producer has made on the CPU, and the "downloads"."""
        self.spans: list[tuple[str, int, Event, Event]] | None = None
        """If it is a list, it gets the name, bytes copied, start and end of each stage."""

    def hold(self, things: list[Any], until: Event) -> None:
        self._in_flight.append((until, things))

    def release_finished(self, wait: bool = False) -> None:
        with self._lock, self.driver.selected():
            while self._in_flight and (wait or self._in_flight[0][0].done):
                self._in_flight[0][0].synchronize()
                self._in_flight.popleft()

    def lend(self, size: int, pinned: bool = False) -> Loan:
        pool = self.pinned if pinned else self.memory
        self.iteration.lent += 0 if pinned else size
        try:
            return pool.lend(size)
        except MemoryError:
            self.release_finished(wait=True)
            self.driver.free_temporaries()
            pool.free_idle()
        try:
            return pool.lend(size)
        except MemoryError:
            raise self.out_of_memory(f"{size / 2**20:.1f} MiB more" + " pinned" * pinned) from None

    def out_of_memory(self, wanted: str) -> PipelineError:
        return PipelineError(
            f"out of memory on GPU {self.driver.number}: the pipeline holds "
            f"{self.memory.size / 2**20:.1f} MiB, and needs {wanted}. Lower `batch_size` or "
            "`prefetch_queue_depth`, let go of old batches, or leave it more of the GPU; "
            "FEEDLINE_CUDA_MEMORY_MB sets a limit too."
        )

    def close(self) -> None:
        self.release_finished(wait=True)
        self.driver.free_temporaries()
        self.memory.close()
        self.pinned.close()


class Buffer(DeviceBuffer):
    """The bytes of a batch."""

    def __init__(self, gpu: Gpu, size: int) -> None:
        self._gpu, self._driver, self._loan = gpu, gpu.driver, gpu.lend(size)
        super().__init__(self._loan.address, size, gpu.driver.number)
        self.written: Pending | None = None

    def download(self, start: int, size: int) -> np.ndarray:
        self._gpu.on_host["downloads"] += 1
        copy, stream = buffers.allocate(size), self._gpu.downloads.ptr
        if self.written is not None:
            self.written.wait()  # on the host, so that the stream stays free for others
        self._driver.copy(buffers.address_of(copy), self.address + start, size, stream)
        self._driver.mark(stream).synchronize()
        return copy

    def copy_out(self, target: int, start: int, size: int, stream: int, wait: bool) -> None:
        self._driver.copy(target, self.address + start, size, stream)
        self._loan.reads.append(copied := self._driver.mark(stream))
        if wait:
            copied.synchronize()

    def note_consumer(self, stream: int | None) -> None:
        self._loan.consumers.add(stream)

    def idle_stream(self) -> int:
        self.note_consumer(stream := self._gpu.downloads.ptr)
        return int(stream)

    def export(self, start: int, shape: tuple[int, ...], dtype: np.dtype, **options: Any) -> Any:
        return self._driver.export(Array(self.address + start, shape, dtype, self), **options)


def address_on_gpu(batch: Batch) -> int:
    assert isinstance(batch.buffer, DeviceBuffer)
    return batch.buffer.address


@dataclass(eq=False)
class Parcel:
    """Pinned memory, and where on the device its first `used` bytes will be copied to."""

    host: np.ndarray
    address: int
    used: int = 0


class Submission:
    def __init__(self, gpu: Gpu) -> None:
        gpu.release_finished()
        self.gpu, self._driver = gpu, gpu.driver
        self._held: list[Any] = []
        self._parcels: list[Parcel] = []
        self._shared: Parcel | None = None
        self._steps: list[tuple[str, Callable[[], None]]] = []
        self._written: list[Buffer] = []

    def hold(self, thing: Any) -> None:
        self._held.append(thing)

    def scratch(self, size: int) -> int:
        self.hold(loan := self.gpu.lend(size))
        return loan.address

    def zeros(self, size: int) -> int:
        """As `scratch`, but the memory is cleared before the steps that follow."""
        address, stream = self.scratch(size), self.gpu.compute.ptr
        self._steps.append(("clear", functools.partial(self._driver.clear, address, size, stream)))
        return address

    def new_batch(self, shapes: np.ndarray, dtype: np.dtype, layout: str) -> Batch:
        """Return a batch for this submission to fill."""

        def allocate(size: int) -> Any:
            self._written.append(Buffer(self.gpu, size))
            return self._written[-1]

        return Batch.empty(shapes, dtype, layout, allocate)

    def parcel(self, size: int) -> Parcel:
        """Return one of at least this size. The host's kernels may overread it."""
        self.hold(pinned := self.gpu.lend(size + buffers.OVERREAD, pinned=True))
        self._parcels.append(Parcel(pinned.on_host()[:size], self.scratch(size)))
        return self._parcels[-1]

    def stage(self, size: int) -> tuple[np.ndarray, int]:
        """Return bytes to fill before `send`, and the address that they will have on the device."""
        parcel = self._shared
        if size > _PARCEL_SIZE // 2:
            parcel = self.parcel(size)
        elif parcel is None or parcel.used + size + _ALIGNMENT > len(parcel.host):
            parcel = self._shared = self.parcel(_PARCEL_SIZE - buffers.OVERREAD)
        start = round_up(parcel.used, _ALIGNMENT)
        parcel.used = start + size
        return parcel.host[start : start + size], parcel.address + start

    def upload(self, array: np.ndarray) -> Array:
        staged, address = self.stage(array.nbytes)
        staged[:] = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        return Array(address, array.shape, array.dtype)

    def launch(self, kernel: DeviceKernel, jobs: np.ndarray, times: int = 1) -> None:
        if not len(jobs):
            return
        table, blocks = launch_table(jobs)
        if blocks:
            place = self.upload(table).address, len(jobs), blocks, self.gpu.compute
            step = functools.partial(self._driver.launch, kernel, *place, times)
            self._steps.append((kernel.function.__name__, step))

    def compute(self, function: Callable[..., Any], *arrays: Array) -> None:
        """Queue array code, which gets its namespace and the arrays, and writes to the last."""
        if arrays[-1].nbytes:
            step = functools.partial(self._driver.compute, function, arrays, self.gpu.compute)
            self._steps.append((function.__name__, step))

    def read_back(self, array: Array) -> tuple[np.ndarray, Loan]:
        """Return where a copy will be once the submission has run, and what keeps it there."""
        self.hold(pinned := self.gpu.lend(array.nbytes, pinned=True))
        arguments = pinned.address, array.address, array.nbytes, self.gpu.compute.ptr
        self._steps.append(("read_back", functools.partial(self._driver.copy, *arguments)))
        return pinned.on_host()[: array.nbytes].view(array.dtype), pinned

    def check(self, array: Array, judge: Callable[[np.ndarray], None]) -> None:
        """Have the host judge an array, as the steps so far leave it. See `Check`."""
        read = self.read_back(array)
        self.gpu.iteration.checks += (Check(lambda: judge(read[0])),)

    def _run(self, name: str, step: Callable[[], None], stream: int, size: int = 0) -> None:
        if (spans := self.gpu.spans) is None:
            step()
            return
        start = self._driver.mark(stream, timed=True)
        step()
        spans.append((name, size, start, self._driver.mark(stream, timed=True)))

    def send(self) -> Pending:
        with self._driver.selected():
            return self._send()

    def _send(self) -> Pending:
        driver, uploads, compute = self._driver, self.gpu.uploads.ptr, self.gpu.compute.ptr
        try:
            for parcel in self._parcels:
                arguments = parcel.address, buffers.address_of(parcel.host), parcel.used, uploads
                self._run(
                    "upload", functools.partial(driver.copy, *arguments), uploads, parcel.used
                )
            driver.follow(compute, driver.mark(uploads))
            for name, step in self._steps:
                self._run(name, step, compute)
        except MemoryError as error:
            raise self.gpu.out_of_memory("more for temporary arrays") from error
        finally:
            done = driver.mark(compute)
            self.gpu.hold([self._held, self._written], done)
        pending = Pending(done, self.gpu.iteration.checks)
        for buffer in self._written:
            buffer.written = pending
        return pending
