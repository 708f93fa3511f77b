"""Decodes windows of baseline JPEGs that `segments` has cut up, to the CPU's pixels.

A thread decodes the Huffman codes from one mark of the seek index to the next. Then a thread
transforms each block, and one makes each pixel. The CPU has read every code before, in this epoch
or in an earlier one, so only the size of the coefficients can still be irregular.

The arithmetic is in `symbols`, `idct` and `colour`. Here is only which thread does what.
"""

import numpy as np

from feedline._codecs.images.jpeg.colour import (
    blend,
    next_nearest,
    to_rgb,
    upsampled_across,
    upsampled_down,
)
from feedline._codecs.images.jpeg.idct import ZIGZAG, has_overflowed, to_samples
from feedline._codecs.images.jpeg.segments import PACKET, SEGMENT, WINDOW
from feedline._codecs.images.jpeg.stream import top_bits
from feedline._codecs.images.jpeg.symbols import (
    LAST,
    as_entry,
    read_value,
    search_symbol,
    symbol_of,
    take_ac_symbol,
)
from feedline._compiler.kernel import record
from feedline._compiler.language import (
    Record,
    Span,
    Vector,
    convert,
    inline,
    load_block,
    reinterpret,
    span_of,
    splat,
    stack,
    store_block,
    swap_bytes,
)
from feedline._cuda.kernel import EXTENT, device_kernel, elements, split_index
from feedline._imaging.epilogue.gpu_kernels import (
    COLUMNS,
    ROWS,
    black,
    pixel_job,
    place_of,
    store_pixel,
    stored_channels,
)

LOOKAHEAD = 10

JOB = record(
    threads=np.int64,
    window=WINDOW,
    packet=EXTENT,
    lookups=EXTENT,  # uint16, for each code of the packet: see `as_entry`
    coefficients=EXTENT,  # int16: 64 for each block of each MCU, by rows
    samples=EXTENT,  # uint8, likewise
    alarm=EXTENT,  # an int32 that is set if the CPU would have found the image irregular
)

_PACKET_SIZE, _SEGMENT_SIZE = PACKET.itemsize, SEGMENT.itemsize


@inline
def _luma_blocks(window: Record) -> int:
    return window.blocks_across * window.blocks_down


@inline
def _mcu_blocks(window: Record) -> int:
    return _luma_blocks(window) + window.components - 1


@inline
def _code(job: Record, table: int) -> Record:
    return span_of(elements(job.packet, PACKET)[0].codes)[table]


@device_kernel(JOB)
def build_lookups(job: Record, index: int) -> None:
    length, symbol = search_symbol(_code(job, index >> LOOKAHEAD), index << 64 - LOOKAHEAD)
    elements(job.lookups, np.uint16)[index] = as_entry(length, symbol) if length <= LOOKAHEAD else 0


@inline
def _next_symbol(job: Record, table: int, position: int) -> tuple[int, int, int]:
    """Return at least the next 33 bits, from aligned loads, and their code's length and symbol."""
    words = elements(job.packet, np.uint32)[position >> 5 :]
    word = swap_bytes(words[0] | words[1] << 32) << (position & 31)
    entry = elements(job.lookups, np.uint16)[(table << LOOKAHEAD) + top_bits(word, LOOKAHEAD)]
    length, symbol = symbol_of(entry, _code(job, table), word)
    return word, length, symbol


@inline
def _read_block(
    job: Record, component: int, position: int, dc: int, keep: bool, block: Span
) -> tuple[int, int]:
    """Return the position after a block, and its DC value."""
    word, length, size = _next_symbol(job, 2 * component, position)
    position, dc, done = position + length + size, dc + read_value(word, length, size), 0
    if keep:
        zeros = splat(0, np.int16, 8)
        store_block(block, 0, 8, stack(zeros, zeros, zeros, zeros, zeros, zeros, zeros, zeros))
        block[0] = dc
    while done < LAST:
        word, length, symbol = _next_symbol(job, 2 * component + 1, position)
        taken, done = take_ac_symbol(word, length, symbol, done, keep, block, span_of(ZIGZAG))
        position += taken
    return position, dc


@device_kernel(JOB)
def decode_segments(job: Record, index: int) -> None:
    window, coefficients = job.window, elements(job.coefficients, np.int16)
    segment = reinterpret(elements(job.packet, np.uint8)[_PACKET_SIZE:], SEGMENT)[index]
    row, _ = split_index(index, window.segments_across)
    first = (window.first_row + row) * window.mcus_across + window.first_column
    position, dc = segment.position, span_of(segment.dc)
    luma, blue, red, blocks = dc[0], dc[1], dc[2], _mcu_blocks(window)
    for mcu in range(segment.first, segment.first + segment.count):
        if mcu > segment.first and split_index(mcu, window.restart_interval)[1] == 0:
            position, luma, blue, red = position + 7 & -8, 0, 0, 0
        for number in range(blocks):
            component = max(number - _luma_blocks(window) + 1, 0)
            at = 64 * ((row * window.columns + max(mcu - first, 0)) * blocks + number)
            value = luma if component == 0 else blue if component == 1 else red
            position, value = _read_block(
                job, component, position, value, mcu >= first, coefficients[at:]
            )
            luma = value if component == 0 else luma
            blue, red = value if component == 1 else blue, value if component == 2 else red


@device_kernel(JOB)
def transform_blocks(job: Record, index: int) -> None:
    number = split_index(index, _mcu_blocks(job.window))[1]
    component = max(number - _luma_blocks(job.window) + 1, 0)
    quantizers = span_of(elements(job.packet, PACKET)[0].quantizers)
    block = load_block(elements(job.coefficients, np.int16), 64 * index, 8, 8, 8)
    factors = load_block(quantizers, 64 * component, 8, 8, 8)
    samples, overflows = to_samples(block, factors, splat(0, np.int16, 8))
    if has_overflowed(overflows):
        elements(job.alarm, np.int32)[0] = 1
    store_block(elements(job.samples, np.uint8), 64 * index, 8, samples)


@inline
def _sample(job: Record, component: int, y: int, x: int) -> int:
    """Return a sample by its place in its component's whole plane."""
    window, row, column = job.window, y >> 3, x >> 3
    number = _luma_blocks(window) + component - 1
    if component == 0:  # an MCU has one or two blocks of luma each way
        down, across = window.blocks_down - 1, window.blocks_across - 1
        number = ((row & down) << across) + (column & across)
        row, column = row >> down, column >> across
    mcu = (row - window.first_row) * window.columns + column - window.first_column
    place = 64 * (mcu * _mcu_blocks(window) + number) + 8 * (y & 7) + (x & 7)
    return elements(job.samples, np.uint8)[place]


@inline
def _chroma_column(job: Record, component: int, y: int, x: int) -> int:
    """Return the `blend` of a column of stored samples, at a pixel's row."""
    if job.window.blocks_down == 1:
        return 4 * _sample(job, component, y, x)
    far = next_nearest(y, job.window.height)
    return blend(_sample(job, component, y >> 1, x), _sample(job, component, far, x))


@inline
def _chroma(job: Record, component: int, y: int, x: int) -> Vector:
    window = job.window
    if window.blocks_across == 1:
        return splat(upsampled_down(_chroma_column(job, component, y, x), y & 1 != 0), np.int16, 1)
    near = _chroma_column(job, component, y, x >> 1)
    far = _chroma_column(job, component, y, next_nearest(x, window.width))
    return splat(upsampled_across(near, far, x & 1 != 0, window.blocks_down == 2), np.int16, 1)


@device_kernel(
    pixel_job(
        window=WINDOW, samples=EXTENT, top=np.int64, left=np.int64, colours=np.int64, bgr=np.int64
    )
)
def convert_pixels(job: Record, index: int) -> None:
    place = place_of(job, index)
    y, x = job.top + place[ROWS], job.left + place[COLUMNS]
    luma = splat(_sample(job, 0, y, x), np.int16, 1)
    pixel = convert(stack(luma, luma, luma), np.float32)
    if job.colours:
        red, green, blue = to_rgb(luma, _chroma(job, 1, y, x), _chroma(job, 2, y, x))
        pixel = convert(stack(blue, green, red) if job.bgr else stack(red, green, blue), np.float32)
    for channel in range(0, stored_channels(job), 3):
        store_pixel(job, place, channel, black() if channel else pixel)
