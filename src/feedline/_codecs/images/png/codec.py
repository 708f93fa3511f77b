"""PNG, through libpng."""

import struct

import numpy as np

from feedline._codecs.images.header import Header, Pixels, Request
from feedline._codecs.images.orientation import ORIENTATION_TAG, valid_orientation
from feedline._codecs.images.png.chunks import PNG, read_png_header
from feedline._codecs.images.png.decode import decode_png, work_size
from feedline._codecs.images.registry import Codec
from feedline._core.data.tables import any_of, largest
from feedline._imaging.recipes.views import Tasks
from feedline._runtime.launch import Memory, Mender

_CHANNELS_BY_COLOUR_TYPE = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}


def _orientation(data: bytes) -> int:
    at = 8
    while at + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        if kind == b"eXIf":
            from PIL import Image

            exif = Image.Exif()
            try:
                exif.load(data[at + 8 : at + 8 + size])
                return valid_orientation(exif.get(ORIENTATION_TAG))
            except (SyntaxError, struct.error):  # broken metadata does not spoil the image
                return 1
        at += 12 + size
    return 1


def read_header(data: bytes) -> Header:
    width, height, _, colour_type = struct.unpack_from(">IIBB", data, 16)
    return Header(height, width, _CHANNELS_BY_COLOUR_TYPE[colour_type], _orientation(data))


def read_pixels(data: bytes, _header: Header, _request: Request) -> Pixels:
    import imagecodecs

    return Pixels.of_full_range(imagecodecs.png_decode(data))


def add_stages(
    tasks: Tasks, jobs: np.ndarray, source: Memory, target: Memory, mend: Mender
) -> None:
    if any_of(chosen := jobs["header"]["decoder"] == PNG):
        work = work_size(
            largest(source.extents[chosen, 1]), largest(jobs["header"]["width"][chosen])
        )
        tasks.add(decode_png.address(), jobs, source, target, work, mend)


CODEC = Codec(
    signature=rb"\x89PNG\r\n\x1a\n",
    extensions=("png", "apng"),
    read_header=read_header,
    read_pixels=read_pixels,
    header_kernel=read_png_header,
    add_stages=add_stages,
)
