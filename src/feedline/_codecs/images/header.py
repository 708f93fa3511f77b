"""What every image format reports, and the limit on an image's size."""

from typing import NamedTuple

import numpy as np

from feedline._core.enums import DALIImageType
from feedline._core.environment import number_setting

MAX_PIXELS = number_setting("FEEDLINE_MAX_IMAGE_PIXELS", 1 << 30)


class ImageError(ValueError):
    """Why some bytes are not an image, worded to follow the name of their file."""


class Request(NamedTuple):
    """What a decoder is asked for."""

    space: DALIImageType = DALIImageType.RGB
    dtype: np.dtype = np.dtype(np.uint8)
    upright: bool = True


class Header(NamedTuple):
    height: int
    width: int
    channels: int
    orientation: int = 1


class Pixels(NamedTuple):
    """Grey or RGB samples, perhaps with more channels after them."""

    samples: np.ndarray
    white: float  # the value of a full sample

    @classmethod
    def of_full_range(cls, samples: np.ndarray) -> "Pixels":
        return cls(samples, white_of(samples.dtype))


def white_of(dtype: np.dtype) -> float:
    return np.iinfo(dtype).max if dtype.kind in "iu" else 1


def check_size(header: Header) -> None:
    if min(header[:3]) < 1:
        raise ImageError("its header gives it no pixels")
    if header.height * header.width > MAX_PIXELS:
        raise ImageError(
            f"it claims {header.width} x {header.height} pixels, and the limit is {MAX_PIXELS} "
            "(set by FEEDLINE_MAX_IMAGE_PIXELS)"
        )
