"""The `Backend` for NVIDIA GPUs: what the engine drives, and what device forms queue work on."""

from typing import Any

from feedline._core.backend import Backend
from feedline._core.data.batch import Batch
from feedline._cuda.inputs import copy_in
from feedline._cuda.submissions import Gpu, Pending
from feedline._runtime.threads import ThreadPool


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
        self.gpu.iteration.checks = ()

    def finish(self) -> _Completion:
        gpu = self.gpu
        return _Completion(gpu, Pending(gpu.driver.mark(gpu.compute.ptr), gpu.iteration.checks))

    def copy_in(self, data: Any, stream: Any) -> Batch | None:
        return copy_in(data, stream, self.gpu)

    def close(self) -> None:
        self.gpu.close()
