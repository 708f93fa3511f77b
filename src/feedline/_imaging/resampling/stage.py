"""Adds the stage that resamples a box of pixels, and stores it through an epilogue."""

import numpy as np

from feedline._core.data.tables import filled, largest
from feedline._core.graph.device_forms import device_form
from feedline._imaging.copying.stages import ImageAxes, add_copy, box_tables, readable
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.views import Tasks, View
from feedline._imaging.resampling import kernel as resample
from feedline._runtime.launch import run_once


@device_form(".gpu.add_resample")
def add_resample(
    tasks: Tasks,
    source: View,
    sampling: np.ndarray,
    axes: ImageAxes,
    shape: np.ndarray,
    epilogue: Epilogue,
    target: View,
) -> None:
    """Resample the rows and columns of `source`, which holds the box that `source_box` gave."""
    channel_axis, jobs = axes[2], np.zeros(len(shape), resample.JOB)
    channels = shape[:, channel_axis] if channel_axis >= 0 else filled(len(shape), 1)
    channels = channels + epilogue.added_channels(tasks)
    words = sampling.view(np.int64)  # a job starts with its two axes; NumPy copies records slowly
    jobs.view(np.int64).reshape(len(jobs), -1)[:, : words.shape[1]] = words
    boxes = box_tables(tasks, source, axes, shape, epilogue, target)
    if (work := run_once(resample.plan_resamples, *boxes, jobs)) != resample.UNFIT:
        epilogue.describe(jobs["epilogue"], tasks, largest(channels))
        tasks.add(resample.resample.address(), jobs, readable(source), target.memory, work)
        return
    stored = shape.copy()
    if channel_axis >= 0:
        stored[:, channel_axis] = channels
    # The kernel cannot write this order of axes, so it writes one that it can.
    last = [axis for axis in axes[1:] if axis >= 0]
    order = [axis for axis in range(shape.shape[1]) if axis not in last] + last
    between = View.in_scratch(tasks, stored[:, order], target.dtype)
    between = between.transposed(np.argsort(order).tolist())
    add_resample(tasks, source, sampling, axes, shape, epilogue, between)
    add_copy(tasks, between, stored, target)
