"""What the kernels with a thread for each pixel share: loading, the epilogue and storing.

They work on three channels at a time. Element types are chosen as a kernel runs: the threads of a
launch all take the same branch, and each kernel is compiled once.
"""

from typing import Any

import numpy as np

from feedline._compiler.kernel import record
from feedline._compiler.language import (
    Block,
    Record,
    Span,
    Vector,
    convert,
    inline,
    load,
    span_of,
    splat,
    stack,
    store,
)
from feedline._cuda.kernel import elements, split_index
from feedline._imaging.epilogue.formula import EPILOGUE, evaluate, mixed, operations_of, weights_of

TYPES = tuple(map(np.dtype, ["uint8", "float32", "float16", "int16", "uint16", "int8"]))
_UINT8, _FLOAT32, _FLOAT16, _INT16, _UINT16 = range(5)

OUTER, INNER, ROWS, COLUMNS, CHANNELS = range(5)

VIEW = record(
    address=np.int64,
    size=np.int64,
    start=np.int64,  # in elements, as are the strides
    strides=(np.int64, 5),
    type=np.int64,  # its place in TYPES
)


def pixel_job(**fields: Any) -> np.dtype:
    """Return the job of a kernel that makes a box of `shape`, and stores it through `epilogue`."""
    return record(
        threads=np.int64, shape=(np.int64, 5), source=VIEW, target=VIEW, epilogue=EPILOGUE, **fields
    )


@inline
def real(value: float) -> Vector:
    return splat(value, np.float32, 1)


@inline
def black() -> Block:
    return stack(real(0), real(0), real(0))


@inline
def place_of(job: Record, index: int) -> tuple[int, int, int, int]:
    """Return a thread's pixel: its outer and inner plane, row and column."""
    shape = span_of(job.shape)
    rest, x = split_index(index, shape[COLUMNS])
    rest, y = split_index(rest, shape[ROWS])
    outer, inner = split_index(rest, shape[INNER])
    return outer, inner, y, x


@inline
def offset_of(view: Record, place: tuple[int, int, int, int]) -> int:
    strides = span_of(view.strides)
    planes = place[OUTER] * strides[OUTER] + place[INNER] * strides[INNER]
    return view.start + planes + place[ROWS] * strides[ROWS] + place[COLUMNS] * strides[COLUMNS]


@inline
def _load_three(values: Span, first: int, second: int, third: int) -> Block:
    loaded = stack(load(values, first, 1), load(values, second, 1), load(values, third, 1))
    return convert(loaded, np.float32)


@inline
def load_pixel(job: Record, at: int, channel: int) -> Block:
    """Return three of the source's channels. Past the last, that one repeats."""
    view, last = job.source, span_of(job.shape)[CHANNELS] - 1
    apart, kind = span_of(view.strides)[CHANNELS], view.type
    first, second = at + min(channel, last) * apart, at + min(channel + 1, last) * apart
    third = at + min(channel + 2, last) * apart
    if kind == _UINT8:
        return _load_three(elements(view, np.uint8), first, second, third)
    if kind == _FLOAT32:
        return _load_three(elements(view, np.float32), first, second, third)
    if kind == _FLOAT16:
        return _load_three(elements(view, np.float16), first, second, third)
    if kind == _INT16:
        return _load_three(elements(view, np.int16), first, second, third)
    if kind == _UINT16:
        return _load_three(elements(view, np.uint16), first, second, third)
    return _load_three(elements(view, np.int8), first, second, third)


@inline
def _store_value(view: Record, at: int, value: Vector) -> None:
    if view.type == _FLOAT32:
        store(elements(view, np.float32), at, value)
    elif view.type == _FLOAT16:
        store(elements(view, np.float16), at, convert(value, np.float16))
    elif view.type == _INT16 or view.type == _UINT16:
        store(elements(view, np.int16), at, convert(value, np.int16))
    else:
        store(elements(view, np.int8), at, convert(value, np.int8))


@inline
def _applied(operation: Record, value: Vector, pixel: Block, mixes: bool) -> Vector:
    return evaluate(operation, mixed(weights_of(operation), pixel) if mixes else value)


@inline
def stored_channels(job: Record) -> int:
    return span_of(job.shape)[CHANNELS] + job.epilogue.extra_channels


@inline
def store_pixel(job: Record, place: tuple[int, int, int, int], channel: int, pixel: Block) -> None:
    """Take three channels through the epilogue, and store those that the target has."""
    epilogue, zero = job.epilogue, real(0)
    made, count = span_of(job.shape)[CHANNELS] - channel, stored_channels(job) - channel
    pixel = stack(
        pixel[0] if made > 0 else zero,
        pixel[1] if made > 1 else zero,
        pixel[2] if made > 2 else zero,
    )
    for step in range(epilogue.steps):
        operations = operations_of(epilogue, step)[channel:]
        mixes = channel == 0 and operations[0].mixes != 0
        pixel = stack(
            _applied(operations[0], pixel[0], pixel, mixes),
            _applied(operations[1], pixel[1], pixel, mixes) if count > 1 else zero,
            _applied(operations[2], pixel[2], pixel, mixes) if count > 2 else zero,
        )
    apart = span_of(job.target.strides)[CHANNELS]
    at = offset_of(job.target, place) + channel * apart
    _store_value(job.target, at, pixel[0])
    if count > 1:
        _store_value(job.target, at + apart, pixel[1])
    if count > 2:
        _store_value(job.target, at + 2 * apart, pixel[2])
