"""The device form of changing the sample rate."""

from feedline._codecs.audio.resampling.conversion import Conversion, Filter, Scale
from feedline._imaging.recipes.gpu import DeviceTasks
from feedline._imaging.recipes.views import View
from feedline._operators.audio.gpu_kernels import resample_sound


def add_conversion(
    tasks: DeviceTasks, conversion: Conversion, source: View, target: View, filter: Filter
) -> None:
    held, wanted = Scale.symmetric(source.dtype), Scale.symmetric(target.dtype)
    jobs = conversion.jobs(tasks, held, wanted, filter)
    threads = target.memory.extents[:, 1] // target.dtype.itemsize
    tasks.launch_between(resample_sound, threads, jobs, source, target)
