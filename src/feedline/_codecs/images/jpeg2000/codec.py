"""JPEG 2000, through OpenJPEG."""

import struct
from collections.abc import Iterator

from feedline._codecs.images.header import Header, Pixels, Request, gives_indices
from feedline._codecs.images.registry import Codec

_CODESTREAM = b"\xff\x4f\xff\x51"  # its start, and that of the size segment (ISO 15444-1, A.5.1)


def _size_segment(data: bytes) -> tuple[int, ...]:
    """Return the right, bottom, left and top edges, the components, and the first's precision."""
    return struct.unpack_from(">8xIIII16xHB", data, data.index(_CODESTREAM))


def _has_palette(data: bytes) -> bool:
    return b"pclr" in data[: data.index(_CODESTREAM)]


def read_header(data: bytes) -> Header:
    right, bottom, left, top, components, _ = _size_segment(data)
    has_palette = _has_palette(data)
    channels = 3 if has_palette else components
    return Header(bottom - top, right - left, channels, has_palette=has_palette, sample_size=4)


def read_pages(data: bytes, header: Header, request: Request) -> Iterator[Pixels]:
    import imagecodecs

    if gives_indices(header, request):
        data = data[data.index(_CODESTREAM) :]  # the palette is in the boxes around it
    samples = imagecodecs.jpeg2k_decode(data, planar=False)
    if header.has_palette:
        yield Pixels.of_full_range(samples)
    else:
        is_signed, bits_less_one = divmod(_size_segment(data)[-1], 128)
        yield Pixels(samples, 2 ** (bits_less_one + 1 - is_signed) - 1)


CODEC = Codec(
    signature=rb"\0\0\0\x0cjP  |" + _CODESTREAM,
    extensions=("jp2", "j2k", "j2c", "jpc", "jpf", "jpx"),
    read_header=read_header,
    read_pages=read_pages,
)
