"""The device form of mixing samples."""

import numpy as np

from feedline._compiler.kernel import Kernel
from feedline._imaging.recipes.gpu import DeviceTasks
from feedline._imaging.recipes.views import View
from feedline._operators.image.pasting import gpu_kernels as kernels
from feedline._operators.image.pasting import mixing_kernel as mixing

_KERNELS = {mixing.blend: kernels.blend_samples, mixing.paste_box: kernels.paste_box}


def add_mix(
    tasks: DeviceTasks, kernel: Kernel, jobs: np.ndarray, source: View, target: View
) -> None:
    threads = source.memory.extents[:, 1] // source.dtype.itemsize
    tasks.launch_between(_KERNELS[kernel], threads, jobs, source, target)
