"""Gives the pixels that libjpeg would, after encoding RGB as a 4:2:0 JPEG and decoding it again.

Huffman coding loses nothing, so it is left out. The forward DCT's integer matrix is the transpose
of the inverse one's, and the way back is the JPEG decoder's own.
"""

from typing import Any

import numpy as np

from feedline._codecs.images.jpeg.colour import convert_row, upsample_across
from feedline._codecs.images.jpeg.idct import FIRST_SHIFT, LEVEL, MATRIX, WIDTH, transform_blocks
from feedline._compiler.kernel import DONE, carve, kernel, record, round_up
from feedline._compiler.language import (
    LANES,
    Block,
    Record,
    Span,
    Vector,
    convert,
    copy,
    inline,
    load,
    load_block,
    narrow_pairs,
    pair_up,
    reinterpret,
    round_away,
    span_at,
    span_of,
    stack,
    store,
    store_block,
    subroutine,
    sum_of_products,
    transpose,
)
from feedline._compiler.routines.pair_shuffles import evens, odds
from feedline._imaging.copying.transfer import split_three

JOB = record(
    frames=np.int64,
    height=np.int64,
    width=np.int64,
    steps=np.int64,  # the address of a quality's `quantizers`
    source_start=np.int64,
    target_start=np.int64,
)

# Tables K.1 and K.2 of ITU-T T.81.
_LUMA_STEPS = [
    [16, 11, 10, 16, 24, 40, 51, 61],
    [12, 12, 14, 19, 26, 58, 60, 55],
    [14, 13, 16, 24, 40, 57, 69, 56],
    [14, 17, 22, 29, 51, 87, 80, 62],
    [18, 22, 37, 56, 68, 109, 103, 77],
    [24, 35, 55, 64, 81, 104, 113, 92],
    [49, 64, 78, 87, 103, 121, 120, 101],
    [72, 92, 95, 98, 112, 100, 103, 99],
]
_FIRST_CHROMA_STEPS = [[17, 18, 24, 47], [18, 21, 26, 66], [24, 26, 56, 99], [47, 66, 99, 99]]

_TABLE = 8 * WIDTH
_SECOND_SHIFT = FIRST_SHIFT + 4
_MARGIN = 64  # bytes around a row of a plane
NARROWEST_SMOOTHED = 5  # in narrower images, libjpeg just repeats the chroma
_BIASES = np.tile(np.array([1, 2], np.int32), LANES // 2)


def quantizers() -> np.ndarray:
    """Return each quality's luma and chroma steps, as `transform_blocks` takes them."""
    tables = np.array([_LUMA_STEPS, np.pad(_FIRST_CHROMA_STEPS, (0, 4), constant_values=99)])
    quality = np.arange(1, 101)[:, None, None, None]
    percent = np.where(quality < 50, 5000 // quality, 200 - 2 * quality)
    return np.tile(((tables * percent + 50) // 100).clip(1, 255), WIDTH // 8).astype(np.int16)


@inline
def _pitch(width: Any) -> Any:
    return round_up(width, 2 * WIDTH) + 2 * _MARGIN


def work_size(jobs: np.ndarray) -> int:
    return int((_pitch(jobs["width"]) * (2 * jobs["height"] + 128)).max())


@inline
def _output(low: Block, high: Block, number: int, shift: int) -> Vector:
    weights = span_of(MATRIX)[number:]
    total = sum_of_products(low, weights[0], weights[8]) + (1 << shift - 1)
    return narrow_pairs(total + sum_of_products(high, weights[16], weights[24]) >> shift)


@inline
def _analyse_columns(rows: Block, shift: int) -> Block:
    sums = (
        pair_up(rows[0] + rows[7], rows[1] + rows[6]),
        pair_up(rows[2] + rows[5], rows[3] + rows[4]),
    )
    gaps = (
        pair_up(rows[0] - rows[7], rows[1] - rows[6]),
        pair_up(rows[2] - rows[5], rows[3] - rows[4]),
    )
    return stack(
        _output(sums[0], sums[1], 0, shift),
        _output(gaps[0], gaps[1], 1, shift),
        _output(sums[0], sums[1], 2, shift),
        _output(gaps[0], gaps[1], 3, shift),
        _output(sums[0], sums[1], 4, shift),
        _output(gaps[0], gaps[1], 5, shift),
        _output(sums[0], sums[1], 6, shift),
        _output(gaps[0], gaps[1], 7, shift),
    )


@subroutine
def requantize_strip(strip: Span, pitch: int, width: int, steps: Span, plane: Span) -> None:
    """Take eight int16 rows to coefficients and back, into the top of a plane of bytes."""
    for x in range(0, width, WIDTH):
        block = transpose(load_block(strip, x, pitch, 8, WIDTH) - LEVEL)
        block = _analyse_columns(transpose(_analyse_columns(block, FIRST_SHIFT)), _SECOND_SHIFT)
        store_block(strip, x, pitch, block)
        for row in range(8):
            values = convert(load(strip, row * pitch + x, WIDTH), np.float32)
            values /= convert(load(steps, row * WIDTH, WIDTH), np.float32) * 8
            store(strip, row * pitch + x, convert(round_away(values), np.int16))
    transform_blocks(strip, pitch, width, steps, plane[_MARGIN:], pitch)


@inline
def _weighed(rgb: tuple[Vector, ...], red: float, green: float, blue: float) -> Vector:
    """The JFIF equations, with 16 bits of fraction."""
    total = convert(rgb[0], np.int32) * round(red * 65536)
    total += convert(rgb[1], np.int32) * round(green * 65536)
    return total + convert(rgb[2], np.int32) * round(blue * 65536)


@inline
def luma_of(rgb: tuple[Vector, ...]) -> Vector:
    return convert(_weighed(rgb, 0.299, 0.587, 0.114) + 32768 >> 16, np.int16)


@inline
def chroma_of(rgb: tuple[Vector, ...], is_red: int) -> Vector:
    total = (
        _weighed(rgb, 0.5, -0.41869, -0.08131) if is_red else _weighed(rgb, -0.16874, -0.33126, 0.5)
    )
    return total + ((LEVEL << 16) + 32767) >> 16


@inline
def _extend_row(job: Record, image: Span, y: int, row: Span) -> None:
    """Copy a row, and repeat its last pixel to the end of its last MCU."""
    length = 3 * job.width
    copy(row, image[min(y, job.height - 1) * length :], length)
    for place in range(length, 3 * round_up(job.width, 16)):
        row[place] = row[place - 3]


@subroutine
def _separate(upper: Span, lower: Span, width: int, luma: Span, chroma: Span, pitch: int) -> None:
    """Make two rows of luma, and one of each chroma. Those lie eight rows apart."""
    for x in range(0, width, WIDTH):
        left = split_three(upper, 3 * x), split_three(lower, 3 * x)
        right = split_three(upper, 3 * (x + LANES)), split_three(lower, 3 * (x + LANES))
        for row in range(2):
            store(luma, row * pitch + x, luma_of(left[row]))
            store(luma, row * pitch + x + LANES, luma_of(right[row]))
        for is_red in range(2):
            one = chroma_of(left[0], is_red) + chroma_of(left[1], is_red)
            other = chroma_of(right[0], is_red) + chroma_of(right[1], is_red)
            mean = evens(one, other) + odds(one, other) + load(span_of(_BIASES), 0, LANES) >> 2
            store(chroma, 8 * is_red * pitch + x // 2, convert(mean, np.int16))


@subroutine
def _make_planes(job: Record, image: Span, planes: tuple[Span, ...], work: Span) -> None:
    height, width, pitch = job.height, job.width, _pitch(job.width)
    steps = reinterpret(span_at(job.steps, 4 * _TABLE), np.int16)
    upper, lower, luma = work, work[3 * pitch :], reinterpret(work[6 * pitch :], np.int16)
    chroma = luma[16 * pitch :]
    for top in range(0, height, 16):
        for pair in range(8):
            own, halves = luma[2 * pair * pitch :], chroma[pair * pitch :]
            if top + 2 * pair < height:
                _extend_row(job, image, top + 2 * pair, upper)
                _extend_row(job, image, top + 2 * pair + 1, lower)
                _separate(upper, lower, width, own, halves, pitch)
                continue
            for row in range(2):  # each plane repeats its last row
                copy(own[row * pitch :], luma[(2 * pair - 1) * pitch :], pitch)
                copy(halves[8 * row * pitch :], chroma[(8 * row + pair - 1) * pitch :], pitch)
        for half in range(2):
            strip, plane = luma[8 * half * pitch :], planes[0][(top + 8 * half) * pitch :]
            requantize_strip(strip, pitch, width, steps, plane)
            strip, plane = chroma[8 * half * pitch :], planes[1 + half][top // 2 * pitch :]
            requantize_strip(strip, pitch, width + 1 >> 1, steps[_TABLE:], plane)


@inline
def _upsample(job: Record, plane: Span, y: int, row: Span) -> None:
    pitch, count = _pitch(job.width), job.width + 1 >> 1
    other = min(max((y >> 1) + 2 * (y & 1) - 1, 0), job.height - 1 >> 1)
    near, far = plane[(y >> 1) * pitch + _MARGIN - 1 :], plane[other * pitch + _MARGIN - 1 :]
    if job.width < NARROWEST_SMOOTHED:
        for x in range(job.width):
            row[x] = near[1 + x // 2]
        return
    upsample_across(near, far, True, row, count)


@kernel(JOB)
def requantize(job: Record, source: Span, target: Span, work: Span) -> int:
    height, length, pitch = job.height, 3 * job.width, _pitch(job.width)
    rows, last = round_up(height, 16), _MARGIN + (job.width - 1 >> 1)
    luma, work = carve(work, rows * pitch)
    chroma, work = carve(work, rows * pitch)
    blue, red = chroma, chroma[rows // 2 * pitch :]
    for frame in range(job.frames if height * length else 0):
        start = frame * height * length
        _make_planes(job, source[job.source_start + start :], (luma, blue, red), work)
        for row in range(0, rows * pitch, pitch):
            chroma[row + _MARGIN - 1] = chroma[row + _MARGIN]
            chroma[row + last + 1] = chroma[row + last]
        for y in range(height):
            _upsample(job, blue, y, work)
            _upsample(job, red, y, work[pitch:])
            pixels = work[2 * pitch :]
            convert_row(luma[y * pitch + _MARGIN :], work, work[pitch:], False, pixels, job.width)
            copy(target[job.target_start + start + y * length :], pixels, length)
    return DONE
