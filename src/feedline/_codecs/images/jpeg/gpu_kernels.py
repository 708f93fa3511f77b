"""Decodes windows of baseline JPEGs that `segments` has cut up, to the CPU's pixels.

A thread decodes the Huffman codes from one mark of the seek index to the next. Then a thread
transforms each block, and one makes each pixel. The CPU has read every code before, in this epoch
or in an earlier one, so only the size of the coefficients can still be irregular.
"""

import numpy as np

from feedline._codecs.images.jpeg.block import read_value
from feedline._codecs.images.jpeg.colour import to_rgb
from feedline._codecs.images.jpeg.idct import (
    FIRST_SHIFT,
    LARGEST_INTERMEDIATE,
    LEVEL,
    MATRIX,
    SECOND_SHIFT,
    ZIGZAG,
)
from feedline._codecs.images.jpeg.segments import DEFINITION_SIZE, PACKET, SEGMENT, WINDOW
from feedline._codecs.images.jpeg.stream import top_bits
from feedline._codecs.images.jpeg.tables import SIXTEEN_ZEROS
from feedline._codecs.images.window_job import MAX_COMPONENTS
from feedline._compiler.kernel import record
from feedline._compiler.language import (
    Block,
    Record,
    Span,
    Vector,
    clamp,
    convert,
    inline,
    lanes_above,
    load_block,
    reinterpret,
    span_of,
    splat,
    stack,
    store_block,
    swap_bytes,
    transpose,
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
LOOKUPS = 2 * MAX_COMPONENTS << LOOKAHEAD
"""Entries for one picture: a DC and an AC table for each component."""

JOB = record(
    threads=np.int64,
    window=WINDOW,
    packet=EXTENT,
    lookups=EXTENT,  # uint16: a code's length | its symbol << 8, or 0 for a longer code
    coefficients=EXTENT,  # int16: 64 for each block of each MCU, by rows
    samples=EXTENT,  # uint8, likewise
    alarm=EXTENT,  # an int32 that is set if the CPU would have found the picture irregular
)

_PACKET_SIZE, _SEGMENT_SIZE = PACKET.itemsize, SEGMENT.itemsize


@inline
def _luma_blocks(window: Record) -> int:
    return window.blocks_across * window.blocks_down


@inline
def _mcu_blocks(window: Record) -> int:
    return _luma_blocks(window) + window.components - 1


@inline
def _definition(job: Record, table: int) -> Span:
    return span_of(elements(job.packet, PACKET)[0].definitions)[table * DEFINITION_SIZE :]


@inline
def _search(definition: Span, word: int, longest: int) -> int:
    """Return the lookup entry for the code that a word starts with (F.2.2.3)."""
    first, place = 0, 16
    for length in range(1, longest + 1):
        count, rank = definition[length - 1], top_bits(word, length) - first
        if rank < count:
            return length | definition[place + rank] << 8
        first, place = (first + count) << 1, place + count
    return 0


@device_kernel(JOB)
def build_lookups(job: Record, index: int) -> None:
    definition = _definition(job, index >> LOOKAHEAD)
    elements(job.lookups, np.uint16)[index] = _search(
        definition, index << 64 - LOOKAHEAD, LOOKAHEAD
    )


@inline
def _read_symbol(job: Record, table: int, position: int) -> tuple[int, int, int]:
    """Return the position after a symbol and its value, the symbol, and the value."""
    words = elements(job.packet, np.uint32)[position >> 5 :]
    word = swap_bytes(words[0] | words[1] << 32) << (position & 31)
    entry = elements(job.lookups, np.uint16)[(table << LOOKAHEAD) + top_bits(word, LOOKAHEAD)]
    if entry == 0:
        entry = _search(_definition(job, table), word, 16)
    length, size = entry & 0xFF, entry >> 8 & 15
    return position + length + size, entry >> 8, read_value(word, length, size)


@inline
def _read_block(
    job: Record, component: int, position: int, dc: int, keep: bool, block: Span
) -> tuple[int, int]:
    """Return the position after a block, and its DC value."""
    position, _, change = _read_symbol(job, 2 * component, position)
    if keep:
        zeros = splat(0, np.int16, 8)
        store_block(block, 0, 8, stack(zeros, zeros, zeros, zeros, zeros, zeros, zeros, zeros))
        block[0] = dc + change
    done = 0
    while done < 63:
        position, symbol, value = _read_symbol(job, 2 * component + 1, position)
        if symbol & 15 == 0 and symbol != SIXTEEN_ZEROS:
            break
        done += (symbol >> 4) + 1
        if keep:
            block[span_of(ZIGZAG)[done & 63]] = value
    return position, dc + change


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


@inline
def _butterfly(rows: Block, output: int, shift: int, level: int) -> tuple[Vector, Vector]:
    """Return one of the first four rows of the inverse DCT, and the row that mirrors it."""
    weights = span_of(MATRIX)[8 * output :]
    even = rows[0] * weights[0] + rows[2] * weights[2] + rows[4] * weights[4] + rows[6] * weights[6]
    odd = rows[1] * weights[1] + rows[3] * weights[3] + rows[5] * weights[5] + rows[7] * weights[7]
    even += (1 << shift - 1) + (level << shift)
    return (even + odd) >> shift, (even - odd) >> shift


@inline
def _transform_columns(rows: Block, shift: int, level: int) -> Block:
    row0, row7 = _butterfly(rows, 0, shift, level)
    row1, row6 = _butterfly(rows, 1, shift, level)
    row2, row5 = _butterfly(rows, 2, shift, level)
    row3, row4 = _butterfly(rows, 3, shift, level)
    return stack(row0, row1, row2, row3, row4, row5, row6, row7)


@device_kernel(JOB)
def transform_blocks(job: Record, index: int) -> None:
    number = split_index(index, _mcu_blocks(job.window))[1]
    component = max(number - _luma_blocks(job.window) + 1, 0)
    quantizers = span_of(elements(job.packet, PACKET)[0].quantizers)
    block = load_block(elements(job.coefficients, np.int16), 64 * index, 8, 8, 8)
    block = convert(block * load_block(quantizers, 64 * component, 8, 8, 8), np.int32)
    block = _transform_columns(block, FIRST_SHIFT, 0)
    raised = block + LARGEST_INTERMEDIATE
    bits = raised[0] | raised[1] | raised[2] | raised[3]
    bits |= raised[4] | raised[5] | raised[6] | raised[7]
    if lanes_above(bits >> 15 & 0xFFFFF, 0):
        elements(job.alarm, np.int32)[0] = 1
    block = transpose(_transform_columns(transpose(block), SECOND_SHIFT, LEVEL))
    samples = convert(clamp(block, 0, 255), np.uint8)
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
def _neighbour(place: int, size: int) -> int:
    """Return the halved sample that is next nearest to a pixel."""
    return min(max((place >> 1) + 2 * (place & 1) - 1, 0), size - 1 >> 1)


@inline
def _blend_rows(job: Record, component: int, y: int, x: int) -> int:
    """Return four times the chroma at a pixel's row."""
    if job.window.blocks_down == 1:
        return 4 * _sample(job, component, y, x)
    far = _sample(job, component, _neighbour(y, job.window.height), x)
    return 3 * _sample(job, component, y >> 1, x) + far


@inline
def _chroma(job: Record, component: int, y: int, x: int) -> Vector:
    """Upsample with the weights and roundings of `jpeg/colour.py`."""
    if job.window.blocks_across == 1:
        return splat(_blend_rows(job, component, y, x) + 1 + (y & 1) >> 2, np.int16, 1)
    far = _blend_rows(job, component, y, _neighbour(x, job.window.width))
    bias = 8 - (x & 1) if job.window.blocks_down == 2 else 4 + 4 * (x & 1)
    return splat(3 * _blend_rows(job, component, y, x >> 1) + far + bias >> 4, np.int16, 1)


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
