"""Mixes channels, changes the sample rate with a windowed sinc, and converts the element type."""

import functools

import numpy as np

from feedline._compiler.kernel import DONE, carve, kernel, record, round_up
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    clamp,
    clear,
    convert,
    copy,
    inline,
    load,
    multiply_add,
    reinterpret,
    round_away,
    span_at,
    splat,
    store,
    subroutine,
)
from feedline._compiler.routines.pair_shuffles import evens, odds
from feedline._core.data import buffers

JOB = record(
    channels=np.int64,  # of the target
    mixed=np.int64,  # source channels that are added into each of those
    step=np.float64,  # source frames per target frame
    lobes=np.int64,
    filter=np.int64,  # the address of `filter_table(lobes)`
    gain=np.float64,  # applied to the source, before it is filtered
    bias=np.float64,
    centre=np.float64,  # the target's value for silence, if it holds integers
    lowest=np.float64,  # its range; both are zero for floats
    highest=np.float64,
    is_copy=np.int64,
)

_PHASE_BITS = 5
_PHASES = 1 << _PHASE_BITS  # weights between these are interpolated
_POINT = 32  # positions are fixed-point numbers
_BETWEEN = 1 << (_POINT - _PHASE_BITS)
_CHUNK = 256


@functools.cache
def filter_table(lobes: int) -> np.ndarray:
    """Return the weights for each phase, each vector of them followed by its slope."""
    taps = np.arange(round_up(2 * lobes, LANES)) + 1 - lobes
    distances = taps - np.arange(_PHASES + 1)[:, None] / _PHASES
    window = np.cos(np.pi / 2 * distances / (lobes + 0.5 / _PHASES)) ** 2
    weights = np.sinc(distances) * window * (np.abs(distances) < lobes)
    vectors = weights.reshape(_PHASES + 1, -1, LANES)
    pairs = np.stack([vectors[:-1], np.diff(vectors, axis=0) / _BETWEEN], axis=2)
    table = buffers.allocate(4 * pairs.size).view(np.float32)
    table[:] = pairs.ravel()
    return table


def work_size(step: float, lobes: int) -> int:
    return 4 * (_CHUNK * LANES + int(min(step, _CHUNK) * _CHUNK) + 2 * lobes + 4 * LANES + _CHUNK)


@subroutine
def _fetch(job: Record, source: Span, channel: int, first: int, count: int, line: Span) -> None:
    """Put frames of one channel in `line`, with zeros for those outside the source."""
    mixed, pitch = job.mixed, job.channels * job.mixed
    gain, bias = np.float32(job.gain / mixed), np.float32(job.bias)
    place, end = max(-first, 0), min(count, len(source) // pitch - first)
    if end - place < count:
        clear(line, count)
    while pitch == 1 and place + LANES <= end:
        values = convert(load(source, first + place, LANES), np.float32)
        store(line, place, values * gain + bias)
        place += LANES
    while pitch == 2 and place + LANES <= end:
        one = convert(load(source, 2 * (first + place), LANES), np.float32)
        other = convert(load(source, 2 * (first + place) + LANES, LANES), np.float32)
        left, right = evens(one, other), odds(one, other)
        values = left + right if mixed == 2 else right if channel else left
        store(line, place, values * gain + bias)
        place += LANES
    for frame in range(place, end):
        total = np.float32(0)
        for part in range(mixed):
            total += np.float32(source[(first + frame) * pitch + channel + part])
        line[frame] = total * gain + bias


@inline
def _weigh(table: Span, taps: int, line: Span, position: int, step: int, sums: Span) -> None:
    """Leave a vector of partial sums for each output."""
    for place in range(0, len(sums), LANES):
        first, row = position >> _POINT, ((position >> (_POINT - _PHASE_BITS)) % _PHASES) * taps
        between = np.float32(position % _BETWEEN)
        total = splat(-0.0, np.float32, LANES)
        for tap in range(0, taps, LANES):
            pair = 2 * (row + tap)
            slopes = load(table, pair + LANES, LANES)
            weights = multiply_add(slopes, between, load(table, pair, LANES))
            total = multiply_add(weights, load(line, first + tap, LANES), total)
        store(sums, place, total)
        position += step


@subroutine
def _filter(job: Record, line: Span, start: float, count: int, sums: Span) -> None:
    """Put `count` outputs in `sums`. The first lies `start` after the middle of the first taps."""
    taps = round_up(2 * job.lobes, LANES)
    table = reinterpret(span_at(job.filter, 8 * _PHASES * taps), np.float32)
    position = int(start * (1 << _POINT))
    step = int(min(job.step, _CHUNK) * (1 << _POINT) + 0.5)
    if taps == 32:  # the default quality, which gets a loop with constant bounds
        _weigh(table, 32, line, position, step, sums[: count * LANES])
    else:
        _weigh(table, taps, line, position, step, sums[: count * LANES])
    # Adding neighbours, over and over, sums whole vectors of outputs at once.
    size = round_up(count, LANES) * LANES
    while size >= 2 * round_up(count, LANES):
        size //= 2
        for place in range(0, size, LANES):
            one, other = load(sums, 2 * place, LANES), load(sums, 2 * place + LANES, LANES)
            store(sums, place, evens(one, other) + odds(one, other))


@subroutine
def _deliver(job: Record, values: Span, target: Span) -> None:
    pitch, centre, lowest, highest = job.channels, job.centre, job.lowest, job.highest
    if highest:
        whole = len(values) - len(values) % LANES if pitch == 1 and highest < 1 << 16 else 0
        for frame in range(0, whole, LANES):
            levels = clamp(load(values, frame, LANES) + centre, lowest, highest)
            store(target, frame, convert(round_away(levels), target))
        for frame in range(whole, len(values)):
            value = min(max(lowest, values[frame] + centre), highest)
            target[frame * pitch] = np.int64(value + np.copysign(0.5, value))
    elif pitch == 1:
        copy(target, values, len(values))
    else:
        for frame in range(len(values)):
            target[frame * pitch] = values[frame]


@kernel(JOB)
def resample_sound(job: Record, source: Span, target: Span, work: Span) -> int:
    if job.is_copy or not len(target):
        copy(target, source, len(target))
        return DONE
    front, rest = carve(work, 4 * _CHUNK * LANES)
    sums, line = reinterpret(front, np.float32), reinterpret(rest, np.float32)
    frames, chunk = len(target) // job.channels, _CHUNK if job.step <= _CHUNK else 1
    for first in range(0, frames, chunk):
        count, position = min(chunk, frames - first), first * job.step
        whole = np.int64(position)
        reach = np.int64((count - 1) * job.step) + 2 + round_up(2 * job.lobes, LANES)
        for channel in range(job.channels):
            if job.step == 1:
                _fetch(job, source, channel, first, count, sums)
            else:
                _fetch(job, source, channel, whole + 1 - job.lobes, reach, line)
                _filter(job, line, position - whole, count, sums)
            _deliver(job, sums[:count], target[first * job.channels + channel :])
    return DONE
