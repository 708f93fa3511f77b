"""Kernels that turn a warp's list of places, which they get as work memory, into pixels.

Whatever the places are, every read is kept within the part of the source that the job names.
"""

from typing import NamedTuple

import numpy as np

from feedline._compiler.kernel import DONE, kernel
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    absolute,
    clamp,
    convert,
    copy,
    gather_at,
    gather_runs,
    inline,
    lanes_above,
    load,
    maximum,
    multiply_add,
    prefetch,
    reinterpret,
    round_away,
    round_down,
    round_to_even,
    select,
    shuffler,
    span_at,
    span_of,
    splat,
    store,
    subroutine,
)
from feedline._imaging.borders import CONSTANT, folded, repeats
from feedline._imaging.warps.kernel import FRAMED, JOB, MOST_TAPS, OUTSIDE, POINTS

_OFFSETS, _TAPS = 3 * POINTS, 4 * POINTS  # where the work memory has room for them
_FARTHEST = float(1 << 24)

_ROWS_AHEAD = 4  # to prefetch, since the processor cannot foresee slanted reads
_FOURFOLD = 4 * LANES
_each_four_times = shuffler(lane // 4 for lane in range(_FOURFOLD))
_for_each_pixel = shuffler(lane % 4 for lane in range(_FOURFOLD))
_first_bytes, _first_two_bytes, _first_three_bytes = (
    shuffler(4 * (at // size) % (4 * LANES) + at % size for at in range(4 * LANES))
    for size in (1, 2, 3)
)


@inline
def _store_words(target: Span, pixel: int, words: Vector, size: int) -> None:
    """Store the first `size` bytes of each 32-bit word. What follows them is overwritten."""
    packed = reinterpret(words, np.uint8)
    if size == 3:
        packed = _first_three_bytes(packed, packed)
    elif size == 1:
        packed = _first_bytes(packed, packed)
    elif size == 2:
        packed = _first_two_bytes(packed, packed)
    store(target, pixel * size, packed)


@inline
def _folded(index: Vector, size: int, border: int) -> Vector:
    """Return the pixels that a repeating border shows at these positions."""
    return folded(clamp(index, -_FARTHEST, _FARTHEST), size, border)


class Axis(NamedTuple):
    """What inner loops need of a source axis, where they can keep it in registers."""

    size: int
    stride: int
    first: float
    last: float  # of the part at hand, counting from its first
    edge: float  # the last of the whole


@inline
def _axis(job: Record, number: int) -> Axis:
    axis = span_of(job.axes)[number]
    first, last, edge = axis.source_first, axis.source_count - 1, axis.size - 1
    return Axis(axis.size, axis.source_stride, float(first), float(last), float(edge))


@inline
def _offsets(index: Vector, axis: Axis, border: int) -> Vector:
    """Return the byte offsets of whole positions along an axis; -1 where the fill shows."""
    if repeats(border):
        index = _folded(index, axis.size, border)
    offsets = convert(clamp(index - axis.first, 0, axis.last), np.int32) * axis.stride
    if border == CONSTANT:
        return select(clamp(index, 0, axis.edge) == index, offsets, -1)
    if border == FRAMED:
        return select(index < OUTSIDE / 2, offsets | -1, offsets)
    return offsets


@inline
def _sum_of_offsets(first: Vector, second: Vector) -> Vector:
    return (first + second) | ((first | second) >> 31)


@kernel(JOB)
def copy_nearest(job: Record, source: Span, target: Span, work: Span) -> int:
    """Copy the pixel that holds each place, whatever its type."""
    count, size, border = job.width * job.height, job.pixel_size, job.border
    places, offsets = reinterpret(work, np.float32), reinterpret(work, np.int32)[_OFFSETS:]
    readable, has_depth = reinterpret(work, np.int32), job.dimensions == 3
    axes = _axis(job, 0), _axis(job, 1), _axis(job, 2)
    for at in range(0, count, LANES):
        x, y = round_down(load(places, at, LANES)), round_down(load(places, POINTS + at, LANES))
        found = _sum_of_offsets(_offsets(x, axes[0], border), _offsets(y, axes[1], border))
        if has_depth:
            z = round_down(load(places, 2 * POINTS + at, LANES))
            found = _sum_of_offsets(found, _offsets(z, axes[2], border))
        store(offsets, at, found)
        store(readable, at, maximum(found, 0))
    fill = span_at(job.fill, max(size, 16))
    if size <= 4:
        word = reinterpret(fill, np.int32)[0]
        for at in range(0, count, LANES):
            prefetch(source, readable[at] + _ROWS_AHEAD * axes[1].stride)
            words = gather_at(source, readable, at, np.int32, LANES)
            shows_source = splat(0, np.int32, LANES) <= load(offsets, at, LANES)
            _store_words(target, at, select(shows_source, words, word), size)
        return DONE
    for at in range(count):
        pixel = source[offsets[at] :] if offsets[at] >= 0 else fill
        if size <= 16:  # with a constant size, a copy is a load and a store instead of a call
            copy(target[at * size :], pixel, 16)
        else:
            copy(target[at * size :], pixel, size)
    return DONE


@inline
def _choose_pairs(job: Record, number: int, places: Span, offsets: Span) -> None:
    """Add each place's first of two adjacent pixels to `offsets`, and make it count from there."""
    axis = span_of(job.axes)[number]
    margin, first, stride = job.border == CONSTANT, axis.source_first, axis.source_stride
    low, high, last = -int(margin), axis.size - 1 + margin, first + max(axis.source_count - 2, 0)
    size, border = axis.size, job.border
    for at in range(0, job.width * job.height, LANES):
        place = load(places, number * POINTS + at, LANES) - 0.5
        if repeats(border):  # between pixels too, a mirror image is the image at folded places
            place = _folded(place, size, border)
        if border == FRAMED:
            place = select(place < OUTSIDE / 2, place, clamp(place, low, high))
        else:
            place = clamp(place, low, high)
        pair = clamp(round_down(place), first, last)
        store(places, number * POINTS + at, place - pair)
        found = convert(pair - first, np.int32) * stride
        store(offsets, at, found + load(offsets, at, LANES) if number else found)


@inline
def _pair_weights(distance: Vector, has_second: bool) -> tuple[Vector, Vector]:
    second = maximum(np.float32(has_second) - absolute(distance - 1), 0)
    return maximum(1 - absolute(distance), 0), second


@inline
def _channel(words: Vector, shift: int) -> Vector:
    return convert((words >> shift) & 255, np.float32)


@kernel(JOB)
def blend_bytes(job: Record, source: Span, target: Span, work: Span) -> int:
    """Interpolate linearly in a uint8 image of up to four channels, unless it wraps around.

    One load fetches two neighbours, with all their channels. At the edge they are the last two
    inside, and the weight that they do not take goes to the fill.
    """
    places, offsets = reinterpret(work, np.float32), reinterpret(work, np.int32)[_OFFSETS:]
    _choose_pairs(job, 0, places, offsets)
    _choose_pairs(job, 1, places, offsets)
    axes, channels = span_of(job.axes), job.channels
    is_wide, is_tall = axes[0].size > 1, axes[1].size > 1
    ahead = _ROWS_AHEAD * axes[1].source_stride
    below, fill = source[axes[1].source_stride * is_tall :], span_at(job.fill, channels)
    half = splat(0.5 + job.nudge, np.float32, LANES)
    for at in range(0, job.width * job.height, LANES):
        left, right = _pair_weights(load(places, at, LANES), is_wide)
        up, down = _pair_weights(load(places, POINTS + at, LANES), is_tall)
        outside = 1 - (left + right) * (up + down)
        weights = left * up, right * up, left * down, right * down
        prefetch(below, offsets[at] + ahead)
        upper = gather_at(source, offsets, at, np.uint64, LANES)
        lower = gather_at(below, offsets, at, np.uint64, LANES)
        corners = (
            convert(upper, np.int32),
            convert(upper >> 8 * channels, np.int32),
            convert(lower, np.int32),
            convert(lower >> 8 * channels, np.int32),
        )
        words = splat(0, np.int32, LANES)
        for channel in range(channels):
            shift = 8 * channel
            total = multiply_add(outside, fill[channel], half)
            total = multiply_add(_channel(corners[0], shift), weights[0], total)
            total = multiply_add(_channel(corners[1], shift), weights[1], total)
            total = multiply_add(_channel(corners[2], shift), weights[2], total)
            total = multiply_add(_channel(corners[3], shift), weights[3], total)
            words |= convert(total, np.int32) << shift
        _store_words(target, at, words, channels)
    return DONE


@inline
def _tap_weight(distance: Vector, taps: int, a: float) -> Vector:
    if taps == 2:
        return 1 - distance
    near = (distance * (a + 2) - (a + 3)) * distance * distance + 1
    far = ((distance * a - 5 * a) * distance + 8 * a) * distance - 4 * a
    return select(distance <= 1, near, far)


@inline
def tap_place(place: Vector, taps: int) -> Vector:
    """Return a place as `tap_at` takes it: within reach, and from a pixel's centre if it blends."""
    place = clamp(place, -_FARTHEST, _FARTHEST)
    return place - 0.5 if taps > 1 else place


@inline
def tap_at(place: Vector, tap: int, taps: int, cubic: float) -> tuple[Vector, Vector]:
    """Return the index and the weight of one of the `taps` pixels around a place on an axis."""
    index = round_down(place) + (tap - (taps == 4))
    return index, _tap_weight(absolute(place - index), taps, cubic) if taps > 1 else index * 0 + 1


@inline
def faded(total: Vector, fill: Vector, share: Vector) -> Vector:
    """Turn a blend in which the fill has this share into one with black, blended with the fill."""
    return (total - fill * share - fill) * (1 - share) + fill


@subroutine
def _list_taps(job: Record, at: int, places: Span, offsets: Span, weights: Span) -> int:
    """List a vector of offsets and one of weights for each tap of LANES places; count them."""
    taps, border, count = job.taps, job.border, 1
    store(offsets, 0, splat(0, np.int32, LANES))
    store(weights, 0, splat(1, np.float32, LANES))
    for number in range(job.dimensions):
        place, axis = tap_place(load(places, number * POINTS + at, LANES), taps), _axis(job, number)
        for tap in range(taps - 1, -1, -1):  # the first comes last, as it overwrites its inputs
            index, weight = tap_at(place, tap, taps, job.cubic)
            offset = _offsets(index, axis, border)
            for known in range(0, count * LANES, LANES):
                new = known + tap * count * LANES
                store(offsets, new, _sum_of_offsets(load(offsets, known, LANES), offset))
                store(weights, new, load(weights, known, LANES) * weight)
        count *= taps
    return count


@kernel(JOB)
def blend(job: Record, source: Span, target: Span, work: Span) -> int:
    """Interpolate in float32, for any types, channels, dimensions, filter and border.

    A load fetches four channels of a pixel. Where it has fewer, what comes of the rest is stored
    too, and then overwritten by the next pixel's first four.
    """
    places, whole_numbers = reinterpret(work, np.float32), reinterpret(work, np.int32)
    offsets, weights = whole_numbers[_TAPS:], places[_TAPS + MOST_TAPS * LANES :]
    readable, spare = whole_numbers[_OFFSETS:], reinterpret(weights[MOST_TAPS * LANES :], target)
    channels, low, high = job.channels, job.low, job.high
    across, down = _axis(job, 0).stride, _axis(job, 1).stride
    fills = reinterpret(span_at(job.fill, 4 * (channels + 3)), np.float32)
    for at in range(0, job.width * job.height, LANES):
        end, signs = (
            LANES * _list_taps(job, at, places, offsets, weights),
            splat(0, np.int32, LANES),
        )
        for tap in range(0, end, LANES):
            signs |= load(offsets, tap, LANES)
            store(readable, tap, maximum(load(offsets, tap, LANES), 0))
        for line in range(0, LANES * across, 64):
            prefetch(reinterpret(source, np.uint8), readable[0] + _ROWS_AHEAD * down + line)
        shows_fill = lanes_above(signs >> 31 & 1, 0)
        for channel in range((channels - 1) & -4, -1, -4):
            plane, total = reinterpret(source[channel:], np.uint8), splat(0, np.float32, _FOURFOLD)
            four = load(fills, channel, 4)
            fill, filled = _for_each_pixel(four, four), total
            for tap in range(0, end, LANES):
                values = convert(gather_runs(plane, readable, tap, source, LANES, 4), np.float32)
                weight = load(weights, tap, LANES)
                each = _each_four_times(weight, weight)
                if shows_fill:
                    offset = load(offsets, tap, LANES)
                    is_fill = _each_four_times(offset, offset) < 0
                    values, filled = (
                        select(is_fill, fill, values),
                        filled + select(is_fill, each, 0),
                    )
                total = multiply_add(values, each, total)
            if job.fades:
                total = faded(total, fill, filled)
            if low < high:
                total = clamp(total + job.nudge, low, high)
                total = round_to_even(total) if job.halves_to_even else round_away(total)
            store(spare, 0, convert(total, target))
            for lane in range(LANES):
                copy(target[(at + lane) * channels + channel :], spare[4 * lane :], 4)
    return DONE
