"""JPEG 2000, through OpenJPEG."""

import re
import struct
from collections.abc import Iterator

from feedline._codecs.images.header import Area, Header, Pixels, Request, gives_indices
from feedline._codecs.images.jpeg2000.areas import decode_area
from feedline._codecs.images.registry import Codec

_CODESTREAM = b"\xff\x4f\xff\x51"  # its start, and that of the size segment (ISO 15444-1, A.5.1)


def _boxes(data: bytes | memoryview) -> bytes:
    """Return what comes before the codestream."""
    if not (found := re.search(re.escape(_CODESTREAM), data)):
        raise ValueError("it has no codestream")
    return bytes(data[: found.start()])


def _size_segment(data: bytes | memoryview) -> tuple[int, ...]:
    """Return the right, bottom, left and top edges, the components, and the first's precision."""
    return struct.unpack_from(">8xIIII16xHB", data, len(_boxes(data)))


def _white(data: bytes | memoryview) -> float:
    is_signed, bits_less_one = divmod(_size_segment(data)[-1], 128)
    return float(2 ** (bits_less_one + 1 - is_signed) - 1)


def read_header(data: bytes | memoryview) -> Header:
    right, bottom, left, top, components, _ = _size_segment(data)
    has_palette = b"pclr" in _boxes(data)
    channels = 3 if has_palette else components
    return Header(bottom - top, right - left, channels, has_palette=has_palette, sample_size=4)


def read_pages(data: bytes, header: Header, request: Request) -> Iterator[Pixels]:
    import imagecodecs

    if gives_indices(header, request):
        data = data[data.index(_CODESTREAM) :]  # the palette is in the boxes around it
    samples = imagecodecs.jpeg2k_decode(data, planar=False)
    yield Pixels.of_full_range(samples) if header.has_palette else Pixels(samples, _white(data))


def read_area(data: memoryview, header: Header, request: Request, area: Area) -> Pixels | None:
    if header.has_palette or area.size == header.height * header.width:
        return None
    samples = decode_area(data, bool(_boxes(data)), area)
    return None if samples is None else Pixels(samples, _white(data))


CODEC = Codec(
    signature=rb"\0\0\0\x0cjP  |" + _CODESTREAM,
    extensions=("jp2", "j2k", "j2c", "jpc", "jpf", "jpx"),
    read_header=read_header,
    read_pages=read_pages,
    read_area=read_area,
)
