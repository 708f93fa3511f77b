"""What a player does to the frames that a video stores: it turns them, and gives them colour."""

import struct
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

# Codes of ITU-T H.273, and the shares of red and blue in luma for those that it defines so.
_BT709, _UNSPECIFIED, _BT601, _YCGCO, _BT2020 = 1, 2, 6, 8, 9
_SHARES = {
    _BT709: (0.2126, 0.0722),
    4: (0.30, 0.11),
    _BT601: (0.299, 0.114),
    7: (0.212, 0.087),
    _BT2020: (0.2627, 0.0593),
    10: (0.2627, 0.0593),  # with constant luminance, which players do not tell from the other
}
_CODES = {"bt601": _BT601, "bt709": _BT709, "bt2020": _BT2020}
_FULL_RANGE = 2  # FFmpeg's code; zero says nothing


@dataclass(frozen=True)
class Display:
    """adjust_orientation
        Whether to turn and mirror the frames as the video's tag asks, as a player does. With False,
        as in DALI, they come as they are stored.
    color_matrix
        The matrix from YCbCr to RGB. "tagged" is the one that the video names, or BT.601 if it
        names none. DALI always uses "bt601".
    """

    adjust_orientation: bool = True
    color_matrix: Literal["tagged", "bt601", "bt709", "bt2020"] = "tagged"


class Tags(NamedTuple):
    """What a container says of all its frames."""

    orientation: int  # as in EXIF
    matrix: int
    range: int

    @classmethod
    def of(cls, codec: Any) -> "Tags":
        turn = codec.coded_side_data.get("display_matrix")
        return cls(_orientation(turn) if turn else 1, codec.colorspace, codec.color_range)

    def is_full_range(self, frame: Any) -> bool:
        is_full = (frame.color_range or self.range) == _FULL_RANGE
        return is_full or frame.format.name.startswith("yuvj")

    def matrix_code(self, frame: Any, display: Display) -> int:
        """A frame's own tag goes before the container's."""
        tagged = self.matrix if frame.colorspace == _UNSPECIFIED else frame.colorspace
        return _CODES.get(display.color_matrix, tagged)


def _orientation(matrix: bytes) -> int:
    """The matrix takes (x, y) to (ax + cy, bx + dy). Any angle goes to the nearest right one."""
    a, b, _, c, d = struct.unpack_from("5i", matrix)
    if abs(a) + abs(d) >= abs(b) + abs(c):
        return ((1, 2), (4, 3))[d < 0][a < 0]
    return ((5, 8), (6, 7))[c < 0][b < 0]


def to_rgb(code: int, is_full_range: bool) -> np.ndarray:
    """Return a row for each of red, green and blue: weights for Y, Cb and Cr, and an offset."""
    red, blue = _SHARES.get(code, _SHARES[_BT601])
    green = 1 - red - blue
    matrix = np.array(
        [
            [1, 0, 2 * (1 - red)],
            [1, -2 * (1 - blue) * blue / green, -2 * (1 - red) * red / green],
            [1, 2 * (1 - blue), 0],
        ]
    )
    black, luma_levels, chroma_levels = (0, 255, 255) if is_full_range else (16, 219, 224)
    if code == _YCGCO:
        matrix, chroma_levels = np.array([[1.0, -1, 1], [1, 1, 0], [1, -1, -1]]), luma_levels
    matrix *= 255 / np.array([luma_levels, chroma_levels, chroma_levels])
    return np.column_stack([matrix, matrix @ [-black, -128, -128]])
