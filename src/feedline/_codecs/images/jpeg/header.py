"""Reads a JPEG's marker segments (T.81, annex B), trusting none of their contents."""

import numpy as np

from feedline._codecs.images.window_job import BASELINE, CODE_NUMBERS, HEADER, PROGRESSIVE
from feedline._compiler.kernel import DONE, kernel
from feedline._compiler.language import (
    Record,
    Span,
    copy,
    inline,
    load_word,
    prefetch,
    reinterpret,
    span_of,
)

_BASELINE, _PROGRESSIVE, _LAST_FRAME_TYPE = 0xC0, 0xC2, 0xCF
HUFFMAN_TABLES, _RESERVED, _ARITHMETIC_TABLES = 0xC4, 0xC8, 0xCC
FIRST_RESTART, START_OF_IMAGE, END_OF_IMAGE = 0xD0, 0xD8, 0xD9
START_OF_SCAN, _QUANTIZERS, RESTART_INTERVAL = 0xDA, 0xDB, 0xDD
_JFIF, _EXIF, _ADOBE, _LAST_APPLICATION, COMMENT = 0xE0, 0xE1, 0xEE, 0xEF, 0xFE
_JFIF_NAME, _EXIF_NAME, _ADOBE_NAME = (
    int.from_bytes(name, "little") for name in (b"JFIF\0", b"Exif\0", b"Adobe")
)
_ORIENTATION_TAG = 0x0112
_ADOBE_YCBCR, _NO_ADOBE = 1, -1
_RGB_IDS = int.from_bytes(b"RGB", "big")
_LARGEST_SIDE = 65500  # libjpeg-turbo's limit
_USUAL_SIZE = 704  # of all the segments before the scan
_LARGEST_FILE = 1 << 28  # bit positions must fit in 31 bits

# The positions of the tables that have been defined, by kind and number.
_QUANTIZER_SLOTS, DC_SLOTS, AC_SLOTS, SLOT_COUNT = 0, 4, 8, 12


@inline
def _number(data: Span, at: int, size: int, big_endian: bool) -> int:
    value = 0
    for byte in range(size):
        value = value << 8 | data[at + (byte if big_endian else size - 1 - byte)]
    return value


@inline
def read_short(data: Span, at: int) -> int:
    return data[at] << 8 | data[at + 1]


@inline
def _exif_orientation(tiff: Span) -> int:
    """Return the orientation in the first directory of an EXIF block, or 1."""
    big_endian = tiff[0] == 0x4D
    directory = _number(tiff, 4, 4, big_endian)
    if directory + 2 > len(tiff):
        return 1
    entries = min(_number(tiff, directory, 2, big_endian), (len(tiff) - directory - 2) // 12)
    for entry in range(entries):
        at = directory + 2 + 12 * entry
        if _number(tiff, at, 2, big_endian) == _ORIENTATION_TAG:
            size = 4 if _number(tiff, at + 2, 2, big_endian) == 4 else 2  # LONG, or SHORT
            value = _number(tiff, at + 8, size, big_endian)
            return value if 1 <= value <= 8 else 1
    return 1


@inline
def _note_quantizers(data: Span, at: int, end: int, slots: Span) -> bool:
    """Note where each table's precision byte is, and return whether the segment is sound."""
    while at < end:
        if data[at] & 0xEC:
            return False
        slots[_QUANTIZER_SLOTS + (data[at] & 3)] = at
        at += 129 if data[at] >> 4 else 65
    return at == end


@inline
def note_huffman_tables(data: Span, at: int, end: int, slots: Span) -> bool:
    """Note where each table's 16 counts are, and return whether the segment is sound."""
    while at + 17 <= end:
        symbols = 0
        for length in range(1, 17):
            symbols += data[at + length]
        if data[at] & 0xEC or symbols > 256:
            return False
        slots[(AC_SLOTS if data[at] >> 4 else DC_SLOTS) + (data[at] & 3)] = at + 1
        at += 17 + symbols
    return at == end


@inline
def _read_frame(header: Record, frame: Span, slots: Span) -> bool:
    """Find the sampling and each component's quantizers; return whether we know that form."""
    count, quantizers = header.components, span_of(header.quantizers)
    if len(frame) != 6 + 3 * count:
        return False
    for component in range(count):
        in_frame = frame[6 + 3 * component :]
        across, down = in_frame[1] >> 4, in_frame[1] & 15
        most = 4 if count == 1 else 2 if component == 0 else 1
        if not (1 <= across <= most and 1 <= down <= most) or in_frame[2] > 3:
            return False
        quantizers[component] = slots[_QUANTIZER_SLOTS + in_frame[2]]
        if not quantizers[component]:
            return False
    sampling = frame[7] if count > 1 else 0x11  # a lone component's MCU is one block (A.2.2)
    header.blocks_across, header.blocks_down = sampling >> 4, sampling & 15
    # libjpeg-turbo upsamples very narrow images by another rule.
    return header.blocks_across == 1 or header.width > 4


@inline
def _read_only_scan(header: Record, frame: Span, scan: Span, slots: Span) -> bool:
    """Find each component's codes, and return whether this one scan holds them all."""
    count, dc_codes, ac_codes = (
        header.components,
        span_of(header.dc_codes),
        span_of(header.ac_codes),
    )
    if len(scan) != 4 + 2 * count or scan[0] != count:
        return False
    for component in range(count):
        in_scan = scan[1 + 2 * component :]
        if in_scan[0] != frame[6 + 3 * component] or in_scan[1] & 0xCC:
            return False
        dc_codes[component] = slots[DC_SLOTS + (in_scan[1] >> 4)]
        ac_codes[component] = slots[AC_SLOTS + (in_scan[1] & 3)]
        if not (dc_codes[component] and ac_codes[component]):
            return False
    return True


@inline
def _is_grey_or_ycbcr(frame: Span, has_jfif: bool, adobe_transform: int) -> bool:
    if frame[5] == 1 or has_jfif:
        return True
    if adobe_transform != _NO_ADOBE:
        return adobe_transform == _ADOBE_YCBCR
    return frame[6] << 16 | frame[9] << 8 | frame[12] != _RGB_IDS


@inline
def _is_plausible(header: Record, file_size: int) -> bool:
    """A block takes at least two bits, so a short file cannot claim a huge image."""
    blocks = (header.height // 8) * (header.width // 8)
    small = max(header.height, header.width) <= _LARGEST_SIDE and file_size < _LARGEST_FILE
    small &= header.height * header.width <= header.most_pixels
    return small and blocks <= 4 * (file_size - header.scan_start)


@kernel(HEADER)
def read_header(header: Record, data: Span, _target: Span, work: Span) -> int:
    """Fill in `header`, which starts as zeros."""
    if len(data) < 4 or read_short(data, 0) != 0xFF00 | START_OF_IMAGE:
        return DONE
    for line in range(64, _USUAL_SIZE, 64):  # or each segment would wait for memory in its turn
        prefetch(data, line)
    slots = reinterpret(work, np.int32)
    for slot in range(SLOT_COUNT):
        slots[slot] = 0
    frame, regular, has_jfif, adobe_transform = data[:0], True, False, _NO_ADOBE
    orientation, at, is_progressive = 0, 2, False
    while at + 4 <= len(data):
        marker = data[at + 1]
        if data[at] != 0xFF or marker == 0xFF or marker == 0:
            header.has_litter |= data[at] != 0xFF  # which would be a fill byte
            at += 1
            continue
        start, end = at + 4, at + 2 + read_short(data, at + 2)
        if end < start or end > len(data) or FIRST_RESTART <= marker <= END_OF_IMAGE:
            return DONE
        body, at = data[start:end], end
        name = load_word(body, 0) & 0xFF_FFFF_FFFF if len(body) >= 8 else 0
        if marker == _QUANTIZERS:
            regular &= _note_quantizers(data, start, end, slots)
        elif marker == HUFFMAN_TABLES:
            regular &= note_huffman_tables(data, start, end, slots)
        elif marker == RESTART_INTERVAL and len(body) == 2:
            header.restart_interval = read_short(body, 0)
        elif marker == _JFIF and name == _JFIF_NAME and len(body) >= 14:
            has_jfif = True
        elif marker == _EXIF and name == _EXIF_NAME and len(body) >= 14 and not orientation:
            orientation = _exif_orientation(body[6:])
        elif marker == _ADOBE and name == _ADOBE_NAME and len(body) >= 12:
            adobe_transform = body[11]
        elif marker == _RESERVED or marker == _ARITHMETIC_TABLES:
            regular = False
        elif _BASELINE <= marker <= _LAST_FRAME_TYPE and len(body) >= 6:
            regular &= marker <= _PROGRESSIVE and body[0] == 8 and len(frame) == 0
            frame, header.frame_start, is_progressive = body, start, marker == _PROGRESSIVE
        elif marker == START_OF_SCAN:
            if len(frame):
                header.height, header.width = read_short(frame, 1), read_short(frame, 3)
                header.components, header.orientation = frame[5], max(orientation, 1)
                header.is_jpeg = header.height > 0 and header.width > 0
                header.scan_start = end
                if is_progressive:
                    header.scan_start = start - 4
                    copy(span_of(header.dc_codes), slots[DC_SLOTS:], CODE_NUMBERS)
                    copy(span_of(header.ac_codes), slots[AC_SLOTS:], CODE_NUMBERS)
                header.decoder = (PROGRESSIVE if is_progressive else BASELINE) * (
                    regular
                    and header.is_jpeg != 0
                    and (header.components == 1 or header.components == 3)
                    and _read_frame(header, frame, slots)
                    and (is_progressive or _read_only_scan(header, frame, body, slots))
                    and _is_grey_or_ycbcr(frame, has_jfif, adobe_transform)
                    and _is_plausible(header, len(data))
                )
            return DONE
        elif not (_JFIF <= marker <= _LAST_APPLICATION or marker == COMMENT):
            regular = False
    return DONE
