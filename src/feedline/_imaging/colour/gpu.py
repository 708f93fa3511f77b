"""The device forms of the stages that map values through tables."""

import numpy as np

from feedline._compiler.kernel import Kernel
from feedline._imaging.colour import gpu_kernels as kernels
from feedline._imaging.colour import lab
from feedline._imaging.colour.lookup_kernels import LEVELS
from feedline._imaging.recipes.gpu import DeviceTasks
from feedline._imaging.recipes.views import View


def add_look_up(tasks: DeviceTasks, jobs: np.ndarray, source: View, target: View) -> None:
    tasks.launch_between(kernels.look_up, jobs["count"], jobs, source, target)


def add_equalizer(tasks: DeviceTasks, jobs: np.ndarray, source: View, target: View) -> None:
    count = jobs["planes"] * jobs["channels"] * (jobs["pixels"] > 0)
    memory = {
        "histograms": tasks.zeros(8 * LEVELS * count),
        "tables": tasks.scratch(LEVELS * count),
    }
    for kernel, threads in (
        (kernels.count_levels, count * jobs["pixels"]),
        (kernels.flatten_histograms, count),
        (kernels.map_levels, count * jobs["pixels"]),
    ):
        tasks.launch_between(kernel, threads, jobs, source, target, **memory)


def add_tiles(tasks: DeviceTasks, jobs: np.ndarray, source: View, target: View) -> None:
    values = jobs["height"] * jobs["width"] * jobs["channels"]
    count = jobs["tiles_down"] * jobs["tiles_across"] * jobs["channels"] * (values > 0)
    tables = tasks.scratch(LEVELS * count)
    tasks.launch_between(kernels.flatten_tiles, count, jobs, source, target, tables=tables)
    tasks.launch_between(kernels.blend_tiles, values, jobs, source, target, tables=tables)


def add_lab(
    tasks: DeviceTasks, kernel: Kernel, jobs: np.ndarray, source: View, target: View
) -> None:
    own = kernels.to_lab if kernel is lab.to_lab else kernels.from_lab
    tasks.launch_between(own, jobs["pixels"], jobs, source, target)
