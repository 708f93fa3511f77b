"""Describes a decoded frame as three 8-bit planes, and the matrix that gives the wanted colours."""

from typing import Any, NamedTuple

import numpy as np

_FULL_RANGE = 2
_HALVED = {"420": (1, 1), "422": (0, 1), "440": (1, 0), "444": (0, 0)}
_PLANAR = {f"{family}{name}p": both for name, both in _HALVED.items() for family in ("yuv", "yuvj")}


def _bt601(black: int, luma_levels: int, chroma_levels: int) -> np.ndarray:
    red, blue = 0.299, 0.114
    green = 1 - red - blue
    matrix = np.array(
        [
            [1, 0, 2 * (1 - red)],
            [1, -2 * (1 - blue) * blue / green, -2 * (1 - red) * red / green],
            [1, 2 * (1 - blue), 0],
        ]
    )
    matrix *= 255 / np.array([luma_levels, chroma_levels, chroma_levels])
    return np.column_stack([matrix, matrix @ [-black, -128, -128]])


# DALI uses BT.601 whatever a video is tagged with, and models were trained on that.
_FROM_STUDIO, _FROM_FULL = _bt601(16, 219, 224), _bt601(0, 255, 255)
_UNCHANGED = np.eye(3, 4)
_FROM_GBR = _UNCHANGED[[2, 0, 1]]


class Planes(NamedTuple):
    planes: tuple[Any, ...]  # PyAV's, which keep their frame alive
    halved: tuple[int, int]  # whether the last two have half the rows, and half the columns
    matrix: np.ndarray  # a row for each output channel: three weights and an offset


def as_planes(picture: Any, height: int, width: int, as_ycbcr: bool) -> Planes:
    """A frame of another size, as when a stream changes its resolution, is scaled."""
    form = picture.format
    is_full = picture.color_range == _FULL_RANGE or form.name.startswith("yuvj")
    matrix = _UNCHANGED if as_ycbcr else _FROM_FULL if is_full else _FROM_STUDIO
    if form.name in _PLANAR and (picture.height, picture.width) == (height, width):
        return Planes(picture.planes, _PLANAR[form.name], matrix)
    from av.video.reformatter import VideoReformatter

    name, wanted_range = "yuv444p", "JPEG" if is_full else "MPEG"
    if form.is_rgb or form.has_palette or len(form.components) < 3:
        name, wanted_range = (name, "MPEG") if as_ycbcr else ("gbrp", "JPEG")
        matrix = _UNCHANGED if as_ycbcr else _FROM_GBR
    # The frame's own reformatter would be shared by every thread that takes the frame.
    converted = VideoReformatter().reformat(
        picture, width, height, name, dst_color_range=wanted_range, threads=1
    )
    return Planes(converted.planes, (0, 0), matrix)
