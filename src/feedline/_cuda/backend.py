"""The `Backend` for NVIDIA GPUs: what the engine drives, and what device forms queue work on."""

from collections.abc import Sequence
from typing import Any

from feedline._core.backend import Backend
from feedline._core.data.batch import Batch
from feedline._cuda.inputs import copy_in
from feedline._cuda.submissions import Buffer, Gpu, Pending
from feedline._runtime.threads import ThreadPool

_OF_ALL_MEMORY, _OF_SPARE_MEMORY = 0.04, 1 / 8


class _Completion:
    """The consumer waits for one batch's event, while the GPU goes on with the next."""

    def __init__(self, gpu: Gpu, pending: Pending) -> None:
        self._gpu, self._pending = gpu, pending

    def wait(self) -> None:
        self._pending.wait()
        self._gpu.release_finished()
        self._gpu.memory.follow_consumers()


class CudaBackend:
    def __init__(self, number: int, threads: ThreadPool) -> None:
        self.gpu, self.threads = Gpu(number), threads
        self.refused: set[int] = set()
        """Keys of the data that a device form has found only the CPU's code can take."""

    @staticmethod
    def of(backend: Backend | None) -> "CudaBackend":
        """Return the back end that a device form was called with, as what it is."""
        assert isinstance(backend, CudaBackend)
        return backend

    def begin(self, is_repeat: bool = False) -> None:
        self.gpu.iteration.checks, self.gpu.iteration.lent = (), 0

    def finish(self) -> _Completion:
        gpu = self.gpu
        return _Completion(gpu, Pending(gpu.driver.mark(gpu.compute.ptr), gpu.iteration.checks))

    def room(self) -> float:
        """The model comes first, so a pass gets only a little of what that leaves."""
        gpu, (free, total) = self.gpu, self.gpu.driver.free_and_total_memory()
        budget = min(total * _OF_ALL_MEMORY, (free + gpu.memory.size) * _OF_SPARE_MEMORY)
        if gpu.limit:
            budget = min(budget, gpu.limit * _OF_SPARE_MEMORY)
        return budget / max(gpu.iteration.lent, 1)

    def copies(self, parts: Sequence[tuple[Buffer, int, int]]) -> tuple[list[Buffer], _Completion]:
        """On a stream of their own, as the next pass may be in the compute stream by now."""
        gpu, driver, stream = self.gpu, self.gpu.driver, self.gpu.hand_outs.ptr
        with driver.selected():
            copies = [Buffer(gpu, size) for _, _, size in parts]
            for copy, (whole, start, size) in zip(copies, parts, strict=True):
                if whole.written:
                    driver.follow(stream, whole.written.event)
                driver.copy(copy.address, whole.address + start, size, stream)
            gpu.hold([parts, copies], done := driver.mark(stream))
        return copies, _Completion(gpu, Pending(done, ()))

    def copy_in(self, data: Any, stream: Any) -> Batch | None:
        return copy_in(data, stream, self.gpu)

    def close(self) -> None:
        self.gpu.close()
