"""Describes a decoded frame as three 8-bit planes, and the matrix that gives the wanted colours."""

import functools
from typing import Any, NamedTuple

import numpy as np

from feedline._codecs.video.display import Display, to_rgb
from feedline._codecs.video.index import Video

_HALVED = {"420": (1, 1), "422": (0, 1), "440": (1, 0), "444": (0, 0)}
_PLANAR = {f"{family}{name}p": both for name, both in _HALVED.items() for family in ("yuv", "yuvj")}

_UNCHANGED = np.eye(3, 4, dtype=np.float32).tobytes()
_FROM_GBR = np.eye(3, 4, dtype=np.float32)[[2, 0, 1]].tobytes()


class Planes(NamedTuple):
    planes: tuple[Any, ...]  # PyAV's, which keep their frame alive
    halved: tuple[int, int]  # whether the last two have half the rows, and half the columns
    matrix: bytes  # a row of float32 for each output channel: three weights and an offset
    is_as_decoded: bool


@functools.cache
def _weights(code: int, is_full_range: bool) -> bytes:
    return to_rgb(code, is_full_range).astype(np.float32).tobytes()


def as_planes(picture: Any, video: Video, display: Display, as_ycbcr: bool) -> Planes:
    """A frame of another size, as when a stream changes its resolution, is scaled."""
    form, height, width = picture.format, video.height, video.width
    is_full = video.tags.is_full_range(picture)
    code = video.tags.matrix_code(picture, display)
    matrix = _UNCHANGED if as_ycbcr else _weights(code, is_full)
    if form.name in _PLANAR and (picture.height, picture.width) == (height, width):
        return Planes(picture.planes, _PLANAR[form.name], matrix, True)
    from av.video.reformatter import VideoReformatter

    name, held_range = "yuv444p", "JPEG" if is_full else "MPEG"
    options = {"src_color_range": held_range, "dst_color_range": held_range}
    if form.is_rgb or form.has_palette or len(form.components) < 3:
        name, options = (
            (name if as_ycbcr else "gbrp"),
            {"dst_color_range": "MPEG" if as_ycbcr else "JPEG"},
        )
        matrix = _UNCHANGED if as_ycbcr else _FROM_GBR
    # The frame's own reformatter would be shared by every thread that takes the frame. The colours
    # are ours to convert, and it refuses some matrices even if it need not apply them.
    converted = VideoReformatter().reformat(
        picture, width, height, name, "ITU601", "ITU601", threads=1, **options
    )
    return Planes(converted.planes, (0, 0), matrix, False)
