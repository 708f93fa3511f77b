"""HEIC, through libheif. A phone stores the sensor's rows, and properties that turn them.

Those properties are what counts (ISO 23008-12). The EXIF orientation only repeats them.
"""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np

from feedline._codecs.images.boxes import primary_properties
from feedline._codecs.images.header import Header, Pixels, Request
from feedline._codecs.images.orientation import turned_back, turned_upright
from feedline._codecs.images.registry import Codec
from feedline._core.extras import import_extra

_PROBE = np.arange(6).reshape(2, 3, 1)


def _images(data: bytes) -> list[Any]:
    """Return the main image, and then the others of its size, as in a burst."""
    file = import_extra("pillow_heif", "heic").open_heif(
        io.BytesIO(data), convert_hdr_to_8bit=False, hdr_to_16bit=False
    )
    main = file[file.primary_index]
    return [main, *(image for image in file if image is not main and image.size == main.size)]


def _orientation(data: bytes) -> int:
    shown = _PROBE
    for kind, body in primary_properties(data):
        if kind == b"irot":
            shown = np.rot90(shown, body[0] & 3)
        elif kind == b"imir":
            shown = np.flip(shown, body[0] & 1)
    return next(n for n in range(1, 9) if np.array_equal(turned_upright(_PROBE, n), shown))


def read_header(data: bytes) -> Header:
    images, orientation = _images(data), _orientation(data)
    main = images[0]
    height, width = main.size if orientation > 4 else main.size[::-1]
    channels = len(main.mode.partition(";")[0])
    sample_size = 2 if main.info["bit_depth"] <= 8 else 4  # as YCbCr and as RGB
    return Header(height, width, channels, orientation, pages=len(images), sample_size=sample_size)


def read_pages(data: bytes, header: Header, _request: Request) -> Iterator[Pixels]:
    for image in _images(data):
        upright = np.atleast_3d(image)  # libheif cannot leave it as it is stored
        yield Pixels(turned_back(upright, header.orientation), 2 ** image.info["bit_depth"] - 1)


CODEC = Codec(
    signature=rb"....ftyp(he[iv][cxms]|m[is]f1(?!(....){1,8}?avi[fs]))",
    extensions=("heic", "heif", "hif"),
    read_header=read_header,
    read_pages=read_pages,
)
