"""Affine maps as arrays with an N x (N + 1) matrix for each sample, over coordinates x, y, z."""

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.convert import saturate
from feedline._core.data.tables import all_of, any_of
from feedline._core.errors import PipelineError

_HALF_A_PIXEL = np.array([[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]])


def affine(linear: np.ndarray, shift: np.ndarray) -> np.ndarray:
    return np.concatenate([linear, shift[:, :, None]], axis=2)


def moving(linear: np.ndarray, point: np.ndarray, to: np.ndarray) -> np.ndarray:
    """Return the maps with these linear parts that take `point` to `to`."""
    return affine(linear, to - (linear * point[:, None]).sum(axis=2))


def composed(first: np.ndarray, then: np.ndarray) -> np.ndarray:
    product = then[:, :, :-1] @ first
    product[:, :, -1] += then[:, :, -1]
    return product


def inverted(squares: np.ndarray) -> np.ndarray:
    try:
        return np.linalg.inv(squares)
    except np.linalg.LinAlgError:
        flat = squares[np.abs(np.linalg.det(squares)).argmin()].tolist()
        raise PipelineError(f"the map needs an inverse here, and {flat} has none.") from None


def between_corners(homographies: np.ndarray) -> np.ndarray:
    """Move the origin of 3 x 3 maps from the first pixel's centre to its outer corner."""
    return (np.eye(3) + _HALF_A_PIXEL) @ homographies @ (np.eye(3) - _HALF_A_PIXEL)


def rotations(radians: np.ndarray, axis: np.ndarray | None) -> np.ndarray:
    """Return the square matrices that turn x towards y, or that turn around `axis` in 3-D."""
    # Right angles come out exact.
    cosine, sine = np.rint(np.array([np.cos(radians), np.sin(radians)]) * 1e15) / 1e15
    if axis is None:
        return np.array([cosine, 0 - sine, sine, cosine]).T.reshape(-1, 2, 2)
    cosine, sine = cosine[:, None, None], sine[:, None, None]
    axis = axis.repeat(3, axis=1) if axis.shape[1] == 1 else axis
    length = np.linalg.norm(axis, axis=1, keepdims=True)
    if axis.shape[1] != 3 or not length.all():
        wrong = axis[length.argmin()].tolist()
        raise PipelineError(f"`axis` takes three numbers that are not all zero; got {wrong}.")
    unit = (axis / length)[:, None]
    along = unit.transpose(0, 2, 1) * unit
    return along + cosine * (np.eye(3) - along) + sine * np.cross(np.eye(3), unit)


def require_finite(name: str, values: np.ndarray) -> np.ndarray:
    if not all_of(np.isfinite(values)):
        raise PipelineError(f"{name} must be finite; got {values[~np.isfinite(values)][0]}.")
    return values


def matrices_in(batch: Batch, name: str, rows: int, columns: int) -> np.ndarray:
    """Return a matrix of the given shape for each sample, which may hold it row after row."""
    wanted = [rows * columns] if batch.ndim == 1 else [rows, columns]
    if batch.ndim != len(wanted) or any_of(batch.shapes != wanted):
        shapes = np.unique(batch.shapes, axis=0)[:3].tolist()
        raise PipelineError(f"{name} takes a {rows} x {columns} matrix here; got shapes {shapes}.")
    values = require_finite(name, saturate(batch.flat(), np.dtype(np.float32)))
    return values.astype(np.float64).reshape(len(batch), rows, columns)
