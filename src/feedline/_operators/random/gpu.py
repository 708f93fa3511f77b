"""The device forms of noise. The numbers are the CPU's."""

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.graph.device_forms import DECLINED, Declined
from feedline._imaging.recipes.gpu import DeviceTasks
from feedline._imaging.recipes.views import Box, View
from feedline._operators.context import Context
from feedline._operators.random import drawing
from feedline._operators.random import gpu_kernels as kernels
from feedline._operators.random.kernels import PART
from feedline._operators.random.streams import PAIRS
from feedline._operators.tensors.cast import converted_batch
from feedline._operators.tensors.regions import Canvas
from feedline._runtime.launch import Memory


def add_draws(
    tasks: DeviceTasks, kind: drawing.Kind, jobs: np.ndarray, table: Memory, target: Memory
) -> None:
    kernel, threads = kernels.draw_parts, jobs["end_row"] - jobs["first_row"]
    if kind == drawing.NORMAL_32:
        count = np.minimum(threads * PART, target.extents[:, 1] // kind.dtype.itemsize)
        kernel, threads = kernels.draw_pairs, -(-count // (2 * PAIRS)) * PAIRS
    else:
        assert kind in (drawing.NORMAL, drawing.SHOT)
    tasks.launch(kernel, threads, jobs, source=table, target=target)


def shot(input: Batch, /, *, factor: np.ndarray, seed: int, context: Context) -> Batch | Declined:
    if input.dtype.kind in "iu" and input.dtype.itemsize == 8:
        return DECLINED
    canvas = Canvas(input.shapes, drawing.SHOT.dtype, input.layout, context)
    canvas.paste(canvas.view_of(converted_batch(input, drawing.SHOT.dtype, context)))
    steps = factor.astype(np.float32)
    noise = drawing.Drawn(drawing.SHOT, context.keys(seed), input.shapes, (steps,))
    noise.make(canvas.tasks, Box.whole(input.shapes), canvas.view)
    return converted_batch(canvas.finished(), input.dtype, context)


def add_sprinkling(tasks: DeviceTasks, jobs: np.ndarray, values: View, target: View) -> None:
    tasks.launch_between(kernels.sprinkle, np.ones(len(jobs), np.int64), jobs, values, target)
