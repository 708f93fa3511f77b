"""Finds how much sound a WAV file really has, and mends its sizes for libsndfile.

A program that writes as it records leaves the sizes at zero or at a huge number, and many get them
wrong by the size of a header. A file that was cut short has two sizes that agree with each other,
but not with its length.
"""

import io
import os
import re
from collections.abc import Iterator
from typing import BinaryIO, Literal, NamedTuple

from feedline._codecs.audio.libraries.sound import SoundError
from feedline._codecs.audio.libraries.streams import read_at

START = re.compile(rb"(RIFF|RIFX|RF64)....WAVE", re.S)

_CHUNK_NAME = re.compile(rb"[ -~]{4}")
_TAGS = b"ID3", b"TAG", b"APETAGEX"
_SLACK = 64  # bytes; as much as a miscounted header explains
_RF64_SIZES = 20, 28


def _is_placeholder(size: int) -> bool:
    """Programs that write to a pipe cannot go back, and leave a size near one of these limits."""
    return 0x7EFF0000 <= size <= 0x80000008 or 0xFFFF0000 <= size < 2**32 or size >= 2**63 - 1


def shortfall(claimed: int, present: int) -> str | None:
    """Return the fault in a file that claims more bytes of sound than it has, if it is one."""
    if claimed <= present or _is_placeholder(claimed):
        return None
    return f"it is cut short, at {present} of {claimed} bytes of sound"


class _Layout(NamedTuple):
    """What a header says. Places count from its start."""

    order: Literal["little", "big"]
    fields: tuple[int, int]  # where the file's size and the sound's are stored
    width: int  # of those
    end: int  # of the file
    start: int  # of the sound
    size: int
    frame_size: int


def _read_layout(stream: BinaryIO, origin: int) -> _Layout:
    def number(place: int, width: int) -> int:
        return int.from_bytes(read_at(stream, origin + place, width), order)

    kind, place, frame_size = read_at(stream, origin, 4), 12, 1
    order: Literal["little", "big"] = "big" if kind == b"RIFX" else "little"
    while len(chunk := read_at(stream, origin + place, 8)) == 8 and chunk[:4] != bytes(4):
        if chunk.startswith(b"data"):
            fields, width = (_RF64_SIZES, 8) if kind == b"RF64" else ((4, place + 4), 4)
            whole, size = (number(field, width) for field in fields)
            return _Layout(order, fields, width, whole + 8, place + 8, size, frame_size)
        if chunk.startswith(b"fmt "):
            frame_size = number(place + 20, 2) or 1
        size = int.from_bytes(chunk[4:], order)
        place += 8 + size + size % 2
    raise SoundError("it is cut short or damaged, as it has no data chunk")


def _is_sound(stream: BinaryIO, place: int, end: int) -> bool:
    """Return whether the bytes up to `end` are neither a chunk, a tag nor a little padding."""
    head = read_at(stream, place, _SLACK)
    if end - place < 8 or head.startswith(_TAGS) or (end - place <= _SLACK and not any(head)):
        return False
    size = min(int.from_bytes(head[4:8], "little"), int.from_bytes(head[4:8], "big"))
    return not (_CHUNK_NAME.match(head) and size <= end - place + _SLACK)


def _true_size(stream: BinaryIO, origin: int, length: int, layout: _Layout) -> int:
    end, start, size, frame_size = layout[3:]
    present, knows_its_length = length - start, length - 1 <= end <= length + 8
    if size > present:
        ends_agree, missing = start + size <= end, size - present
        is_whole = (
            size // frame_size == present // frame_size
            or missing in (8, start - 8, start)  # it counts a header as sound
            or (not ends_agree and (knows_its_length or missing <= start + _SLACK))
        )
        if not is_whole and (fault := shortfall(size, present)):
            raise SoundError(fault)
        return present
    after = origin + start + size + size % 2
    is_open = not size or knows_its_length
    return present if is_open and _is_sound(stream, after, origin + length) else size


def streams(stream: BinaryIO) -> Iterator[BinaryIO]:
    """Yield each of the WAV files that were joined to make this one, with the right sizes."""
    origin, total = 0, stream.seek(0, os.SEEK_END)
    while True:
        layout = _read_layout(stream, origin)
        following = origin + max(layout.end + layout.end % 2, layout.start)
        is_last = not START.match(read_at(stream, following, 12)) if following < total else True
        length = (total if is_last else following) - origin
        size = _true_size(stream, origin, length, layout)
        is_plain = size == layout.size and layout.start + size <= layout.end
        if length == total and (is_plain or (_is_placeholder(layout.size) and size < 2**31)):
            yield stream
        elif (layout.start + size) >> 8 * layout.width:
            raise SoundError("it has over 4 GiB, which a WAV file cannot; convert it to RF64")
        else:
            data = bytearray(read_at(stream, origin, layout.start + size))
            for field, value in zip(layout.fields, (len(data) - 8, size), strict=True):
                data[field : field + layout.width] = value.to_bytes(layout.width, layout.order)
            yield io.BytesIO(data)
        if is_last:
            return
        origin = following
