"""Images that each go through their own list of Pillow's or torchvision's colour adjustments."""

import numpy as np

from feedline._core.data.tables import any_of, largest
from feedline._core.graph.device_forms import device_form
from feedline._imaging.colour import step_kernel
from feedline._imaging.colour.step_kernel import take_steps
from feedline._imaging.colour.steps import Step
from feedline._imaging.copying.stages import readable
from feedline._imaging.epilogue.operations import NOTHING
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.views import Box, Tasks, View


@device_form(".gpu_steps.adjusted")
class Adjusted(Producer):
    """HWC images of bytes or float32, with one channel or three.

    `steps` has a `Step` and its amount for each sample and turn.
    """

    layout = "HWC"

    def __init__(self, source: Producer, steps: np.ndarray, manner: int) -> None:
        self.source, self.steps, self.manner = source, steps, manner
        self.shapes, self.dtype = source.shapes, source.dtype
        self.needs_whole = steps[:, :, 0].max(axis=1) >= Step.CONTRAST

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return self.source.costs(volumes) + volumes * self.steps.shape[1] // 16

    def needed(self, tasks: Tasks, box: Box) -> Box:
        if not any_of(is_whole := tasks.rows(self.needs_whole)):
            return box
        is_whole = (is_whole & box.shape.all(axis=1))[:, None]
        return Box(box.start * ~is_whole, np.where(is_whole, tasks.rows(self.shapes), box.shape))

    def jobs_for(self, needed: Box) -> np.ndarray:
        return take_steps.jobs(
            len(needed.shape),
            height=needed.shape[:, 0],
            width=needed.shape[:, 1],
            channels=needed.shape[:, 2],
            step_count=self.steps.shape[1],
            white=255 if self.dtype == np.uint8 else 1,
            manner=self.manner,
        )

    def read(self, tasks: Tasks, box: Box) -> View:
        needed, steps = self.needed(tasks, box), self.steps
        view = View.in_scratch(tasks, needed.shape, self.dtype)
        self.source.write(tasks, needed, NOTHING, view)
        jobs = self.jobs_for(needed)
        jobs["steps"] = tasks.keep(steps) + steps.strides[0] * tasks.samples
        work, memory = step_kernel.work_size(largest(view.strides[:, 0])), readable(view)
        tasks.add(take_steps.address(self.dtype, self.dtype), jobs, memory, memory, work)
        return view if needed is box else view.moved(box.start - needed.start)
