"""The ways to say where a warp's output pixels lie in its source. The order is x, y, z."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from feedline._compiler.kernel import Kernel
from feedline._core.data.batch import Batch
from feedline._core.data.buffers import OVERREAD
from feedline._core.data.tables import vecdot
from feedline._imaging.recipes.producers import view_of
from feedline._imaging.recipes.views import Box, Tasks
from feedline._imaging.warps import locator_kernels as locators

Reach = tuple[np.ndarray, np.ndarray]


class Locator:
    kernel: Kernel
    parameters: np.ndarray  # the kernel's, with a row for each sample
    margin: float = np.inf  # how far a pixel may come from

    def addresses(self, tasks: Tasks) -> np.ndarray:
        """Return where each task's parameters are, and keep them there until it has run."""
        return tasks.keep(self.parameters) + self.parameters.strides[0] * tasks.samples

    def reach(self, samples: np.ndarray, box: Box) -> Reach:
        """Return bounds on the places of the pixels in an output box."""
        return box.start - self.margin, box.start + box.shape + self.margin


def _as_rows(matrices: np.ndarray) -> np.ndarray:
    """Return rows with a factor for each of x, y, z and 1."""
    rows = np.zeros((*matrices.shape[:2], 4))
    rows[:, :, : matrices.shape[2] - 1], rows[:, :, 3] = matrices[:, :, :-1], matrices[:, :, -1]
    return rows


def _affine_reach(matrices: np.ndarray, box: Box) -> Reach:
    linear, shift = matrices[:, :, :-1], matrices[:, :, -1]
    middle, sizes = (box.start + box.shape / 2)[:, None], np.abs(linear)
    spread = vecdot(sizes, (box.shape[:, None] - 1) / 2)
    spread += 1e-6 * (vecdot(sizes, middle) + np.abs(shift) + spread)  # float32's error
    centre = vecdot(linear, middle) + shift
    return centre - spread, centre + spread


class Affine(Locator):
    kernel = locators.by_matrix

    def __init__(self, matrices: np.ndarray) -> None:
        self._matrices, self.parameters = matrices, _as_rows(matrices)

    def reach(self, samples: np.ndarray, box: Box) -> Reach:
        return _affine_reach(self._matrices.take(samples, axis=0), box)


class Perspective(Affine):
    kernel = locators.by_homography

    def reach(self, samples: np.ndarray, box: Box) -> Reach:
        bounds = np.array(super().reach(samples, box))
        divisors = bounds[:, :, 2:]
        crosses_horizon = (divisors[0] <= 0) & (divisors[1] >= 0)
        ratios = bounds[:, None, :, :2] / np.where(crosses_horizon, 1, divisors)
        margin = np.where(crosses_horizon, np.inf, 1)
        return ratios.min(axis=(0, 1)) - margin, ratios.max(axis=(0, 1)) + margin


class _Emulated(Locator):
    """Finds the places of a plain locator with another library's rounding, which settles ties."""

    def __init__(self, matrices: np.ndarray) -> None:
        self.plain = Affine(matrices) if matrices.shape[1] == 2 else Perspective(matrices)

    def reach(self, samples: np.ndarray, box: Box) -> Reach:
        low, high = self.plain.reach(samples, box)
        return low - 0.5, high + 0.5


def _as_homographies(matrices: np.ndarray) -> np.ndarray:
    square = np.zeros((len(matrices), 3, 3))
    square[:, 2, 2], square[:, : matrices.shape[1]] = 1, matrices
    return square / square[:, 2:, 2:]


def _in_fixed_point(matrices: np.ndarray) -> np.ndarray:
    """Round the steps and the first pixel's place to 16 bits of fraction."""
    rounded = matrices.copy()
    rounded[:, :, 2] += matrices[:, :, 0] * 0.5 + matrices[:, :, 1] * 0.5
    rounded = np.floor(rounded * 65536 + 0.5) / 65536
    rounded[:, :, 2] -= (rounded[:, :, 0] + rounded[:, :, 1]) / 2
    return rounded


class LikePillow(_Emulated):
    """For the border FRAMED. Pillow has two quicker ways to the nearest pixel of an affine map."""

    kernel = locators.by_float64

    def __init__(self, matrices: np.ndarray, source_sizes: np.ndarray, is_nearest: bool) -> None:
        adds_up = np.zeros(len(matrices), bool)
        if is_nearest and matrices.shape[1] == 2:
            only_scales = (matrices[:, 0, 1] == 0) & (matrices[:, 1, 0] == 0)
            adds_up = only_scales & ((matrices[:, 0, 0] != 1) | (matrices[:, 1, 1] != 1))
            matrices = np.where(only_scales[:, None, None], matrices, _in_fixed_point(matrices))
        super().__init__(matrices)
        self.parameters = _as_rows(_as_homographies(matrices))
        self.parameters[:, :2, 2], self.parameters[:, 2, 2] = source_sizes[:, ::-1], adds_up


class LikeTorchvision(_Emulated):
    """It counts from the images' centres for an affine map, and from their corners otherwise."""

    kernel = locators.by_float32

    def __init__(self, matrices: np.ndarray, source_sizes: np.ndarray, sizes: np.ndarray) -> None:
        super().__init__(matrices)
        square, halves = _as_homographies(matrices), source_sizes[:, ::-1] / 2
        self.parameters = np.zeros((len(matrices), 14), np.float32)
        self.parameters[:, 12:] = source_sizes[:, ::-1]
        if matrices.shape[1] == 2:
            self.parameters[:, 9:11] = origins = sizes[:, ::-1] / 2
            square[:, :2, 2] += vecdot(square[:, :2, :2], origins[:, None]) - halves
        else:
            self.parameters[:, 11] = 1
        self.parameters[:, :9] = square.reshape(-1, 9)
        self.parameters[:, :6] /= halves.repeat(3, axis=1).astype(np.float32)


class Table(NamedTuple):
    """Gives one coordinate as `value * gain + shift`, plus the pixel's own if it `follows`."""

    values: Batch  # float32 rows and columns. If there is only one of either, it serves them all.
    gain: np.ndarray | float = 1.0
    shift: np.ndarray | float = 0.0
    follows: bool = False


class Tabulated(Locator):
    kernel = locators.by_tables

    def __init__(self, tables: Sequence[Table], margin: float = np.inf) -> None:
        self._tables, self.margin = tables, margin
        self.parameters = np.zeros((len(tables[0].values), 2), locators.TABLE)
        for table, fields in zip(tables, self.parameters.T, strict=True):
            rows, columns = table.values.shapes[:, :2].T
            fields["row_stride"], fields["by_column"] = columns * (rows > 1), columns > 1
            fields["gain"], fields["shift"], fields["follows"] = table[1:]

    def addresses(self, tasks: Tasks) -> np.ndarray:
        parameters = self.parameters.take(tasks.samples, axis=0)
        for table, fields in zip(self._tables, parameters.T, strict=True):
            fields["address"], fields["size"] = view_of(table.values, tasks).memory.extents.T
            fields["size"] += OVERREAD
        return tasks.keep(parameters) + parameters.strides[0] * np.arange(len(tasks))


class Radial(Locator):
    """Multiplies each pixel's offset from a centre by `base + gain * distance`."""

    kernel = locators.by_radius

    def __init__(self, centres: np.ndarray, base: np.ndarray, gain: np.ndarray) -> None:
        self.parameters = np.column_stack([centres, base, gain]).astype(np.float32, order="C")


class Grid(Locator):
    """Hides the pixels that `matrices` take into the first `ratio` of a unit cell, on both axes."""

    kernel = locators.by_grid
    margin = 0

    def __init__(self, matrices: np.ndarray, ratio: np.ndarray) -> None:
        rows = _as_rows(matrices).reshape(len(ratio), -1)
        self.parameters = np.concatenate([rows, ratio[:, None]], axis=1)
