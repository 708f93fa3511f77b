"""EXIF orientations, from 1 to 8: how an image as its file stores it lies in the upright one."""

import struct

import numpy as np

from feedline._imaging.recipes.views import Box, View

ORIENTATION_TAG = 0x0112

# Whether the stored rows are the upright columns, and whether the stored rows and columns run
# backwards.
_TURNED = np.array([0, 0, 0, 0, 0, 1, 1, 1, 1], bool)
_BACKWARDS = np.array(
    [[0, 0], [0, 0], [0, 1], [1, 1], [1, 0], [0, 0], [1, 0], [1, 1], [0, 1]], bool
)


def valid_orientation(value: object) -> int:
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def turn_shapes(shapes: np.ndarray, orientations: np.ndarray) -> None:
    """Change stored heights and widths into upright ones."""
    turned = _TURNED[orientations]
    shapes[turned, :2] = shapes[turned, 1::-1]


def backward_axes(orientations: np.ndarray) -> np.ndarray:
    """Return whether each upright height and width is stored backwards."""
    backwards = _BACKWARDS[orientations]
    return np.where(_TURNED[orientations][:, None], backwards[:, ::-1], backwards)


def stored_window(
    orientations: np.ndarray, shapes: np.ndarray, box: Box, target: View
) -> tuple[Box, View]:
    """Given upright HWC shapes, boxes in them and their target, return those two as stored."""
    turned = _TURNED[orientations][:, None]
    start, shape, strides, sizes = (
        np.where(turned, a[:, [1, 0, 2]], a) for a in (*box, target.strides, shapes)
    )
    backwards = np.pad(_BACKWARDS[orientations], [(0, 0), (0, 1)])
    start = np.where(backwards, sizes - start - shape, start)
    return Box(start, shape), target._replace(strides=strides).flipped(backwards, shape)


def _flipped(pixels: np.ndarray, orientation: int) -> np.ndarray:
    return np.flip(pixels, tuple(np.flatnonzero(_BACKWARDS[orientation]) - 3))


def turned_upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    """Return a view of pixels whose last axes are HWC."""
    flipped = _flipped(stored, orientation)
    return flipped.swapaxes(-3, -2) if _TURNED[orientation] else flipped


def turned_back(upright: np.ndarray, orientation: int) -> np.ndarray:
    """Undo `turned_upright`."""
    return _flipped(upright.swapaxes(-3, -2) if _TURNED[orientation] else upright, orientation)


def exif_orientation(block: bytes) -> int:
    from PIL import Image

    exif = Image.Exif()
    try:
        exif.load(block)
        return valid_orientation(exif.get(ORIENTATION_TAG))
    except (SyntaxError, struct.error):  # broken metadata does not spoil the image
        return 1
