"""Decodes the images that our own kernels do not, by way of libraries.

Each format's module has `read_header(data)` and `read_pixels(data)`. Libraries are imported on
first use. Pixels come as stored: EXIF orientation is reported, and left to the caller.
"""

import contextlib
import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from feedline._codecs.images import colours
from feedline._codecs.images.header import MAX_PIXELS, Header, ImageError, check_size
from feedline._core.enums import DALIImageType

__all__ = ["MAX_PIXELS", "Header", "ImageError", "decode", "peek"]

_SIGNATURES = {
    "jpeg": (b"\xff\xd8",),
    "png": (b"\x89PNG\r\n\x1a\n",),
    "tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "jpeg2000": (b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51"),
    "jpegxl": (b"\0\0\0\x0cJXL ", b"\xff\x0a"),
    "pnm": tuple(b"P%d" % kind for kind in range(1, 7)),
}


@contextlib.contextmanager
def _format_of(data: bytes) -> Iterator[Any]:
    if not data:
        raise ImageError("it is empty")
    name = next((name for name, starts in _SIGNATURES.items() if data.startswith(starts)), "others")
    module = importlib.import_module(f"{__name__}.{name}")
    try:
        yield module
    except (ImageError, ImportError):
        raise
    except Exception as error:  # each library has its own types for bad data
        raise ImageError(f"it is damaged or of an unsupported kind ({error})") from error


def peek(data: bytes) -> Header:
    with _format_of(data) as module:
        return module.read_header(data)


def decode(
    data: bytes, space: DALIImageType, dtype: np.dtype, header: Header | None = None
) -> tuple[np.ndarray, Header]:
    """Return C-ordered HWC pixels in a colour space and type, and the image's header."""
    with _format_of(data) as module:
        header = header or module.read_header(data)
        check_size(header)
        pixels, white = module.read_pixels(data, header, space)
        pixels = pixels.reshape(*pixels.shape[:2], -1)
        if pixels.shape[:2] != (header.height, header.width):
            raise ImageError("its pixels do not have the size that its header gives")
        return np.ascontiguousarray(
            colours.convert(pixels[..., : header.channels], white, space, dtype)
        ), header
