"""Copies a box of items between strided views, with a thread for each item."""

import numpy as np

from feedline._compiler.kernel import record
from feedline._compiler.language import Record, span_of
from feedline._cuda.kernels.base import EXTENT, device_kernel, elements, split_index
from feedline._imaging.copying import region


@device_kernel(record(threads=np.int64, source=EXTENT, target=EXTENT, box=region.JOB))
def copy_region(job: Record, index: int) -> None:
    box, source, target = job.box, job.source, job.target
    read, write = box.source_start, box.target_start
    for axis in range(box.axes - 1, -1, -1):
        index, place = split_index(index, span_of(box.shape)[axis])
        read += place * span_of(box.source_strides)[axis]
        write += place * span_of(box.target_strides)[axis]
    if box.item_size == 1:
        elements(target, np.int8)[write] = elements(source, np.int8)[read]
    elif box.item_size == 2:
        elements(target, np.int16)[write >> 1] = elements(source, np.int16)[read >> 1]
    elif box.item_size == 4:
        elements(target, np.int32)[write >> 2] = elements(source, np.int32)[read >> 2]
    else:
        elements(target, np.int64)[write >> 3] = elements(source, np.int64)[read >> 3]
