"""PBM, PGM and PPM, plain and raw. The libraries either lack them or lose 16-bit colour."""

import re
from collections.abc import Iterator

import numpy as np

from feedline._codecs.images.header import Header, ImageError, Pixels, Request
from feedline._codecs.images.registry import Codec

_COMMENT = rb"#[^\r\n]*+"
_NUMBER = re.compile(rb"(?:\s|" + _COMMENT + rb")++(\d{1,10})")
_BITMAPS, _COLOURED, _PLAIN = b"14", b"36", b"123"


def _fields(data: bytes) -> tuple[int, int, int, int]:
    """Return the width, the height, the value of white, and where the samples start."""
    numbers, at = [], 2
    for _ in range(2 if data[1] in _BITMAPS else 3):
        if not (match := _NUMBER.match(data, at)):
            raise ImageError("it starts like a PNM image, but has no valid header")
        numbers.append(int(match[1]))
        at = match.end()
    width, height, white = (*numbers, 1)[:3]
    if not 0 < white < 1 << 16:
        raise ImageError(f"it is a PNM image whose greatest value is {white}")
    return width, height, white, at + 1


def read_header(data: bytes) -> Header:
    width, height, _, _ = _fields(data)
    channels = 3 if data[1] in _COLOURED else 1
    least_size = height * width * channels // (8 if data[1] in _BITMAPS else 1)
    return Header(height, width, channels, least_size=least_size)


def read_pages(data: bytes, header: Header, _request: Request) -> Iterator[Pixels]:
    width, height, white, start = _fields(data)
    count, is_bitmap = height * width * header.channels, data[1] in _BITMAPS
    samples: np.ndarray
    if data[1] in _PLAIN:
        words = re.findall(rb"\S" if is_bitmap else rb"\S+", re.sub(_COMMENT, b"", data[start:]))
        samples = np.array(words[:count]).astype(np.uint16)
    elif is_bitmap:
        rows = np.frombuffer(data, np.uint8, height * -(-width // 8), start).reshape(height, -1)
        samples = np.unpackbits(rows, axis=1, count=width)
    else:
        samples = np.frombuffer(data, np.uint8 if white < 256 else ">u2", count, start)
    samples = samples.reshape(height, width, header.channels)
    yield Pixels(1 - samples if is_bitmap else samples, white)


CODEC = Codec(
    signature=rb"P[1-6]",
    extensions=("pnm", "pbm", "pgm", "ppm"),
    read_header=read_header,
    read_pages=read_pages,
)
