"""Moves a box between strided views: item by item, or pixel by pixel through an epilogue."""

import numpy as np

from feedline._compiler.kernel import record
from feedline._compiler.language import Record, span_of
from feedline._cuda.kernel import EXTENT, device_kernel, elements, split_index
from feedline._imaging.copying import region
from feedline._imaging.epilogue.gpu_kernels import (
    load_pixel,
    offset_of,
    pixel_job,
    place_of,
    store_pixel,
    stored_channels,
)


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


@device_kernel(pixel_job())
def transfer(job: Record, index: int) -> None:
    place = place_of(job, index)
    for channel in range(0, stored_channels(job), 3):
        store_pixel(job, place, channel, load_pixel(job, offset_of(job.source, place), channel))
