"""JPEG 2000, through OpenJPEG."""

import struct

from feedline._codecs.images.header import Header, Pixels, Request
from feedline._codecs.images.registry import Codec

_CODESTREAM = b"\xff\x4f\xff\x51"  # its start, and that of the size segment (ISO 15444-1, A.5.1)


def _size_segment(data: bytes) -> tuple[int, ...]:
    """Return the right, bottom, left and top edges, the components, and the first's precision."""
    return struct.unpack_from(">8xIIII16xHB", data, data.index(_CODESTREAM))


def _has_palette(data: bytes) -> bool:
    return b"pclr" in data[: data.index(_CODESTREAM)]


def read_header(data: bytes) -> Header:
    right, bottom, left, top, components, _ = _size_segment(data)
    return Header(bottom - top, right - left, 3 if _has_palette(data) else components)


def read_pixels(data: bytes, _header: Header, _request: Request) -> Pixels:
    import imagecodecs

    samples = imagecodecs.jpeg2k_decode(data, planar=False)
    if _has_palette(data):
        return Pixels.of_full_range(samples)
    is_signed, bits_less_one = divmod(_size_segment(data)[-1], 128)
    return Pixels(samples, 2 ** (bits_less_one + 1 - is_signed) - 1)


CODEC = Codec(
    signature=rb"\0\0\0\x0cjP  |" + _CODESTREAM,
    extensions=("jp2", "j2k", "j2c", "jpc", "jpf", "jpx"),
    read_header=read_header,
    read_pixels=read_pixels,
)
