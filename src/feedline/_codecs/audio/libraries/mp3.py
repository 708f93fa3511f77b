"""Walks the frames of an MPEG audio file, to find its length and the files that were joined in it.

libsndfile stops at the length that the first Xing header states, or without one at a guess from the
first frame's bit rate. So it is given each stream alone, in a form in which that is far enough.
"""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from feedline._codecs.audio.libraries.sound import SoundError
from feedline._codecs.audio.libraries.streams import ID3, id3_size

START = re.compile(rb"\xff[\xe2-\xe7\xf2-\xf7\xfa-\xff][\x10-\xef]")

_RATES = 44100, 48000, 32000
_KILOBITS = {  # by whether it is MPEG-1, and the layer
    (True, 1): range(32, 449, 32),
    (True, 2): (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (True, 3): (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (False, 1): (32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256),
    (False, 2): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
}
_KILOBITS[False, 3] = _KILOBITS[False, 2]
_START_OR_TAG = re.compile(START.pattern + b"|" + ID3.pattern, re.S)
_ID3V1_SIZE = 128
_VBRI_PLACE = 36
_HAS_COUNT, _HAS_SIZE = 1, 2  # flags of a Xing header


class _Frame(NamedTuple):
    size: int
    kind: tuple[int, int, bool]  # the layer, the rate, and whether it is mono
    length: int  # in frames of sound
    side_info: int  # where that starts
    xing: int  # where such a header would


@functools.lru_cache(4096)
def _parse(header: bytes) -> _Frame | None:
    if len(header) < 4 or not START.match(header) or header[2] >> 2 & 3 == 3:
        return None
    version, layer, is_mono = header[1] >> 3 & 3, 4 - (header[1] >> 1 & 3), header[3] >= 0xC0
    is_first = version == 3
    rate = _RATES[header[2] >> 2 & 3] >> (2, 0, 1, 0)[version]
    length = 384 if layer == 1 else 1152 if layer == 2 or is_first else 576
    bits, slot = 1000 * _KILOBITS[is_first, layer][(header[2] >> 4) - 1], 4 if layer == 1 else 1
    size = (length * bits // (8 * slot * rate) + (header[2] >> 1 & 1)) * slot
    side_size = (17 if is_mono else 32) if is_first else (9 if is_mono else 17)
    return _Frame(size, (layer, rate, is_mono), length, 4 if header[1] & 1 else 6, 4 + side_size)


def _number(data: bytes, place: int) -> int:
    return int.from_bytes(data[place : place + 4])


def _xing_flags(data: bytes, place: int, frame: _Frame) -> int | None:
    is_xing = data.startswith((b"Xing", b"Info"), place + frame.xing)
    return _number(data, place + frame.xing + 4) & 3 if is_xing else None


def _leans_back(data: bytes, place: int, frame: _Frame) -> bool:
    """Return whether a frame keeps some of its bits in earlier ones, as a stream's first cannot."""
    width = 9 if frame.length == 1152 else 8
    return frame.kind[0] == 3 and bool(_number(data, place + frame.side_info) >> 32 - width)


def _starts_a_run(data: bytes, place: int, frame: _Frame, may_be_short: bool) -> bool:
    """Other data may look like one header, but not like three in a row."""
    kind = frame.kind
    for _ in range(2):
        place += frame.size
        if not (following := _parse(data[place : place + 4])) or following.kind != kind:
            return may_be_short and (place == len(data) or data.startswith((b"TAG", b"ID3"), place))
        frame = following
    return True


def _frames(data: bytes) -> Iterator[tuple[int, _Frame, bool]]:
    """Yield each whole frame's place, its facts, and whether it follows what is no frame or tag."""
    place, kind, is_lost = 0, None, False
    while place < len(data):
        frame = _parse(data[place : place + 4])
        if frame and (
            (frame.kind == kind and not is_lost) or _starts_a_run(data, place, frame, not is_lost)
        ):
            if is_lost and kind and _leans_back(data, place, frame):
                raise SoundError(f"it is damaged, as frames are missing before byte {place}")
            if place + frame.size <= len(data):
                yield place, frame, is_lost
            place, kind, is_lost = place + frame.size, frame.kind, False
        elif size := id3_size(data[place : place + 10]) or _ID3V1_SIZE * data.startswith(
            b"TAG", place
        ):
            place += size
        else:
            found = _START_OR_TAG.search(data, place + 1)
            place, is_lost = found.start() if found else len(data), True


@dataclass
class _Stream:
    first: _Frame
    frames: list[bytes]
    xing: bytes = b""  # the frame that has such a header, and no sound
    stated: int = 0  # the count of frames

    def for_libsndfile(self) -> tuple[bytes, int | None]:
        """Return the bytes, and the length if they do not state it."""
        count, sound = len(self.frames), b"".join(self.frames)
        flags = _xing_flags(self.xing, 0, self.first) or 0
        place = self.first.xing + 8
        # Some encoders count the header's own frame.
        has_its_size = flags & _HAS_SIZE and _number(self.xing, place + 4) <= len(self.xing + sound)
        if count + bool(has_its_size) < self.stated or not count:
            raise SoundError(
                f"it is cut short or damaged: {count} of {self.stated} frames are left"
            )
        if flags & _HAS_COUNT:  # the header stays, as it says how much silence the encoder added
            fields = count.to_bytes(4) + len(self.xing + sound).to_bytes(4) * (flags > _HAS_COUNT)
            return self.xing[:place] + fields + self.xing[place + len(fields) :] + sound, None
        largest = max(self.frames, key=len)
        repeats = (count * (len(largest) + 1) - len(sound)) // len(largest) + 2
        return sound + largest * repeats, count * self.first.length


def states_its_size(head: bytes, size: int) -> bool:
    """Return whether a file's Xing header accounts for all of it, so that it needs no walk."""
    if not (frame := _parse(head[:4])) or _xing_flags(head, 0, frame) != _HAS_COUNT | _HAS_SIZE:
        return False
    count, stated_size = _number(head, frame.xing + 8), _number(head, frame.xing + 12)
    return count > 0 and size - stated_size in (0, _ID3V1_SIZE)


def streams(data: bytes) -> list[tuple[bytes, int | None]]:
    """Return the streams as `_Stream.for_libsndfile` does. There are none if this is no MP3."""
    found: list[_Stream] = []
    for place, frame, was_lost in _frames(data):
        contents = data[place : place + frame.size]
        if (flags := _xing_flags(data, place, frame)) is not None:
            stated = _number(contents, frame.xing + 8) if flags & _HAS_COUNT else 0
            found.append(_Stream(frame, [], contents, stated))
        elif contents.startswith(b"VBRI", _VBRI_PLACE):
            found.append(_Stream(frame, [contents], stated=_number(contents, _VBRI_PLACE + 14)))
        elif (
            not found
            or was_lost
            or frame.kind != (last := found[-1]).first.kind
            or (0 < last.stated == len(last.frames) and not _leans_back(data, place, frame))
        ):
            found.append(_Stream(frame, [contents]))
        else:
            last.frames.append(contents)
    return [stream.for_libsndfile() for stream in found]
