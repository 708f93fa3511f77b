"""What a decoder is asked for, and what every codec reports."""

from typing import Any, Literal, NamedTuple

import numpy as np

from feedline._core.enums import DALIImageType

Pages = Literal["single", "first", "all"]


class ImageError(ValueError):
    """Why some bytes are not an image, worded to follow the name of their file."""


class Request(NamedTuple):
    space: DALIImageType = DALIImageType.RGB
    dtype: np.dtype = np.dtype(np.uint8)
    upright: bool = True
    pages: Pages = "single"
    expands_palette: bool = True
    is_wary: bool = False  # whether to spend time on faults that a library would not notice


class Header(NamedTuple):
    height: int
    width: int
    channels: int  # once a palette has been applied
    orientation: int = 1
    has_palette: bool = False
    pages: int = 1  # all of this size
    is_stack: bool = False  # if not, the pages are frames, and the first stands for the rest
    sample_size: int = 1  # the bytes that the library takes for a sample
    least_size: int = 0  # of a file that holds so many pixels, if the format sets a bound
    suspicion: str = ""  # why the file is suspect, worded as an ImageError is
    parsed: Any = None  # what the codec need not find out again for the pixels


class Area(NamedTuple):
    """A part of an image as it is stored. The bottom and the right are just outside it."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def size(self) -> int:
        return (self.bottom - self.top) * (self.right - self.left)

    def joined(self, other: "Area") -> "Area":
        return Area(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))


class Pixels(NamedTuple):
    """Grey or RGB samples, perhaps with more channels after them; or a palette's indices."""

    samples: np.ndarray
    white: float  # the value of a full sample
    suspicion: str = ""

    @classmethod
    def of_full_range(cls, samples: np.ndarray) -> "Pixels":
        return cls(samples, white_of(samples.dtype))


def white_of(dtype: np.dtype) -> float:
    return np.iinfo(dtype).max if dtype.kind in "iu" else 1


def gives_indices(header: Header, request: Request) -> bool:
    return header.has_palette and not request.expands_palette
