"""What the executor, and the operators that run on the GPU, are given of the back end."""

import importlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.device import DeviceBuffer, on_host
from feedline._cuda.driver import Event
from feedline._cuda.gpu import Gpu, Submission
from feedline._cuda.inputs import copy_in
from feedline._cuda.memory import Loan
from feedline._engine.running.executor import RunAgain
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.gpu import DeviceTasks, OnHost, on_gpu, view_of
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box
from feedline._runtime.threads import ThreadPool

for _package in (
    *("_codecs.images.jpeg", "_imaging.copying", "_imaging.filters", "_imaging.resampling"),
    *("_imaging.warps", "_operators.arithmetic", "_operators.statistics", "_operators.tensors"),
    *("_operators.audio.loudness", "_operators.audio.mel", "_operators.audio.spectra"),
):
    importlib.import_module(f"feedline.{_package}.gpu")  # its forms register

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


class BackEnd:
    def __init__(self, number: int, gpu_outputs: Sequence[bool], threads: ThreadPool) -> None:
        self.gpu, self.threads, self._gpu_outputs = Gpu(number), threads, gpu_outputs
        self.close = self.gpu.close
        self.begin(is_repeat=False)

    def begin(self, is_repeat: bool) -> None:
        """Start an iteration. If a JPEG was irregular the first time, the CPU decodes the batch."""
        self.decodes = not is_repeat
        self.alarms: Alarms = []

    def finish(self) -> _Completion:
        return _Completion(self.gpu, self.gpu.driver.mark(self.gpu.compute.ptr), self.alarms)

    def copy_in(self, data: Any, stream: Any) -> Batch | None:
        return copy_in(data, stream, self.gpu)

    def from_host(self, recipe: Recipe) -> Recipe:
        """Return a recipe whose steps so far stay on the CPU, whatever is added to it."""
        if recipe.stored_batch is not None:
            return recipe
        return Recipe.of(OnHost(recipe, self.threads), recipe.origins)

    def render(self, recipe: Recipe) -> Batch:
        """Queue a recipe. Later work on the GPU may use the batch at once."""
        submission = Submission(self.gpu)
        batch = submission.new_batch(recipe.shapes, recipe.dtype, recipe.layout)
        if len(batch.buffer):
            tasks = DeviceTasks(submission, len(batch))
            whole, target = Box.whole(batch.shapes), view_of(batch, tasks, self.threads)
            on_gpu(recipe, self).write(tasks, whole, Epilogue(), target)
        submission.send()
        return replace(batch, origins=recipe.origins)

    def moves(self, position: int, value: Batch) -> bool:
        """Return whether an output is, or has to be, on the GPU."""
        return self._gpu_outputs[position] or isinstance(value.buffer, DeviceBuffer)

    def deliver(self, position: int, batch: Batch, earlier: Sequence[Batch]) -> Batch:
        """Return such an output where it was asked for, packed and in memory of its own."""
        if not self._gpu_outputs[position]:
            return on_host(batch).packed()
        is_shared = any(batch.buffer is other.buffer for other in earlier)
        if isinstance(batch.buffer, DeviceBuffer) and batch.is_packed and not is_shared:
            return batch
        flat = self.render(Recipe.of(replace(batch, shapes=batch.volumes[:, None], layout="")))
        return replace(flat, shapes=batch.shapes, layout=batch.layout)
