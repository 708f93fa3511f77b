"""Mixes channels, changes the sample rate with a windowed sinc, and converts the element type."""

import numpy as np

from feedline._codecs.audio.resampling.sinc import PHASE_BITS, PHASES, fill_table, weights_from
from feedline._compiler.kernel import DONE, carve, kernel, record, round_up
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    clamp,
    clear,
    convert,
    copy,
    inline,
    load,
    multiply_add,
    reinterpret,
    round_away,
    shuffler,
    span_at,
    splat,
    store,
    subroutine,
)
from feedline._compiler.routines.pair_shuffles import evens, odds

JOB = record(
    channels=np.int64,  # of the target
    mixed=np.int64,  # source channels that are added into each of those
    step=np.float64,  # source frames per target frame
    stretch=np.float64,  # of the filter: 1, or `step` if that is more and aliases are unwanted
    lobes=np.int64,
    curve=np.int64,  # the address of `sinc.curve(lobes)`
    curve_size=np.int64,
    gain=np.float64,  # applied to the source, before it is filtered
    bias=np.float64,
    centre=np.float64,  # the target's value for silence, if it holds integers
    lowest=np.float64,  # its range; both are zero for floats
    highest=np.float64,
    is_copy=np.int64,
)

_POINT = 32  # positions are fixed-point numbers
_BETWEEN = 1 << (_POINT - PHASE_BITS)
_CHUNK = 256
WIDEST_TABLE = 32  # a filter that is stretched further has its weights worked out as they are used

_fronts = shuffler(half + lane for half in (0, LANES) for lane in range(LANES // 2))
_backs = shuffler(half + lane for half in (0, LANES) for lane in range(LANES // 2, LANES))


def work_size(step: float, lobes: int) -> int:
    taps = 2 * int(lobes * min(max(step, 1), WIDEST_TABLE)) + 4 * LANES
    return 4 * (_CHUNK * LANES + (2 * PHASES + 1) * taps + int(min(step, _CHUNK) * _CHUNK) + _CHUNK)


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
def _weigh_one(table: Span, taps: int, line: Span, position: int) -> Vector:
    """Return partial sums of one output."""
    frames = line[position >> _POINT :]
    row = table[((position >> (_POINT - PHASE_BITS)) & (PHASES - 1)) * 2 * taps :]
    between = np.float32(position & (_BETWEEN - 1))
    total = splat(-0.0, np.float32, LANES)
    for tap in range(0, taps, LANES):
        slopes = load(row, 2 * tap + LANES, LANES)
        weights = multiply_add(slopes, between, load(row, 2 * tap, LANES))
        total = multiply_add(weights, load(frames, tap, LANES), total)
    return total


@inline
def _weigh(table: Span, taps: int, line: Span, position: int, step: int, sums: Span) -> None:
    """Leave half a vector of partial sums for each output."""
    for place in range(0, len(sums), LANES):
        one = _weigh_one(table, taps, line, position)
        other = _weigh_one(table, taps, line, position + step)
        store(sums, place, _fronts(one, other) + _backs(one, other))
        position += 2 * step


@subroutine
def _filter(job: Record, table: Span, line: Span, start: float, count: int, sums: Span) -> None:
    """Put `count` outputs in `sums`. The first lies `start` after the middle of the first taps."""
    taps, partial_sums = len(table) // (2 * PHASES), sums[: (count + 1) // 2 * LANES]
    position = int(start * (1 << _POINT))
    step = int(min(job.step, _CHUNK) * (1 << _POINT) + 0.5)
    # At the default quality, these lengths serve a higher rate and a slightly lower one.
    if taps == 32:
        _weigh(table, 32, line, position, step, partial_sums)
    elif taps == 32 + LANES:
        _weigh(table, 32 + LANES, line, position, step, partial_sums)
    else:
        _weigh(table, taps, line, position, step, partial_sums)
    # Adding neighbours, over and over, sums whole vectors of outputs at once.
    size = round_up(count, LANES) * LANES // 2
    while size >= 2 * round_up(count, LANES):
        size //= 2
        for place in range(0, size, LANES):
            one, other = load(sums, 2 * place, LANES), load(sums, 2 * place + LANES, LANES)
            store(sums, place, evens(one, other) + odds(one, other))


@subroutine
def _weigh_widely(
    job: Record, points: Span, source: Span, channel: int, position: float, line: Span
) -> float:
    """Return one output of a filter that is too long for a table, and may outreach the source."""
    reach, frames = job.lobes * job.stretch, len(source) // (job.channels * job.mixed)
    end, total = np.int64(min(position + reach + 1, frames)), 0.0
    for first in range(np.int64(max(position - reach, 0)), end, _CHUNK):
        _fetch(job, source, channel, first, _CHUNK, line)
        sums = splat(0.0, np.float32, LANES)
        for tap in range(0, _CHUNK, LANES):
            weights = weights_from(points, first + tap - position, job.stretch)
            sums = multiply_add(weights, load(line, tap, LANES), sums)
        store(line, 0, sums)
        for lane in range(LANES):
            total += line[lane]
    return total


@subroutine
def deliver(job: Record, values: Span, target: Span) -> None:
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
    points = reinterpret(span_at(job.curve, job.curve_size), np.float32)
    has_table = job.step != 1 and job.stretch <= WIDEST_TABLE
    reach = int(np.ceil(job.lobes * job.stretch)) if has_table else 0  # frames to each side
    taps = round_up(2 * reach, LANES)
    front, rest = carve(work, 4 * _CHUNK * LANES)
    middle, rest = carve(rest, 8 * PHASES * taps)
    sums, line = reinterpret(front, np.float32), reinterpret(rest, np.float32)
    table = reinterpret(middle, np.float32)
    fill_table(points, job.stretch, reach, taps, 1 / _BETWEEN, table)
    frames, chunk = len(target) // job.channels, _CHUNK if job.step <= _CHUNK else 1
    for first in range(0, frames, chunk):
        count, position = min(chunk, frames - first), first * job.step
        whole, needed = int(position), int((count - 1) * job.step) + 2 + taps
        for channel in range(job.channels):
            if has_table:
                _fetch(job, source, channel, whole + 1 - reach, needed, line)
                _filter(job, table, line, position - whole, count, sums)
            elif job.step == 1:
                _fetch(job, source, channel, first, count, sums)
            else:
                for frame in range(count):
                    place = position + frame * job.step
                    sums[frame] = _weigh_widely(job, points, source, channel, place, line)
            deliver(job, sums[:count], target[first * job.channels + channel :])
    return DONE
