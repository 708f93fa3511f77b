"""Short-time power spectra of a size that is a power of two, with one frame in each lane.

A real frame is transformed as a complex one of half the length, whose real parts are the even
samples, and the spectra of the even and odd samples are then told apart by their symmetry.
"""

import functools

import numpy as np

from feedline._compiler.kernel import DONE, carve, kernel, record, round_up
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    clear,
    copy,
    inline,
    load,
    load_block,
    multiply_add,
    reinterpret,
    span_at,
    square_root,
    store,
    store_block,
    subroutine,
    transpose,
)
from feedline._compiler.routines.columns import copy_rows, store_frames
from feedline._imaging.borders import CONSTANT, REFLECT_101, inside

JOB = record(
    size=np.int64,  # of the transform
    window_length=np.int64,
    step=np.int64,
    start=np.int64,  # of the first frame, which may lie before the signal
    reflects=np.int64,
    takes_root=np.int64,
    time_major=np.int64,
    window=np.int64,  # the address of float32 weights, filled up to whole vectors
    turns=np.int64,  # and those of the two `tables`
    places=np.int64,
)

Complex = tuple[Vector, Vector]


def supports(size: int) -> bool:
    return size > 1 and size.bit_count() == 1


@functools.lru_cache(16)
def tables(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the roots of unity, and where the transform leaves each bin: its bits reversed."""
    turns = np.exp(-2j * np.pi * np.arange(size) / size).astype(np.complex64)
    places = np.arange(size // 2).reshape([2] * (size.bit_length() - 2)).T.ravel()
    return turns, np.append(places, 0).astype(np.int32)


def work_size(size: int) -> int:
    return 4 * LANES * (2 * round_up(size, LANES) + 4)


@inline
def _get(values: Span, index: int) -> Complex:
    return load(values, 2 * LANES * index, LANES), load(values, 2 * LANES * index + LANES, LANES)


@inline
def _put(values: Span, index: int, number: Complex) -> None:
    store(values, 2 * LANES * index, number[0])
    store(values, 2 * LANES * index + LANES, number[1])


@inline
def _butterfly(one: Complex, other: Complex) -> tuple[Complex, Complex]:
    return (one[0] + other[0], one[1] + other[1]), (one[0] - other[0], one[1] - other[1])


@inline
def _turned(number: Complex, turns: Span, turn: int) -> Complex:
    real, imaginary = number
    cosine, sine = turns[2 * turn], turns[2 * turn + 1]
    return multiply_add(imaginary, -sine, real * cosine), multiply_add(
        real, sine, imaginary * cosine
    )


@inline
def _four_point(
    values: Span, first: int, quarter: int
) -> tuple[Complex, Complex, Complex, Complex]:
    """Return bins 0, 2, 1 and 3 of the transform of four values that lie `quarter` apart."""
    even_sum, even = _butterfly(_get(values, first), _get(values, first + 2 * quarter))
    odd_sum, odd = _butterfly(_get(values, first + quarter), _get(values, first + 3 * quarter))
    zeroth, second = _butterfly(even_sum, odd_sum)
    return (
        zeroth,
        second,
        (even[0] + odd[1], even[1] - odd[0]),
        (even[0] - odd[1], even[1] + odd[0]),
    )


@subroutine
def _transform(values: Span, count: int, turns: Span) -> None:
    """Transform `count` complex values in place, by decimation in frequency."""
    length, stride = count, 2
    while length >= 4:
        quarter = length // 4
        for group in range(0, count, length):
            for offset in range(quarter):
                first, turn = group + offset, offset * stride
                zeroth, second, lower, upper = _four_point(values, first, quarter)
                if offset:
                    second = _turned(second, turns, 2 * turn)
                    lower, upper = _turned(lower, turns, turn), _turned(upper, turns, 3 * turn)
                _put(values, first, zeroth)
                _put(values, first + quarter, second)
                _put(values, first + 2 * quarter, lower)
                _put(values, first + 3 * quarter, upper)
        length, stride = quarter, 4 * stride
    for first in range(0, count if length == 2 else 0, 2):
        total, difference = _butterfly(_get(values, first), _get(values, first + 1))
        _put(values, first, total)
        _put(values, first + 1, difference)


@inline
def _power(number: Complex) -> Vector:
    return multiply_add(number[0], number[0], number[1] * number[1]) * 0.25


@subroutine
def _real_powers(values: Span, count: int, turns: Span, places: Span, powers: Span) -> None:
    for low in range(count // 2 + 1):
        one, other = _get(values, places[low]), _get(values, places[count - low])
        evens = one[0] + other[0], one[1] - other[1]
        odds = one[1] + other[1], other[0] - one[0]
        lower, upper = _butterfly(evens, _turned(odds, turns, low))
        store(powers, low * LANES, _power(lower))
        store(powers, (count - low) * LANES, _power(upper))


@inline
def value_at(signal: Span, index: int, reflects: int) -> np.float32:
    """Return a signal's value. Beyond its ends that is its mirror image's, or else zero."""
    index = inside(index, len(signal), REFLECT_101 if reflects else CONSTANT)
    return signal[index] if index >= 0 else np.float32(0)


@subroutine
def _pad_frame(job: Record, signal: Span, start: int, frame: Span) -> None:
    """Copy a frame that may reach outside the signal."""
    length, reflects = job.window_length, job.reflects
    if start >= 0 and start + length <= len(signal):
        copy(frame, signal[start:], length)
        return
    for offset in range(length):
        frame[offset] = value_at(signal, start + offset, reflects)


@subroutine
def _load_frames(job: Record, frames: Span, pitch: int, values: Span) -> None:
    length = job.window_length
    window = reinterpret(span_at(job.window, 4 * round_up(length, LANES)), np.float32)
    for first in range(0, length, LANES):
        block = load_block(frames, first, pitch, LANES, LANES) * load(window, first, LANES)
        store_block(values, first * LANES, LANES, transpose(block))
    clear(values[length * LANES :], (job.size - length) * LANES)


@kernel(JOB)
def take_spectrogram(job: Record, source: Span, target: Span, work: Span) -> int:
    half, reach = job.size // 2, round_up(job.window_length, LANES)
    bins, frames = half + 1, len(target) // (half + 1)
    turns = reinterpret(span_at(job.turns, 8 * job.size), np.float32)
    places = reinterpret(span_at(job.places, 4 * bins), np.int32)
    front, rest = carve(work, 4 * LANES * round_up(job.size, LANES))
    values, spare = reinterpret(front, np.float32), reinterpret(rest, np.float32)
    for first in range(0, frames, LANES):
        count, start = min(LANES, frames - first), job.start + first * job.step
        if start >= 0 and start + (LANES - 1) * job.step + reach <= len(source):
            _load_frames(job, source[start:], job.step, values)
        else:
            clear(spare, LANES * reach)
            for lane in range(count):
                _pad_frame(job, source, start + lane * job.step, spare[lane * reach :])
            _load_frames(job, spare, reach, values)
        _transform(values, half, turns)
        _real_powers(values, half, turns, places, spare)
        for place in range(0, bins * LANES if job.takes_root else 0, LANES):
            store(spare, place, square_root(load(spare, place, LANES)))
        if job.time_major:
            store_frames(spare, bins, count, target[first * bins :])
        else:
            copy_rows(spare, LANES, bins, count, target[first:], frames)
    return DONE
