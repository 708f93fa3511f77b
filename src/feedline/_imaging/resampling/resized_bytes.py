"""Images that are another producer's at another size, with Pillow's or PyTorch's very bytes."""

import numpy as np

from feedline._core.data.batch import volumes_of
from feedline._core.data.tables import all_of
from feedline._core.graph.device_forms import device_form
from feedline._imaging.copying.stages import readable
from feedline._imaging.copying.transfer_stage import add_transfer
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._imaging.resampling.byte_kernel import plan_resizes, resize_bytes
from feedline._runtime.launch import run_once


@device_form(".gpu.resized_bytes")
class ResizedBytes(Producer):
    """HWC images, each with a filter of `whole_taps`. Those that pick a sample take any type."""

    layout = "HWC"

    def __init__(
        self,
        source: Producer,
        sizes: np.ndarray,
        filters: np.ndarray,
        rows_first: np.ndarray,
        has_short_weights: bool,
    ) -> None:
        self.source, self.filters, self.has_short_weights = source, filters, has_short_weights
        self.shapes, self.dtype = source.shapes.copy(), source.dtype
        self.shapes[:, :2], self.rows_first = sizes, rows_first

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        share = volumes / np.maximum(volumes_of(self.shapes), 1)
        needed = (share * volumes_of(self.source.shapes)).astype(np.int64)
        return self.source.costs(needed) + (volumes + needed) // 8

    def planned(self, tasks: Tasks, box: Box) -> tuple[np.ndarray, Box, int]:
        """Return the jobs, the source's box that they need, and their work memory."""
        jobs = np.zeros(len(tasks), resize_bytes.job)
        tables = (
            *map(tasks.rows, (self.filters, self.rows_first, self.source.shapes, self.shapes)),
            *box,
        )
        work = run_once(plan_resizes, (self.has_short_weights, self.dtype.itemsize), tables, jobs)
        needed = Box(box.start.copy(), box.shape.copy())
        for axis, name in enumerate(("rows", "columns")):
            needed.start[:, axis] = jobs[name]["source_first"]
            needed.shape[:, axis] = jobs[name]["source_count"]
        return jobs, needed, work

    def _add_stage(self, tasks: Tasks, box: Box, target: View) -> None:
        jobs, needed, work = self.planned(tasks, box)
        source = self.source.read_compact(tasks, needed, from_axis=1)
        jobs["source_start"], jobs["source_stride"] = source.start, source.strides[:, 0]
        jobs["target_start"] = target.start
        jobs["target_stride"], jobs["target_step"] = target.strides[:, 0], target.strides[:, 1]
        tasks.add(resize_bytes.address(), jobs, readable(source), target.memory, work)

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        size, strides = self.dtype.itemsize, target.strides
        if (
            not epilogue
            and target.dtype == self.dtype
            and all_of((strides[:, 2] == size) & (abs(strides[:, 1]) == size * box.shape[:, 2]))
        ):
            self._add_stage(tasks, box, target)
            return
        view = View.in_scratch(tasks, box.shape, self.dtype)
        self._add_stage(tasks, box, view)
        add_transfer(tasks, view, box.shape, self.layout, epilogue, target)
