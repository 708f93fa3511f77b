"""WebP, through libwebp. Its header is read here (RFC 9649), as Pillow's reader takes a canvas."""

import struct
from collections.abc import Iterator

from feedline._codecs.images.header import Header, Pixels, Request
from feedline._codecs.images.orientation import exif_orientation
from feedline._codecs.images.pillow.codec import open_as, read_frames
from feedline._codecs.images.registry import Codec

_HAS_ALPHA = 0x10
_SIDE = (1 << 14) - 1
_CANVAS_COPIES = 4  # that composing an animation takes


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    at, end = 12, min(len(data), 8 + int.from_bytes(data[4:8], "little"))
    while at + 8 <= end:
        kind, size = struct.unpack_from("<4sI", data, at)
        yield kind, memoryview(data)[at + 8 : at + 8 + size]
        at += 8 + size + size % 2


def read_header(data: bytes) -> Header:
    chunks = dict(listed := list(_chunks(data)))
    frames = sum(kind == b"ANMF" for kind, _ in listed)
    extended = chunks.get(b"VP8X", bytes(10))
    has_alpha = bool(extended[0] & _HAS_ALPHA) or b"ALPH" in chunks
    if frames:
        width, height = (1 + int.from_bytes(extended[at : at + 3], "little") for at in (4, 7))
    elif b"VP8L" in chunks:
        bits = int.from_bytes(chunks[b"VP8L"][1:5], "little")
        width, height, has_alpha = 1 + (bits & _SIDE), 1 + (bits >> 14 & _SIDE), bits >> 28 & 1 > 0
    else:
        width, height = (side & _SIDE for side in struct.unpack_from("<HH", chunks[b"VP8 "], 6))
    orientation = exif_orientation(bytes(chunks[b"EXIF"])) if b"EXIF" in chunks else 1
    copies = _CANVAS_COPIES if frames else 1
    return Header(height, width, 3 + has_alpha, orientation, pages=frames or 1, sample_size=copies)


def read_pages(data: bytes, header: Header, request: Request) -> Iterator[Pixels]:
    import imagecodecs

    if any(kind == b"ANMF" for kind, _ in _chunks(data)):
        yield from read_frames(open_as("WebP", data), header, request)
    else:
        yield Pixels(imagecodecs.webp_decode(data, hasalpha=header.channels == 4), 255)


CODEC = Codec(
    signature=rb"RIFF....WEBP", extensions=("webp",), read_header=read_header, read_pages=read_pages
)
