"""Decodes one whole image with its codec's library.

Pixels come as stored: EXIF orientation is reported, and left to the caller.
"""

import contextlib
from collections.abc import Iterator

import numpy as np

from feedline._codecs.images import colours
from feedline._codecs.images.header import Header, ImageError, Request, check_size
from feedline._codecs.images.registry import codec_of


@contextlib.contextmanager
def _blaming_the_file() -> Iterator[None]:
    try:
        yield
    except (ImageError, ImportError):
        raise
    except Exception as error:  # each library has its own types for bad data
        raise ImageError(f"it is damaged or of an unsupported kind ({error})") from error


def peek(data: bytes) -> Header:
    with _blaming_the_file():
        return codec_of(data).read_header(data)


def decode(
    data: bytes, request: Request, header: Header | None = None
) -> tuple[np.ndarray, Header]:
    """Return C-ordered HWC pixels, and the image's header."""
    with _blaming_the_file():
        codec = codec_of(data)
        header = header or codec.read_header(data)
        check_size(header)
        pixels, white = codec.read_pixels(data, header, request)
        pixels = pixels.reshape(*pixels.shape[:2], -1)
        if pixels.shape[:2] != (header.height, header.width):
            raise ImageError("its pixels do not have the size that its header gives")
        pixels = pixels[..., : header.channels]
        pixels = colours.convert(pixels, white, request.space, request.dtype)
        return np.ascontiguousarray(pixels), header
