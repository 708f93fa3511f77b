"""WebP, BMP, GIF, AVIF and rarer formats, through Pillow. Of an animation, the first frame."""

import io
from typing import Any

import numpy as np

from feedline._codecs.images.header import (
    Header,
    ImageError,
    Pixels,
    Request,
)
from feedline._codecs.images.orientation import ORIENTATION_TAG, valid_orientation
from feedline._codecs.images.registry import Codec

# Formats with a signature, whose decoders run no other program.
_SIGNATURES = {
    "WEBP": rb"RIFF....WEBP",
    "BMP": rb"BM",
    "GIF": rb"GIF8[79]a",
    "AVIF": rb"....ftyp(avi[fs]|m[is]f1)",
    "ICO": rb"\0\0\x01\0",
    "PCX": rb"\x0a[\0\x02\x03\x05]",
    "PSD": rb"8BPS",
    "QOI": rb"qoif",
    "SGI": rb"\x01\xda",
    "SUN": rb"\x59\xa6\x6a\x95",
    "DDS": rb"DDS ",
}
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


def _open(data: bytes) -> Any:
    from PIL import Image, UnidentifiedImageError

    try:
        return Image.open(io.BytesIO(data), formats=list(_SIGNATURES))
    except UnidentifiedImageError:
        raise ImageError(
            f"it is not an image in any known format; it starts {data[:24]!r}"
        ) from None


def read_header(data: bytes) -> Header:
    image = _open(data)
    channels = (1 if image.mode in ("1", "L", "LA") else 3) + image.mode.endswith("A")
    orientation = valid_orientation(image.getexif().get(ORIENTATION_TAG))
    return Header(image.height, image.width, channels, orientation)


def read_pixels(data: bytes, header: Header, _request: Request) -> Pixels:
    if data[8:12] == b"WEBP" and b"ANIM" not in data[:4096]:
        import imagecodecs  # which skips Pillow's canvas for animations

        return Pixels(imagecodecs.webp_decode(data, hasalpha=header.channels == 4), 255)
    image = _open(data)
    mode = "RGBA" if "transparency" in image.info else _MODES[header.channels]
    return Pixels(np.asarray(image if image.mode == mode else image.convert(mode)), 255)


CODEC = Codec(
    signature=b"|".join(_SIGNATURES.values()),
    extensions=("webp", "bmp", "gif", "avif", "ico", "pcx", "psd", "qoi", "sgi", "ras", "dds"),
    read_header=read_header,
    read_pixels=read_pixels,
)
