"""The first frame of a JPEG XL, through libjxl, which also turns it upright."""

import imagecodecs

from feedline._codecs.images.header import Header, Pixels
from feedline._core.enums import DALIImageType


def read_header(data: bytes) -> Header:
    height, width, *channels = imagecodecs.jpegxl_decode(data, index=0).shape  # no lighter call
    return Header(height, width, channels[0] if channels else 1)


def read_pixels(data: bytes, _header: Header, _space: DALIImageType) -> Pixels:
    return Pixels.of_full_range(imagecodecs.jpegxl_decode(data, index=0))
