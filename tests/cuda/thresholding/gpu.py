import numpy as np

from feedline._core.graph.device_forms import DECLINED
from feedline._imaging.recipes.gpu import put_extents
from feedline._operators.gpu import Arrays
from thresholding.gpu_kernels import zero_under_level


def threshold(input, level, /, *, context):
    if input.dtype != np.uint8:
        return DECLINED
    arrays = Arrays(len(input), context)
    output = arrays.submission.new_batch(input.shapes, input.dtype, input.layout)
    jobs = zero_under_level.jobs(len(input), threads=input.volumes, level=level.flat())
    put_extents(jobs["source"], arrays.view_of(input).memory)
    put_extents(jobs["target"], arrays.view_of(output).memory)
    arrays.submission.launch(zero_under_level, jobs)
    arrays.submission.send()
    return output
