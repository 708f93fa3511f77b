"""The matrices of warps, for each sample. Points are x and y, from the image's outer corner."""

from typing import NamedTuple

import numpy as np


class Motion(NamedTuple):
    """A shear, a clockwise turn and a change of scale about a centre, and then a shift."""

    angle: np.ndarray  # in degrees, as the shears are
    shift: np.ndarray
    scale: np.ndarray
    shear: np.ndarray
    centre: np.ndarray | None = None  # for all samples or for each; by default, their middles

    def _centres(self, sizes: np.ndarray) -> np.ndarray:
        return sizes[:, ::-1] / 2 if self.centre is None else self.centre + 0.0 * sizes

    def backward(self, sizes: np.ndarray) -> np.ndarray:
        """Return the matrices that take an output's points to the input."""
        turn, (shear_x, shear_y) = np.radians(self.angle), np.radians(self.shear).T
        a, c = np.cos(turn - shear_y) / np.cos(shear_y), np.sin(turn - shear_y) / np.cos(shear_y)
        b, d = -(a * np.tan(shear_x) + np.sin(turn)), np.cos(turn) - c * np.tan(shear_x)
        linear = np.stack([d, -b, -c, a], axis=1).reshape(-1, 2, 2) / self.scale[:, None, None]
        centres = self._centres(sizes)
        return _about(linear, centres + self.shift, centres)


def _about(linear: np.ndarray, points: np.ndarray, images: np.ndarray) -> np.ndarray:
    """Complete matrices so that they take `points` to `images`."""
    moved = linear[:, :, 0] * -points[:, :1] + linear[:, :, 1] * -points[:, 1:]
    return np.concatenate([linear, (moved + images)[:, :, None]], axis=2)


def rotations(angles: np.ndarray, sizes: np.ndarray, centre: np.ndarray | None) -> np.ndarray:
    """Return backward matrices for anticlockwise turns. As in Pillow, right angles are exact."""
    turn = -np.radians(angles % 360)
    cosine, sine = np.cos(turn).round(15), np.sin(turn).round(15)
    centres = sizes[:, ::-1] / 2 if centre is None else centre + 0.0 * sizes
    linear = np.stack([cosine, sine, -sine, cosine], axis=1).reshape(-1, 2, 2)
    return _about(linear, centres, centres)


def after_shift(matrices: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Return matrices that first add a shift to each point."""
    return _about(matrices[:, :, :2], -shifts, matrices[:, :, 2])


def inverted(matrices: np.ndarray) -> np.ndarray:
    if matrices.shape[1] == 3:
        return np.linalg.inv(matrices)
    return _about(np.linalg.inv(matrices[:, :, :2]), matrices[:, :, 2], 0 * matrices[:, :, 2])


def mapped(matrices: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Take each row of points through its own matrix, affine or projective."""
    x, y = points[:, :, :1], points[:, :, 1:]
    moved = matrices[:, None, :, 0] * x + matrices[:, None, :, 1] * y + matrices[:, None, :, 2]
    return moved if matrices.shape[1] == 2 else moved[:, :, :2] / moved[:, :, 2:]


def corners_of(sizes: np.ndarray) -> np.ndarray:
    """Return each image's corners, clockwise from the top left."""
    return sizes[:, None, ::-1] * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def sizes_around(corners: np.ndarray, is_tolerant: bool) -> np.ndarray:
    """Return the heights and widths that hold some points. torchvision forgives a small excess."""
    low, high = corners.min(axis=1), corners.max(axis=1)
    if is_tolerant:
        low, high = (np.trunc(np.float32(each) * np.float32(1e4)) / 1e4 for each in (low, high))
    return (np.ceil(high) - np.floor(low)).astype(np.int64)[:, ::-1]


def homographies(points: np.ndarray, images: np.ndarray) -> np.ndarray:
    """Return the matrices that take four points to four others, in float32's precision."""
    system = np.zeros((len(points), 4, 2, 8))
    for axis in range(2):
        system[:, :, axis, 3 * axis : 3 * axis + 2], system[:, :, axis, 3 * axis + 2] = points, 1
        system[:, :, axis, 6:] = -images[:, :, axis, None] * points
    solved = np.linalg.solve(system.reshape(-1, 8, 8), images.reshape(-1, 8, 1).astype(np.float64))
    return np.append(solved[:, :, 0].astype(np.float32), np.ones((len(points), 1)), 1).reshape(
        -1, 3, 3
    )
