"""Resizes elements that float32 cannot hold, such as a mask's ids, with the nearest filter.

That filter only copies. So a pixel goes through the usual kernel as channels of 8 or 16 bits,
which float32 does hold, and comes from the same place as it would in an image.
"""

import numpy as np

from feedline._core.data.batch import volumes_of
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._imaging.epilogue.operations import NOTHING
from feedline._imaging.recipes.producers import Compact
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._imaging.resampling.filters import source_box
from feedline._imaging.resampling.resampled import Resampled
from feedline._imaging.resampling.stage import add_resample

_ROWS, _COLUMNS, _PIECES = 1, 3, 4


@device_form(SAME_CODE)
class Nearest(Compact):
    def __init__(self, resampled: Resampled) -> None:
        self.source, self._costs = resampled.source, resampled.costs
        self._axes, self._sampling = resampled.axes, resampled.sampling
        self.shapes, self.dtype, self.layout = resampled.shapes, resampled.dtype, resampled.layout

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return self._costs(volumes)

    def _in_pieces(self, view: View, shape: np.ndarray) -> tuple[View, np.ndarray]:
        """Return a compact view with five axes: the two resampled ones, and those around them."""
        piece = np.dtype(f"u{min(self.dtype.itemsize, 2)}")
        rows, columns = self._axes
        parts = np.split(shape, [rows, rows + 1, columns, columns + 1], axis=1)
        shape = np.column_stack(list(map(volumes_of, parts)))
        shape[:, _PIECES] *= self.dtype.itemsize // piece.itemsize
        return View.of_arrays(view.memory, shape, piece)._replace(start=view.start), shape

    def make(self, tasks: Tasks, box: Box, target: View) -> None:
        sampling = self._sampling.take(tasks.samples, axis=0)
        needed = source_box(sampling, self._axes, box)
        source, _ = self._in_pieces(self.source.read_compact(tasks, needed), needed.shape)
        target, shape = self._in_pieces(target, box.shape)
        add_resample(tasks, source, sampling, (_ROWS, _COLUMNS, _PIECES), shape, NOTHING, target)
