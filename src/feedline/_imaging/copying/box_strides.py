"""Fills in the part of each job that says how its box lies in the source and in the target."""

from typing import Any, NamedTuple

import numpy as np

from feedline._compiler.kernel import record
from feedline._compiler.language import Record, Span, inline, reinterpret, trailing_zeros

PLAIN_AXIS = record(count=np.int64, source_stride=np.int64, target_stride=np.int64)

BOXES = record(
    ndim=np.int64,
    row_axis=np.int64,  # each is -1 if the samples have no such axis
    column_axis=np.int64,
    channel_axis=np.int64,
    inner_axis=np.int64,  # these two are of planes, such as slices and frames
    outer_axis=np.int64,
    source_item_size=np.int64,
    target_item_size=np.int64,
    blend_rows=np.int64,  # kernels for the source's and the target's element type
    store_rows=np.int64,
)
"""What all the tasks share."""


class BoxTables(NamedTuple):
    """What differs between tasks: arrays in Python, and spans in a kernel. Places are in bytes."""

    added_channels: Any  # these three have a value for each task
    source_starts: Any
    target_starts: Any
    shapes: Any  # and these a value for each task and axis
    source_strides: Any
    target_strides: Any


@inline
def _take(values: Span, count: int) -> tuple[Span, Span]:
    return values[:count], values[count:]


@inline
def split_tables(joined: Span, tasks: int, ndim: int) -> BoxTables:
    """Return the tables that `run_once` has laid end to end."""
    added_channels, rest = _take(reinterpret(joined, np.int64), tasks)
    source_starts, rest = _take(rest, tasks)
    target_starts, rest = _take(rest, tasks)
    shapes, rest = _take(rest, tasks * ndim)
    source_strides, target_strides = _take(rest, tasks * ndim)
    return BoxTables(
        added_channels, source_starts, target_starts, shapes, source_strides, target_strides
    )


@inline
def _in_elements(size: int, item_size: int) -> int:
    return size >> trailing_zeros(item_size)  # a power of two, and dividing is slower


@inline
def _describe_axis(axis: Record, number: int, boxes: Record, tables: BoxTables, task: int) -> None:
    axis.count, axis.source_stride, axis.target_stride = 1, 0, 0
    if number >= 0:
        at = task * boxes.ndim + number
        axis.count = tables.shapes[at]
        axis.source_stride = _in_elements(tables.source_strides[at], boxes.source_item_size)
        axis.target_stride = _in_elements(tables.target_strides[at], boxes.target_item_size)


@inline
def describe_box(job: Record, boxes: Record, tables: BoxTables, task: int) -> int:
    """Give a job its starts and strides in elements, and return how many channels it stores."""
    job.blend_rows, job.store_rows = boxes.blend_rows, boxes.store_rows
    job.source_start = _in_elements(tables.source_starts[task], boxes.source_item_size)
    job.target_start = _in_elements(tables.target_starts[task], boxes.target_item_size)
    _describe_axis(job.rows, boxes.row_axis, boxes, tables, task)
    _describe_axis(job.columns, boxes.column_axis, boxes, tables, task)
    _describe_axis(job.channels, boxes.channel_axis, boxes, tables, task)
    _describe_axis(job.inner, boxes.inner_axis, boxes, tables, task)
    _describe_axis(job.outer, boxes.outer_axis, boxes, tables, task)
    return job.channels.count + tables.added_channels[task]
