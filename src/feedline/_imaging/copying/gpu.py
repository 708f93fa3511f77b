"""The device forms of the stages that move pixels. Each is one launch for the whole batch."""

import numpy as np

from feedline._core.data.batch import volumes_of
from feedline._imaging.copying import gpu_kernels as kernels
from feedline._imaging.copying import stages, transfer_stage
from feedline._imaging.epilogue.gpu import pixel_jobs, roles_around
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.gpu import DeviceTasks, put_extents
from feedline._imaging.recipes.views import View


@stages.add_copy.register
def _add_copy(tasks: DeviceTasks, source: View, shape: np.ndarray, target: View) -> None:
    box = stages.copy_jobs(source, shape, target)
    jobs = kernels.copy_region.jobs(len(tasks), threads=volumes_of(shape), box=box)
    put_extents(jobs["source"], source.memory)
    put_extents(jobs["target"], target.memory)
    tasks.submission.launch(kernels.copy_region, jobs)


@transfer_stage.add_transfer.register
def _add_transfer(
    tasks: DeviceTasks,
    source: View,
    shape: np.ndarray,
    layout: str,
    epilogue: Epilogue,
    target: View,
) -> None:
    if not epilogue and source.dtype == target.dtype:
        stages.add_copy(tasks, source, shape, target)
        return
    roles = roles_around(len(layout), layout.index("H"), layout.index("W"), layout.find("C"))
    jobs = pixel_jobs(kernels.transfer, tasks, source, shape, roles, epilogue, target)
    tasks.submission.launch(kernels.transfer, jobs)
