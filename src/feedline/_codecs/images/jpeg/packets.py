"""The CPU's part of decoding a baseline JPEG on a GPU. It reads no Huffman code.

It copies the coded data without its byte stuffing, and cuts that into chunks of a fixed size. A
restart interval starts a new chunk. A file's packet has its tables and the list of its chunks.
"""

import numpy as np

from feedline._codecs.images.jpeg import stream
from feedline._codecs.images.jpeg.idct import ZIGZAG
from feedline._codecs.images.jpeg.symbols import CODE, LONGEST_CODE, read_code
from feedline._codecs.images.jpeg.window import count_mcus, mcu_range, quantizer_of
from feedline._codecs.images.window_job import HEADER, IRREGULAR, MAX_COMPONENTS
from feedline._compiler.kernel import DONE, kernel, record, round_up
from feedline._compiler.language import (
    Record,
    Span,
    inline,
    load_word,
    reinterpret,
    span_at,
    span_of,
)
from feedline._runtime.chain import KEPT_WORK_SIZE

CHUNK_SIZE = 480
"""In bytes. With the symbol that runs over its end, a thread reads no more than 512."""

WINDOW = record(
    height=np.int64,  # of the image
    width=np.int64,
    components=np.int64,
    blocks_across=np.int64,
    blocks_down=np.int64,
    mcu_blocks=np.int64,
    restart_interval=np.int64,  # in MCUs: all of them, if it has no restart markers
    mcus_across=np.int64,
    mcu_count=np.int64,
    first_row=np.int64,  # in MCUs
    rows=np.int64,
    first_column=np.int64,
    columns=np.int64,
)

TABLES = record(
    quantizers=(np.int16, 64 * MAX_COMPONENTS),  # by rows
    codes=(CODE, 2 * MAX_COMPONENTS),  # DC and AC
)

CHUNK = record(
    start=np.int32,  # in bytes of the coded data
    interval=np.int32,  # the number of its restart interval
    first=np.int32,  # that interval's first chunk
    end=np.int32,  # and its end, in bytes
)

JOB = record(
    header=HEADER,
    corner=(np.int64, 2),  # of the pixels wanted
    shape=(np.int64, 2),
    bits=np.int64,  # the address for the coded data
    room=np.int64,
    # The kernel sets the rest.
    window=WINDOW,
    chunks=np.int64,
    rounds=np.int64,  # that the GPU gets to find where their first codes start
    has_end=np.int64,
    key=np.int64,  # which tells most files apart
)

TABLES_SIZE = TABLES.itemsize
_SLACK = 128  # that the CPU's vectors and the GPU's words may reach past the last code
_LARGEST_DC_SIZE = 15

# Rounds for a reader to fall into step within so many MCUs. Photographs need 2 to 7, and rarely 24.
_MCUS_TO_SETTLE, _FEWEST_ROUNDS, _ROUNDS_IF_DENSE, _MOST_ROUNDS = 192, 16, 48, 1024
_LONGEST_PERIOD = 48  # in bytes, of the codes of a plain area


def rooms(headers: np.ndarray, file_sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Return enough bytes for each file's packet and its coded data, and enough work memory."""
    coded, restart_intervals = file_sizes - headers["scan_start"], headers["restart_interval"]
    blocks = (headers["height"].astype(np.int64) + 7 >> 3) * (headers["width"] + 7 >> 3)
    restarts = np.minimum(blocks // np.maximum(restart_intervals, 1), coded) * (
        restart_intervals > 0
    )
    chunks = coded // CHUNK_SIZE + restarts + 1
    packets = round_up(TABLES_SIZE + chunks * CHUNK.itemsize, 64)
    return packets, round_up(coded + _SLACK, 64), KEPT_WORK_SIZE + 4 * int(restarts.max())


@inline
def _find_window(job: Record) -> None:
    """Find the MCUs that the pixels need, with the neighbours that upsampling reads."""
    header, window, corner, shape = job.header, job.window, span_of(job.corner), span_of(job.shape)
    across, down = header.blocks_across, header.blocks_down
    window.height, window.width, window.components = header.height, header.width, header.components
    window.blocks_across, window.blocks_down = across, down
    window.mcu_blocks = across * down + header.components - 1
    window.mcus_across = count_mcus(header.width, across)
    window.mcu_count = window.mcus_across * count_mcus(header.height, down)
    window.restart_interval = header.restart_interval or window.mcu_count
    first, end = mcu_range(corner[0], shape[0], header.height, down, 1)
    window.first_row, window.rows = first, end - first
    first, end = mcu_range(corner[1], shape[1], header.width, across, 1)
    window.first_column, window.columns = first, end - first


@inline
def _has_only_dc_sizes(definition: Span) -> bool:
    count = largest = 0
    for length in range(LONGEST_CODE):
        count += definition[length]
    for place in range(count):
        largest = max(largest, definition[LONGEST_CODE + place])
    return largest <= _LARGEST_DC_SIZE


@inline
def _pack_tables(header: Record, data: Span, tables: Record) -> bool:
    are_valid = True
    for component in range(header.components):
        for number in range(64):
            place = 64 * component + span_of(ZIGZAG)[number]
            span_of(tables.quantizers)[place] = quantizer_of(header, data, component, number)
        dc, ac = span_of(header.dc_codes)[component], span_of(header.ac_codes)[component]
        are_valid &= read_code(span_of(tables.codes)[2 * component], data[dc:])
        are_valid &= read_code(span_of(tables.codes)[2 * component + 1], data[ac:])
        are_valid &= _has_only_dc_sizes(data[dc:])
    return are_valid


@inline
def _repeats_itself(bits: Span) -> bool:
    found = False
    for period in range(1, _LONGEST_PERIOD + 1):
        found |= load_word(bits, period) == load_word(bits, 0)
    return found


@inline
def _list_chunks(job: Record, restarts: Span, bits: Span, size: int, chunks: Span) -> None:
    """Also choose the rounds. Each settles one more chunk at least, and in a plain area no more."""
    start = longest = plain = 0
    for interval in range(len(restarts) + 1):
        first, end = job.chunks, restarts[interval] if interval < len(restarts) else size
        for place in range(start, max(end, start + 1), CHUNK_SIZE):
            chunk = chunks[job.chunks]
            chunk.start, chunk.interval, chunk.first, chunk.end = place, interval, first, end
            job.chunks += 1
            plain += place > start and _repeats_itself(bits[place:])
        start, longest = end, max(longest, job.chunks - first)
    usual = _MCUS_TO_SETTLE * job.chunks // job.window.mcu_count
    usual = min(max(usual, _FEWEST_ROUNDS), _ROUNDS_IF_DENSE)
    job.rounds = min(usual + plain, longest, _MOST_ROUNDS)


@inline
def _key_of(data: Span) -> int:
    key = len(data)
    for part in range(1, 5):
        key = key * 0x2545F4914F6CDD1D + load_word(data, (len(data) - 8) * part >> 2)
    return key


@kernel(JOB)
def pack(job: Record, data: Span, packet: Span, work: Span) -> int:
    if job.room == 0:
        return IRREGULAR
    _find_window(job)
    header, window = job.header, job.window
    coded, restart_count = (
        data[header.scan_start :],
        (window.mcu_count - 1) // window.restart_interval,
    )
    if restart_count > len(coded):
        return IRREGULAR
    restarts = reinterpret(work[KEPT_WORK_SIZE:], np.int32)[:restart_count]
    bits = span_at(job.bits, job.room)
    size, job.has_end = stream.unstuff(coded, bits, len(data), restarts)
    if size == stream.IRREGULAR or not _pack_tables(header, data, reinterpret(packet, TABLES)[0]):
        return IRREGULAR
    _list_chunks(job, restarts, bits, size, reinterpret(packet[TABLES_SIZE:], CHUNK))
    job.key = _key_of(data)
    return DONE
