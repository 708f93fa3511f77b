"""Copies a JPEG without its spare bytes and with an end marker, if all its blocks are there.

libjpeg-turbo reports only a file's first fault, and makes up the blocks that are missing. So it
cannot tell a file that has only spare bytes from one that has lost blocks too.
"""

import functools
import io
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from feedline._codecs.images.header import ImageError
from feedline._codecs.images.jpeg import walk
from feedline._codecs.images.jpeg.header import (
    END_OF_IMAGE,
    FIRST_RESTART,
    HUFFMAN_TABLES,
    RESTART_INTERVAL,
    START_OF_IMAGE,
    START_OF_SCAN,
)
from feedline._codecs.images.jpeg.scan import NEVER
from feedline._codecs.images.window_job import NO_END, SPARE_BYTES
from feedline._core.data.buffers import address_of
from feedline._runtime.launch import run_once

_MARKER = re.compile(rb"\xff[\xc0-\xfe]")
_AFTER_SCAN = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")
_FILE_OR_SCAN = re.compile(rb"\xff([\xd8\xd9]|\xda\0(\x08\x01|\x0a\x02|\x0c\x03|\x0e\x04))")
_END = bytes([0xFF, END_OF_IMAGE])
_HUFFMAN_FRAMES = 0xC0, 0xC1, 0xC2
_PROGRESSIVE_FRAMES = 0xC2, 0xCA
_LOSSLESS_FRAME = 0xC3
_FRAMES = *_HUFFMAN_FRAMES, _LOSSLESS_FRAME, 0xC9, 0xCA, 0xCB
_JFIF, _COLOUR_PROFILE = 0xE0, 0xE2
_MOST_BLOCKS, _MOST_SCANS = 10, 500  # in a unit, and in a file
_UNSEEN = -1

CUT_SHORT = "it is a damaged JPEG (it is cut short)"
_LACKS_BLOCKS = "it is a damaged JPEG (some of its blocks are missing)"
_TOO_MANY_SCANS = "it is a damaged JPEG (it has too many scans)"


class BrokenRule(ImageError):
    """A fault that libjpeg-turbo may let pass."""


class _Segment(NamedTuple):
    marker: int
    body: bytes
    end: int
    follows_litter: bool


class _Scan(NamedTuple):
    coded: bytes  # without spare bytes
    read: int  # of the file's bytes
    has_spare: bool = False
    ends_in_padding: bool = True


def _next_segment(data: bytes, at: int) -> _Segment | None:
    if not (found := _MARKER.search(data, at)):
        return None
    marker, start, is_littered = (
        found[0][1],
        found.end(),
        bool(data[at : found.start()].strip(b"\xff")),
    )
    if FIRST_RESTART <= marker <= END_OF_IMAGE:
        return _Segment(marker, b"", start, is_littered)
    end = start + max(int.from_bytes(data[start : start + 2]), 2)
    return _Segment(marker, data[start + 2 : end], end, is_littered) if end <= len(data) else None


def _header_segments(data: bytes) -> Iterator[_Segment]:
    at = 2
    while (segment := _next_segment(data, at)) and segment.marker != START_OF_SCAN:
        at = segment.end
        yield segment


def _frame_header(data: bytes) -> _Segment | None:
    return next((s for s in _header_segments(data) if s.marker in _FRAMES), None)


def precision(data: bytes) -> int:
    """Return the bits in each sample."""
    return frame.body[0] if (frame := _frame_header(data)) else 8


def least_size(data: bytes) -> int:
    """A Huffman code takes a bit, and each block needs one, or two if it is not progressive."""
    frame = _frame_header(data)
    if not frame or frame.marker > _LOSSLESS_FRAME:
        return 0
    height, width = struct.unpack_from(">HH", frame.body, 1)
    return (height // 8) * (width // 8) // (8 if frame.marker in _PROGRESSIVE_FRAMES else 4)


def _definitions_in(body: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield each Huffman table's class and number, in one byte, and its definition."""
    while body:
        size = 17 + sum(body[1:17])
        if size > min(len(body), 1 + walk.DEFINITION_SIZE):
            raise BrokenRule("it is a damaged JPEG (a table of codes is too long)")
        yield body[0], body[1:size]
        body = body[size:]


@functools.cache
def _usual_definitions() -> dict[int, bytes]:
    """Frames of Motion JPEG leave these out (K.3), and the library writes them by default."""
    from PIL import Image

    Image.new("RGB", (8, 8)).save(file := io.BytesIO(), "JPEG")
    segments = _header_segments(file.getvalue())
    return dict(d for s in segments if s.marker == HUFFMAN_TABLES for d in _definitions_in(s.body))


class _Frame:
    """Follows a file's scans, to learn whether they hold every block."""

    def __init__(self, segment: _Segment) -> None:
        self._is_huffman = segment.marker in _HUFFMAN_FRAMES
        self._is_progressive = segment.marker in _PROGRESSIVE_FRAMES
        self._size = np.array(struct.unpack_from(">HH", segment.body, 1))
        components = np.frombuffer(segment.body, np.uint8, 3 * segment.body[5], 6).reshape(-1, 3)
        self._names = components[:, 0].tolist()
        self._samplings = np.column_stack(np.divmod(components[:, 1].astype(int), 16)[::-1])
        if not self._samplings.all():
            raise BrokenRule("it is a damaged JPEG (a component has no samples)")
        self._lowest_bits = np.full((len(components), 64), _UNSEEN)  # of each coefficient
        self._masks: dict[int, np.ndarray] = {}

    @property
    def has_every_component(self) -> bool:
        return bool((self._lowest_bits[:, 0] != _UNSEEN).all())

    @property
    def is_complete(self) -> bool:
        return not self._lowest_bits.any()

    def _members(self, names: bytes) -> list[int]:
        """Some writers give several components one name, and the library takes them in order."""
        members: list[int] = []
        for name in names:
            members += [n for n, own in enumerate(self._names) if own == name and n not in members][
                :1
            ]
        return members

    def _job(
        self, members: list[int], band: tuple[int, int, int], codes: list[bytes]
    ) -> np.ndarray:
        largest, job = self._samplings.max(axis=0), walk.walk_scan.jobs(1, members=len(members))
        is_alone = len(members) == 1  # then a unit is a block, and not an MCU (A.2)
        size = -(-self._size * self._samplings[members[0]] // largest) if is_alone else self._size
        units = int((-(-size // (8 if is_alone else 8 * largest))).prod())
        job["blocks"][0, : len(members)] = 1 if is_alone else self._samplings[members].prod(axis=1)
        job["first"], job["last"], job["is_refinement"], job["units"] = *band, units
        is_band = band[0] <= band[1] < 64 and (is_alone or band[0] == 0)
        if not is_band or job["blocks"].sum() > _MOST_BLOCKS:
            raise BrokenRule("it is a damaged JPEG (a scan's header is not valid)")
        if band[0]:
            masks = self._masks.setdefault(members[0], np.zeros(units + 1, np.int64))
            job["masks"] = address_of(masks)
        joined = b"".join(code.ljust(walk.DEFINITION_SIZE, b"\0") for code in codes)
        job["definitions"][0, : len(joined)] = np.frombuffer(joined, np.uint8)
        return job

    def copy_scan(
        self, header: bytes, rest: memoryview, definitions: dict[int, bytes], interval: int
    ) -> _Scan:
        members, (first, last, bits) = self._members(header[1:-3:2]), header[-3:]
        if not (0 < len(members) <= walk.MOST_MEMBERS and len(header) == 4 + 2 * len(members)):
            raise BrokenRule("it is a damaged JPEG (a scan's header is not valid)")
        if not self._is_progressive:
            first, last, bits = 0, 63, 0
        self._lowest_bits[members, first : last + 1] = bits & 15
        if not self._is_huffman:  # only the library can read it, and will not miss any blocks
            if not (marker := _AFTER_SCAN.search(rest)):
                raise ImageError(CUT_SHORT)
            return _Scan(bytes(rest[: marker.start()]), marker.start())

        slots = (slot for both in header[2:-3:2] for slot in (both >> 4, 0x10 | both & 15))
        job = self._job(members, (first, last, bits >> 4), [definitions.get(s, b"") for s in slots])
        found, coded = np.zeros(1, walk.FINDINGS), np.frombuffer(rest, np.uint8)
        clean, work = (np.zeros(len(coded) + more, np.uint8) for more in (2, walk.WORK_SIZE))
        job["restart_interval"] = interval or NEVER
        job["work"], job["findings"] = address_of(work), address_of(found)
        status = run_once(walk.walk_scan, job[0], [coded], clean, np.uint8)
        if status == walk.IS_SHIFTED:
            raise ImageError("it is a damaged JPEG (it has more blocks than its size needs)")
        if status == walk.LACKS_BLOCKS:
            raise ImageError(_LACKS_BLOCKS if _END in bytes(rest) else CUT_SHORT)
        if status == walk.BREAKS_A_RULE:
            raise BrokenRule("it is a damaged JPEG (some of its blocks cannot be read)")
        read, written, has_spare, ends_in_padding = found.item()
        return _Scan(clean[:written].tobytes(), read, bool(has_spare), bool(ends_in_padding))


def _copy_of(segment: _Segment) -> bytes:
    """The library stops at a damaged colour profile, and at an odd revision of JFIF."""
    marker, body = segment[:2]
    if marker == _COLOUR_PROFILE or FIRST_RESTART <= marker < START_OF_IMAGE:
        return b""
    if marker == _JFIF and body.startswith(b"JFIF\0") and len(body) > 5:
        body = body[:5] + b"\1" + body[6:]
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def _judge_rest(rest: bytes, ends_in_padding: bool) -> int:
    """Return why what follows the last block makes a file suspect, or 0. It may hold anything."""
    if (found := _FILE_OR_SCAN.search(rest)) and found[0][1] == START_OF_SCAN:
        raise BrokenRule(_TOO_MANY_SCANS)
    at = 0
    while (segment := _next_segment(rest, at)) and not segment.follows_litter:
        if segment.marker in (START_OF_IMAGE, END_OF_IMAGE):
            return NO_END * (segment.marker == START_OF_IMAGE)
        at = segment.end
    if _END in rest:
        return SPARE_BYTES
    if not ends_in_padding:  # a trailer may be read as the missing blocks, but seldom as that too
        raise ImageError(CUT_SHORT)
    return NO_END


def repaired(data: bytes) -> tuple[bytes, int]:
    """Return the copy, and why the file is suspect, or 0."""
    parts, at, definitions, interval = [data[:2]], 2, dict(_usual_definitions()), 0
    frame, scans, has_litter, has_spare = None, 0, False, False
    while (segment := _next_segment(data, at)) and segment.marker != START_OF_IMAGE:
        has_litter |= segment.follows_litter
        has_spare |= segment.follows_litter and scans > 0
        if segment.marker == END_OF_IMAGE:
            # A progression may stop early, but spare bytes in one that does are a lost scan.
            if has_spare or not (frame and frame.has_every_component):
                raise ImageError(_LACKS_BLOCKS)
            return b"".join([*parts, _END]), SPARE_BYTES * has_litter
        parts.append(_copy_of(segment))
        at = segment.end
        if segment.marker in _FRAMES and not frame:
            frame = _Frame(segment)
        elif segment.marker == HUFFMAN_TABLES:
            definitions.update(_definitions_in(segment.body))
        elif segment.marker == RESTART_INTERVAL:
            interval = int.from_bytes(segment.body[:2])
        elif segment.marker == START_OF_SCAN and frame:
            if (scans := scans + 1) > _MOST_SCANS:
                raise BrokenRule(_TOO_MANY_SCANS)
            scan = frame.copy_scan(segment.body, memoryview(data)[at:], definitions, interval)
            parts.append(scan.coded)
            at, has_spare = at + scan.read, has_spare or scan.has_spare
            if frame.is_complete:
                suspicion = _judge_rest(data[at:], scan.ends_in_padding)
                return b"".join([*parts, _END]), suspicion or SPARE_BYTES * (
                    has_litter or has_spare
                )
    raise ImageError(CUT_SHORT)
