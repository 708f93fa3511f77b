"""Works out the whole-number weights with which Pillow and PyTorch resize bytes along one axis.

The arithmetic is in float64 and in their order, as a weight's last bit can change a pixel.
"""

import math
from typing import NamedTuple

import numpy as np

from feedline._compiler.kernel import record
from feedline._compiler.language import Record, Span, inline, reinterpret, span_of, subroutine

# These pick one sample: by adding up the scale as Pillow does, under the output's centre or its
# start in float32 as PyTorch does, and under its start in float64 as OpenCV does.
BY_STEPS, AT_CENTRE, AT_START, AT_EXACT_START = range(4)
# These widen as an axis shrinks, and leave out what is outside the source.
BOX, TRIANGLE, HAMMING, CUBIC, LANCZOS = range(4, 9)
# These do not widen, and repeat the source's edge.
NARROW_TRIANGLE, NARROW_CUBIC = range(9, 11)

_RADII = np.array([0, 0, 0, 0, 0.5, 1, 1, 2, 3, 1, 2])

MOST_BITS = 22
"""Of a weight's fraction. With eight for a byte and two for overshoot, a sum fits in int32."""

AXIS = record(
    filter=np.int64,
    has_short_weights=np.int64,  # whether they must fit in int16, as PyTorch's do
    source_size=np.int64,
    size=np.int64,
    first=np.int64,  # the outputs wanted
    count=np.int64,
    source_first=np.int64,  # the source samples that they use
    source_count=np.int64,
    room=np.int64,  # at least the taps of any output
)


class WholeTaps(NamedTuple):
    firsts: Span  # for each output, its first source sample among those in memory
    weights: Span  # and its `support` weights, which start `room` after the previous output's
    room: int
    support: int
    bits: int


@inline
def _sinc(x: float) -> float:
    return math.sin(x * math.pi) / (x * math.pi) if x else 1.0


@inline
def _cubic(x: float, a: float) -> float:
    if x < 1:
        return ((a + 2) * x - (a + 3)) * x * x + 1
    return (((x - 5) * x + 8) * x - 4) * a if x < 2 else 0.0


@inline
def _weight(filter: int, offset: float) -> float:
    x = abs(offset)
    if filter == TRIANGLE or filter == NARROW_TRIANGLE:
        return max(1 - x, 0.0)
    if filter == CUBIC or filter == NARROW_CUBIC:
        return _cubic(x, -0.5 if filter == CUBIC else -0.75)
    if filter == BOX:
        return 1.0 if -0.5 < offset <= 0.5 else 0.0
    if filter == HAMMING:
        window = np.float32(0.54) + np.float32(0.46) * math.cos(x * math.pi)
        return 1.0 if x == 0 else float(_sinc(x) * window) if x < 1 else 0.0
    return _sinc(x) * _sinc(x / 3) if x < 3 else 0.0


@inline
def _scale(axis: Record) -> float:
    return axis.source_size / axis.size


@inline
def _stretch(axis: Record) -> float:
    return max(_scale(axis), 1.0) if axis.filter < NARROW_TRIANGLE else 1.0


@inline
def _reach(axis: Record, output: int) -> tuple[int, int]:
    """Return where an output's filter starts and ends, which may be outside the source."""
    centre, radius = (output + 0.5) * _scale(axis), span_of(_RADII)[axis.filter] * _stretch(axis)
    return int(np.floor(centre - radius + 0.5)), int(np.floor(centre + radius + 0.5))


@inline
def _inside(axis: Record, tap: int) -> int:
    return min(max(tap, 0), axis.source_size - 1)


@inline
def place_axis(axis: Record) -> None:
    """Fill in which source samples the wanted outputs use."""
    if axis.size == axis.source_size:
        axis.filter = AT_EXACT_START
    if axis.count == 0:
        axis.source_first = axis.source_count = axis.room = 0
        return
    start, end = _reach(axis, axis.first)[0], _reach(axis, axis.first + axis.count - 1)[1]
    if axis.size == axis.source_size:
        start, end = axis.first, axis.first + axis.count
    elif axis.filter < BOX:  # with room for each way's rounding
        spare = 1 + (axis.source_size >> 20)
        start, end = int(axis.first * _scale(axis)) - spare, end + spare
    axis.source_first = _inside(axis, start)
    axis.source_count = _inside(axis, end - 1) + 1 - axis.source_first
    axis.room = min(int(2 * span_of(_RADII)[axis.filter] * _stretch(axis)) + 2, axis.source_size)


@inline
def _pick(axis: Record, backwards: bool, firsts: Span) -> None:
    scale, short_scale = _scale(axis), np.float32(axis.source_size) / np.float32(axis.size)
    stepped = scale / 2
    for _ in range(axis.first):
        stepped += scale
    for place in range(axis.count):
        output = axis.first + place
        if axis.filter == BY_STEPS:
            tap = int(stepped)
        elif axis.filter == AT_EXACT_START:
            tap = int(output * (1 / (axis.size / axis.source_size)))
        else:
            tap = int(np.float32(output + (0.5 if axis.filter == AT_CENTRE else 0)) * short_scale)
        firsts[axis.count - 1 - place if backwards else place] = (
            _inside(axis, tap) - axis.source_first
        )
        stepped += scale


@inline
def _real_weights(axis: Record, output: int, weights: Span) -> tuple[int, int]:
    """Fill in an output's weights, and return its first source sample and how many there are."""
    start, end = _reach(axis, output)
    first, last = _inside(axis, start), _inside(axis, end - 1)
    if axis.filter < NARROW_TRIANGLE:
        start, end = first, last + 1
    centre, gain, total = (output + 0.5) * _scale(axis), 1 / _stretch(axis), 0.0
    weights[0] = 0.0
    for tap in range(start, end):
        weight, at = _weight(axis.filter, (tap - centre + 0.5) * gain), _inside(axis, tap) - first
        weights[at] = weight if first < tap <= last else weights[at] + weight
        total += weight
    for at in range(last + 1 - first if total else 0):
        weights[at] /= total
    return first, last + 1 - first


@inline
def _short_bits(axis: Record, spare: Span) -> int:
    """Return the most bits of fraction with which every weight of the axis fits in int16."""
    heaviest, bits = 0.0, 0
    for output in range(axis.size):
        for tap in range(_real_weights(axis, output, spare)[1]):
            heaviest = max(heaviest, spare[tap])
    while bits < MOST_BITS and int(0.5 + heaviest * (2 << bits)) < 1 << 15:
        bits += 1
    return bits


@inline
def taps_size(axis: Record) -> int:
    """Return the bytes that `compute_whole_taps` needs."""
    return 8 * axis.room + 4 * axis.count * (1 + axis.room)


@subroutine
def compute_whole_taps(axis: Record, backwards: bool, memory: Span) -> WholeTaps:
    """Return the taps, in `memory`. Those with no weight may lie past the source's end."""
    spare, room = reinterpret(memory, np.float64), axis.room
    firsts = reinterpret(memory[8 * room :], np.int32)[: axis.count]
    weights = reinterpret(memory[8 * room + 4 * axis.count :], np.int32)
    bits, support, picks = 0, 1, axis.filter < BOX
    if picks:
        _pick(axis, backwards, firsts)
        for place in range(axis.count):
            weights[place * room] = 1
    else:
        bits = _short_bits(axis, spare) if axis.has_short_weights else MOST_BITS
    for place in range(0 if picks else axis.count):
        output = axis.first + (axis.count - 1 - place if backwards else place)
        first, count = _real_weights(axis, output, spare)
        firsts[place], support = first - axis.source_first, max(support, count)
        for tap in range(room):
            weight = spare[tap] * (1 << bits) if tap < count else 0.0
            weights[place * room + tap] = int(weight + math.copysign(0.5, weight))
    return WholeTaps(firsts, weights, room, support, bits)
