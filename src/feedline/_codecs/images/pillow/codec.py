"""WebP, BMP, GIF, AVIF and rarer formats, through Pillow. Of an animation, the first frame."""

import io

import numpy as np
from PIL import Image, UnidentifiedImageError

from feedline._codecs.images.header import (
    ORIENTATION_TAG,
    Header,
    ImageError,
    Pixels,
    valid_orientation,
)
from feedline._core.enums import DALIImageType

# Formats with a signature, whose decoders run no other program.
_FORMATS = "WEBP", "BMP", "GIF", "AVIF", "ICO", "PCX", "PSD", "QOI", "SGI", "SUN", "DDS"
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


def _open(data: bytes) -> Image.Image:
    try:
        return Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        raise ImageError(
            f"it is not an image in any known format; it starts {data[:24]!r}"
        ) from None


def read_header(data: bytes) -> Header:
    image = _open(data)
    channels = (1 if image.mode in ("1", "L", "LA") else 3) + image.mode.endswith("A")
    orientation = valid_orientation(image.getexif().get(ORIENTATION_TAG))
    return Header(image.height, image.width, channels, orientation)


def read_pixels(data: bytes, header: Header, _space: DALIImageType) -> Pixels:
    if data[8:12] == b"WEBP" and b"ANIM" not in data[:4096]:
        import imagecodecs  # which skips Pillow's canvas for animations

        return Pixels(imagecodecs.webp_decode(data, hasalpha=header.channels == 4), 255)
    image = _open(data)
    mode = "RGBA" if "transparency" in image.info else _MODES[header.channels]
    return Pixels(np.asarray(image if image.mode == mode else image.convert(mode)), 255)
