"""The device form of a list of adjustments: a launch for each turn, and two if it needs tables."""

import numpy as np

from feedline._core.data.batch import volumes_of
from feedline._core.graph.device_forms import DECLINED, Declined
from feedline._cuda.backend import CudaBackend
from feedline._imaging.colour import gpu_step_kernels as kernels
from feedline._imaging.colour.adjusted import Adjusted
from feedline._imaging.colour.lookup_kernels import LEVELS
from feedline._imaging.colour.steps import Step
from feedline._imaging.recipes.gpu import DeviceTasks, on_gpu
from feedline._imaging.recipes.producers import Producer, StandIn
from feedline._imaging.recipes.views import Box, Tasks, View

_BY_TABLE = Step.CONTRAST, Step.AUTOCONTRAST, Step.EQUALIZE


class _Adjusted(StandIn):
    def __init__(self, original: Adjusted, source: Producer) -> None:
        super().__init__(original)
        self._adjusted, self._source = original, source

    def read(self, tasks: Tasks, box: Box) -> View:
        tasks, adjusted = DeviceTasks.of(tasks), self._adjusted
        needed = adjusted.needed(tasks, box)
        source, pixels = self._source.read_compact(tasks, needed), volumes_of(needed.shape[:, :2])
        jobs = adjusted.jobs_for(needed)
        views = [View.in_scratch(tasks, needed.shape, self.dtype) for _ in range(2)]
        for turn, (steps, amounts) in enumerate(tasks.rows(adjusted.steps).transpose(1, 2, 0)):
            start, target = source.start // self.dtype.itemsize, views[turn % 2]
            fields = {"step": steps, "amount": amounts, "source_start": start}
            launches = [(kernels.take_step, pixels)]
            if (tables := np.isin(steps, _BY_TABLE) * (pixels > 0) * jobs["channels"]).any():
                fields["histograms"] = tasks.zeros(8 * LEVELS * tables)
                fields["tables"] = tasks.scratch(LEVELS * tables)
                counting = kernels.count_for_step, pixels * (tables > 0)
                launches[:0] = counting, (kernels.tabulate_step, tables)
            for kernel, threads in launches:
                tasks.launch_between(kernel, threads, jobs, source, target, **fields)
            source = target
        return source.moved(box.start - needed.start)


def adjusted(original: Adjusted, backend: CudaBackend) -> Producer | Declined:
    """A GPU has no powers here, and floats have no histogram."""
    lacking = (Step.GAMMA,) if original.dtype == np.uint8 else (Step.GAMMA, *_BY_TABLE)
    if np.isin(original.steps[:, :, 0], lacking).any():
        return DECLINED
    return _Adjusted(original, on_gpu(original.source, backend))
