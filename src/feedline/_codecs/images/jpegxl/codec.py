"""The first frame of a JPEG XL, through libjxl, which also turns it upright."""

from feedline._codecs.images.header import Header, Pixels, Request
from feedline._codecs.images.registry import Codec


def read_header(data: bytes) -> Header:
    import imagecodecs

    height, width, *channels = imagecodecs.jpegxl_decode(data, index=0).shape  # no lighter call
    return Header(height, width, channels[0] if channels else 1)


def read_pixels(data: bytes, _header: Header, _request: Request) -> Pixels:
    import imagecodecs

    return Pixels.of_full_range(imagecodecs.jpegxl_decode(data, index=0))


CODEC = Codec(
    signature=rb"\0\0\0\x0cJXL |\xff\x0a",
    extensions=("jxl",),
    read_header=read_header,
    read_pixels=read_pixels,
)
