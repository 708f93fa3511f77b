"""Fills in the part of each job that says how its box lies in the source and in the target."""

import numpy as np

from feedline._compiler.kernel import record
from feedline._compiler.language import Record, Span, inline, span_of, trailing_zeros

PLAIN_AXIS = record(count=np.int64, source_stride=np.int64, target_stride=np.int64)

BOXES = record(
    ndim=np.int64,
    roles=(np.int64, 5),  # the axis of the rows, columns, channels, inner and outer planes, or -1
    source_item_size=np.int64,
    target_item_size=np.int64,
    blend_rows=np.int64,  # kernels for the source's and the target's element type
    store_rows=np.int64,
)
"""What all the tasks share. Their own values come as these tables, end to end: added channels,
source starts, target starts, shapes, source strides and target strides."""


@inline
def _describe_axis(axis: Record, boxes: Record, role: int, row: Span, apart: int) -> None:
    number = span_of(boxes.roles)[role]
    axis.count, axis.source_stride, axis.target_stride = 1, 0, 0
    if number >= 0:
        axis.count = row[number]
        axis.source_stride = row[number + apart] >> trailing_zeros(boxes.source_item_size)
        axis.target_stride = row[number + 2 * apart] >> trailing_zeros(boxes.target_item_size)


@inline
def describe_box(job: Record, boxes: Record, tables: Span, task: int, count: int) -> int:
    """Give a job its starts and strides in elements, and return how many channels it stores."""
    job.blend_rows, job.store_rows = boxes.blend_rows, boxes.store_rows
    job.source_start = tables[count + task] >> trailing_zeros(boxes.source_item_size)
    job.target_start = tables[2 * count + task] >> trailing_zeros(boxes.target_item_size)
    row, apart = tables[3 * count + task * boxes.ndim :], count * boxes.ndim
    _describe_axis(job.rows, boxes, 0, row, apart)
    _describe_axis(job.columns, boxes, 1, row, apart)
    _describe_axis(job.channels, boxes, 2, row, apart)
    _describe_axis(job.inner, boxes, 3, row, apart)
    _describe_axis(job.outer, boxes, 4, row, apart)
    return job.channels.count + tables[task]
