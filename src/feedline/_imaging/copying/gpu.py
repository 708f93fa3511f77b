"""The device forms of the stages that move pixels. Each is one launch for the whole batch."""

import numpy as np

from feedline._core.data.batch import volumes_of
from feedline._imaging.copying import gpu_kernels as kernels
from feedline._imaging.copying import stages
from feedline._imaging.epilogue.gpu import axes_around, pixel_jobs
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.gpu import DeviceTasks, put_extents
from feedline._imaging.recipes.views import View


def add_copy(tasks: DeviceTasks, source: View, shape: np.ndarray, target: View) -> None:
    box = stages.copy_jobs(source, shape, target)
    jobs = kernels.copy_region.jobs(len(tasks), threads=volumes_of(shape), box=box)
    put_extents(jobs["source"], source.memory)
    put_extents(jobs["target"], target.memory)
    tasks.submission.launch(kernels.copy_region, jobs)


def add_transfer(
    tasks: DeviceTasks,
    source: View,
    shape: np.ndarray,
    layout: str,
    epilogue: Epilogue,
    target: View,
) -> None:
    if not epilogue and source.dtype == target.dtype:
        add_copy(tasks, source, shape, target)
        return
    axes = axes_around(len(layout), layout.index("H"), layout.index("W"), layout.find("C"))
    jobs = pixel_jobs(kernels.transfer, tasks, source, shape, axes, epilogue, target)
    tasks.submission.launch(kernels.transfer, jobs)
