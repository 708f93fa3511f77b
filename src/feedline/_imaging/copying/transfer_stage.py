"""Adds the stage that takes a box of pixels through an epilogue."""

import numpy as np

from feedline._core.graph.device_forms import device_form
from feedline._imaging.copying import transfer
from feedline._imaging.copying.stages import add_copy, box_tables, readable
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.views import Tasks, View
from feedline._imaging.resampling.filters import unchanged
from feedline._imaging.resampling.stage import add_resample
from feedline._runtime.launch import run_once


@device_form(".gpu.add_transfer")
def add_transfer(
    tasks: Tasks, source: View, shape: np.ndarray, layout: str, epilogue: Epilogue, target: View
) -> None:
    """Move a box of pixels through an epilogue, unresampled."""
    if not epilogue and source.dtype == target.dtype:
        add_copy(tasks, source, shape, target)
        return
    axes = layout.index("H"), layout.index("W"), layout.find("C")
    jobs = np.zeros(len(shape), transfer.JOB)
    fields, tables = box_tables(tasks, source, axes, shape, epilogue, target)
    is_alike = epilogue.extra_channels is None and all(
        operation.treats_channels_alike for operation in epilogue.operations
    )
    channels = run_once(transfer.plan_transfers, (fields, is_alike), tables, jobs)
    if channels != transfer.UNFIT:
        epilogue.describe(jobs["epilogue"], tasks, channels)
        tasks.add(transfer.transfer.address(), jobs, readable(source), target.memory, transfer.WORK)
        return
    sampling = unchanged(shape[:, axes[:2]])
    add_resample(tasks, source, sampling, axes, shape, epilogue, target)
