"""The device forms of conversions between colour spaces, and of a JPEG's losses."""

import numpy as np

from feedline._imaging.recipes.gpu import DeviceTasks
from feedline._imaging.recipes.views import View
from feedline._operators.image.colour import gpu_kernels as kernels


def add_conversion(tasks: DeviceTasks, jobs: np.ndarray, source: View, target: View) -> None:
    tasks.launch_between(kernels.convert_space, jobs["pixels"], jobs, source, target)


def add_losses(tasks: DeviceTasks, jobs: np.ndarray, source: View, target: View) -> None:
    frames, height, width = jobs["frames"], jobs["height"], jobs["width"]
    count = kernels.MCU_BLOCKS * frames * (height + 15 >> 4) * (width + 15 >> 4)
    blocks = View.in_scratch(tasks, 64 * count[:, None], target.dtype)
    tasks.launch_between(kernels.requantize_blocks, count, jobs, source, blocks)
    tasks.launch_between(kernels.join_blocks, frames * height * width, jobs, blocks, target)
