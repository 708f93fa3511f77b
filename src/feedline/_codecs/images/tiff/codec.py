"""The first page of a TIFF, through libtiff."""

import io
from typing import Any

import numpy as np

from feedline._codecs.images.header import (
    Header,
    Pixels,
    Request,
    white_of,
)
from feedline._codecs.images.orientation import ORIENTATION_TAG, valid_orientation
from feedline._codecs.images.registry import Codec

_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK = 0, 1, 2, 3, 5
_JPEG_COMPRESSIONS = 6, 7
_SEPARATE_PLANES = 2


def _tags(data: bytes) -> Any:
    from PIL import TiffImagePlugin as tiff

    is_big = b"+" in data[2:4]
    tags, file = tiff.ImageFileDirectory_v2(data[: 16 if is_big else 8]), io.BytesIO(data)
    file.seek(tags.next)
    tags.load(file)
    return tags


def read_header(data: bytes) -> Header:
    from PIL import TiffImagePlugin as tiff

    tags = _tags(data)
    is_plain = tags.get(tiff.PHOTOMETRIC_INTERPRETATION, _BLACK_IS_ZERO) <= _RGB
    channels = tags.get(tiff.SAMPLESPERPIXEL, 1) if is_plain else 3
    orientation = valid_orientation(tags.get(ORIENTATION_TAG))
    return Header(tags[tiff.IMAGELENGTH], tags[tiff.IMAGEWIDTH], channels, orientation)


def _as_stored(rgba: np.ndarray, orientation: int) -> np.ndarray:
    """libtiff's conversion to RGBA applies the flips of the orientation, but not its turn."""
    flips = {2: [1], 3: [0, 1], 4: [0], 6: [1], 7: [0, 1], 8: [0]}
    return np.flip(rgba, tuple(flips.get(orientation, [])))


def read_pixels(data: bytes, header: Header, _request: Request) -> Pixels:
    import imagecodecs
    from PIL import TiffImagePlugin as tiff

    tags = _tags(data)
    meaning = tags.get(tiff.PHOTOMETRIC_INTERPRETATION, _BLACK_IS_ZERO)
    if meaning >= _CMYK or tags.get(tiff.COMPRESSION) in _JPEG_COMPRESSIONS:
        return Pixels(
            _as_stored(imagecodecs.tiff_decode(data, asrgb=True), header.orientation), 255
        )
    samples = imagecodecs.tiff_decode(data)
    if tags.get(tiff.PLANAR_CONFIGURATION) == _SEPARATE_PLANES and samples.ndim == 3:
        samples = np.moveaxis(samples, 0, -1)
    if samples.dtype == bool:
        samples = samples.astype(np.uint8)
    bits = tags.get(tiff.BITSPERSAMPLE, (1,))[0]
    white = 2**bits - 1 if samples.dtype.kind == "u" else white_of(samples.dtype)
    if meaning == _PALETTE:
        palette = np.array(tags[tiff.COLORMAP], np.uint16).reshape(3, -1).T
        # Writers widen 8-bit colours by 256 or by 257; the high byte is right for both.
        indices = samples if samples.ndim == 2 else samples[..., 0]
        return Pixels((palette >> 8).astype(np.uint8)[indices], 255)
    return Pixels(white - samples if meaning == _WHITE_IS_ZERO else samples, white)


CODEC = Codec(
    signature=rb"II[*+]\0|MM\0[*+]",
    extensions=("tif", "tiff"),
    read_header=read_header,
    read_pixels=read_pixels,
)
