"""PNG, through libpng."""

import struct

import imagecodecs

from feedline._codecs.images.header import ORIENTATION_TAG, Header, Pixels, valid_orientation
from feedline._core.enums import DALIImageType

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
            except (SyntaxError, struct.error):  # broken metadata does not spoil the picture
                return 1
        at += 12 + size
    return 1


def read_header(data: bytes) -> Header:
    width, height, _, colour_type = struct.unpack_from(">IIBB", data, 16)
    return Header(height, width, _CHANNELS_BY_COLOUR_TYPE[colour_type], _orientation(data))


def read_pixels(data: bytes, _header: Header, _space: DALIImageType) -> Pixels:
    return Pixels.of_full_range(imagecodecs.png_decode(data))
