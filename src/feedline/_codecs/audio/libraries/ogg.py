"""Checks an Ogg file's pages (RFC 3533), and splits a chain of streams."""

import re
import zlib

from feedline._codecs.audio.libraries.sound import SoundError

FOR_LIBSNDFILE = re.compile(rb"OggS.{22}\x01.(\x01vorbis|OpusHead)", re.S)

_HEADER = 27
_FIRST_PAGE, _LAST_PAGE = 2, 4
_NEW_STREAM = b"OggS\0\2"
_GOES_ON = 255  # the size of a segment that does not end its packet
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def _checksum(page: bytes) -> bytes:
    """Ogg's CRC-32 is zlib's with the bits in the other order, and nothing inverted."""
    blanked = page[:22] + bytes(4) + page[26:]
    crc = zlib.crc32(blanked.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return crc.to_bytes(4, "big").translate(_MIRRORED)


def _stream_at(data: bytes, start: int) -> tuple[bytes, bool]:
    """Return a stream with its last page marked, as decoders need, and whether it was already."""
    place, page = start, b""
    flags, granule, sizes = _FIRST_PAGE, 0, b""
    while data.startswith(b"OggS", place) and len(data) >= place + _HEADER:
        if data[place + 5] & ~flags & _FIRST_PAGE:
            break
        sizes = data[place + _HEADER : place + _HEADER + data[place + 26]]
        page = data[place : place + _HEADER + len(sizes) + sum(sizes)]
        if _checksum(page) != page[22:26]:
            raise SoundError("it is cut short or damaged, as a page has the wrong checksum")
        flags, granule = page[5], int.from_bytes(page[6:14], "little", signed=True)
        place += len(page)
    if flags & _LAST_PAGE:
        return data[start:place], True
    # Recorders that are stopped leave no last page, but do leave whole pages and packets of sound.
    is_between_pages = place == len(data) or data.startswith((_NEW_STREAM, b"TAG"), place)
    if not is_between_pages or granule <= 0 or sizes.endswith(bytes([_GOES_ON])):
        raise SoundError("it is cut short or damaged, as its pages stop before the last")
    page = page[:5] + bytes([flags | _LAST_PAGE]) + page[6:]
    return data[start : place - len(page)] + page[:22] + _checksum(page) + page[26:], False


def streams(data: bytes) -> tuple[list[bytes], bool]:
    """Return the streams of a chain, and whether all of them mark their ends."""
    found, start, are_marked = [], 0, True
    while start >= 0:
        stream, is_marked = _stream_at(data, start)
        found.append(stream)
        start, are_marked = data.find(_NEW_STREAM, start + len(stream)), are_marked and is_marked
    return found, are_marked
