"""Lists the scans of a progressive JPEG (G.1.1), trusting none of their headers."""

import numpy as np

from feedline._codecs.images.jpeg import stream
from feedline._codecs.images.jpeg.header import (
    AC_SLOTS,
    COMMENT,
    DC_SLOTS,
    END_OF_IMAGE,
    HUFFMAN_TABLES,
    RESTART_INTERVAL,
    SLOT_COUNT,
    START_OF_SCAN,
    note_huffman_tables,
    read_short,
)
from feedline._codecs.images.jpeg.scan import NEVER
from feedline._codecs.images.jpeg.window import count_mcus
from feedline._codecs.images.window_job import CODE_NUMBERS, MAX_COMPONENTS
from feedline._compiler.kernel import carve, record
from feedline._compiler.language import (
    Record,
    Span,
    clear,
    copy,
    inline,
    reinterpret,
    span_of,
    subroutine,
)

SCAN = record(
    count=np.int64,  # of components
    components=(np.int64, MAX_COMPONENTS),
    codes=(np.int64, MAX_COMPONENTS),  # where each one's Huffman table lies in the file
    first=np.int64,  # the band of coefficients, by their numbers in coded order
    last=np.int64,
    shift=np.int64,  # the lowest bit of theirs that it holds
    is_refinement=np.int64,  # if so, that is the only one
    # A unit is an MCU or, if there is only one component, a block (A.2).
    units_across=np.int64,
    units_down=np.int64,
    restart_interval=np.int64,  # in units, or NEVER
    first_restart=np.int64,  # its place in the list of all the scans' restarts
    start=np.int64,  # of its unstuffed bytes
    size=np.int64,
)

MOST_SCANS = 256

_SLOTS_SIZE, _COEFFICIENTS = 4 * SLOT_COUNT, 64 * MAX_COMPONENTS
WORK_SIZE = 64 + _COEFFICIENTS

_LARGEST_SHIFT = 13
_UNSEEN, _COMPLETE = 0, 1  # a coefficient's progress: one more than its latest scan's shift


@inline
def _read_band(scan: Record, fields: Span) -> bool:
    scan.first, scan.last, scan.shift = fields[0], fields[1], fields[2] & 15
    scan.is_refinement = fields[2] >> 4 != 0
    is_band = scan.last == 0 if scan.first == 0 else scan.first <= scan.last < 64
    is_next_bit = not scan.is_refinement or fields[2] >> 4 == scan.shift + 1
    is_alone = scan.count == 1 or scan.first == 0
    return is_band and is_next_bit and is_alone and scan.shift <= _LARGEST_SHIFT


@inline
def _advance(scan: Record, progress: Span) -> bool:
    """Note a scan of one component, and return whether it continues that one's earlier scans."""
    expected = scan.shift + 2 if scan.is_refinement else _UNSEEN
    for number in range(scan.first, scan.last + 1):
        if progress[number] != expected:
            return False
        progress[number] = scan.shift + 1
    return progress[0] != _UNSEEN


@inline
def _read_scan(
    scan: Record, header: Record, names: Span, body: Span, slots: Span, progress: Span
) -> bool:
    scan.count = len(body) - 4 >> 1
    if not (1 <= scan.count <= header.components and len(body) == 4 + 2 * body[0]):
        return False
    if not _read_band(scan, body[len(body) - 3 :]):
        return False
    previous = -1
    for member in range(scan.count):
        component, numbers = 0, body[2 + 2 * member]
        while component < header.components and names[3 * component] != body[1 + 2 * member]:
            component += 1
        if not previous < component < header.components or numbers & 0xCC:
            return False
        if not _advance(scan, progress[64 * component :]):
            return False
        slot = AC_SLOTS + (numbers & 3) if scan.first else DC_SLOTS + (numbers >> 4)
        span_of(scan.codes)[member] = slots[slot]
        span_of(scan.components)[member] = previous = component
    has_only_luma = previous == 0
    scan.units_across = count_mcus(header.width, 1 if has_only_luma else header.blocks_across)
    scan.units_down = count_mcus(header.height, 1 if has_only_luma else header.blocks_down)
    return True


@inline
def _is_complete(progress: Span) -> bool:
    """libjpeg smooths the blocks of an image that lacks some bits, and we do not."""
    others = 0
    for number in range(len(progress)):
        others |= progress[number] ^ _COMPLETE
    return others == 0


@subroutine
def list_scans(
    header: Record, data: Span, scans: Span, bits: Span, restarts: Span, work: Span
) -> int:
    """Describe and unstuff the scans. Return how many there are, or 0 if they are irregular."""
    slots, progress = carve(work, _SLOTS_SIZE)
    slots, progress = reinterpret(slots, np.int32), progress[: 64 * header.components]
    copy(slots[DC_SLOTS:], span_of(header.dc_codes), CODE_NUMBERS)
    copy(slots[AC_SLOTS:], span_of(header.ac_codes), CODE_NUMBERS)
    clear(progress, len(progress))
    names, interval = data[header.frame_start + 6 :], header.restart_interval
    at, count, bytes_used, restarts_used = header.scan_start, 0, 0, 0
    while at + 2 <= len(data) and data[at] == 0xFF:
        marker = data[at + 1]
        if marker == END_OF_IMAGE:
            return count if _is_complete(progress) else 0
        start, end = at + 4, at + 2 + (read_short(data, at + 2) if at + 4 <= len(data) else 0)
        if end < start or end > len(data):
            return 0
        body, at = data[start:end], end
        if marker == START_OF_SCAN and count < len(scans):
            scan, count = scans[count], count + 1
            if not _read_scan(scan, header, names, body, slots, progress):
                return 0
            scan.restart_interval = interval if interval else NEVER
            scan.start, scan.first_restart = bytes_used, restarts_used
            restarts_used += (scan.units_across * scan.units_down - 1) // scan.restart_interval
            if restarts_used > len(restarts):
                return 0
            own_restarts = restarts[scan.first_restart : restarts_used]
            scan.size, read = stream.unstuff_scan(
                data[end:], bits[bytes_used:], NEVER, own_restarts
            )
            if scan.size == stream.IRREGULAR:
                return 0
            at, bytes_used = end + read - 1, bytes_used + scan.size
        elif marker == RESTART_INTERVAL and len(body) == 2:
            interval = read_short(body, 0)
        elif marker == HUFFMAN_TABLES:
            if not note_huffman_tables(data, start, end, slots):
                return 0
        elif marker != COMMENT:
            return 0
    return 0
