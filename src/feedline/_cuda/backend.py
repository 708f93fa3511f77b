"""The `Backend` for NVIDIA GPUs: what the engine drives, and what device forms queue work on."""

from typing import Any

import numpy as np

from feedline._core.backend import Backend, RunAgain
from feedline._core.data.batch import Batch
from feedline._cuda.driver import Array, Event
from feedline._cuda.inputs import copy_in
from feedline._cuda.memory import Loan
from feedline._cuda.submissions import Gpu, Submission
from feedline._runtime.threads import ThreadPool

Alarms = list[tuple[np.ndarray, Loan]]


class _Completion:
    """The consumer waits for one batch's event, while the GPU goes on with the next."""

    def __init__(self, gpu: Gpu, event: Event, alarms: Alarms) -> None:
        self._gpu, self._event, self._alarms = gpu, event, alarms

    def wait(self) -> None:
        self._event.synchronize()
        self._gpu.release_finished()
        if any(alarm[0] for alarm, _ in self._alarms):
            raise RunAgain


class CudaBackend:
    def __init__(self, number: int, threads: ThreadPool) -> None:
        self.gpu, self.threads = Gpu(number), threads
        self.begin(is_repeat=False)

    @staticmethod
    def of(backend: Backend | None) -> "CudaBackend":
        """Return the back end that a device form was called with, as what it is."""
        assert isinstance(backend, CudaBackend)
        return backend

    def begin(self, is_repeat: bool) -> None:
        self.is_repeat = is_repeat
        self._alarms: Alarms = []

    def watch(self, submission: Submission, alarm: Array) -> None:
        """Have the iteration run again if the submission's work so far sets this value."""
        self._alarms.append(submission.read_back(alarm))

    def finish(self) -> _Completion:
        return _Completion(self.gpu, self.gpu.driver.mark(self.gpu.compute.ptr), self._alarms)

    def copy_in(self, data: Any, stream: Any) -> Batch | None:
        return copy_in(data, stream, self.gpu)

    def close(self) -> None:
        self.gpu.close()
