"""Gives each kind of picture in a batch to its kernel. A kernel is compiled only if it has work."""

import numpy as np

from feedline._codecs.images.jpeg.progressive import decode as progressive
from feedline._codecs.images.png import decode as png
from feedline._codecs.images.window_job import BASELINE, PNG, PROGRESSIVE
from feedline._core.data.tables import any_of, largest
from feedline._imaging.recipes.views import Tasks
from feedline._runtime.launch import Memory, Mender


def add_other_decoders(
    tasks: Tasks, jobs: np.ndarray, source: Memory, target: Memory, mend: Mender
) -> bool:
    """Add the stages for all but baseline JPEG, and return whether any job is left for that."""
    headers, sizes = jobs["header"], source.extents[:, 1]
    if any_of(chosen := headers["decoder"] == PROGRESSIVE):
        work = progressive.work_size(largest(sizes[chosen]), jobs[chosen])
        tasks.add(progressive.decode_progressive.address(), jobs, source, target, work, mend)
    if any_of(chosen := headers["decoder"] == PNG):
        work = png.work_size(largest(sizes[chosen]), largest(headers["width"][chosen]))
        tasks.add(png.decode_png.address(), jobs, source, target, work, mend)
    return any_of(headers["decoder"] <= BASELINE)
