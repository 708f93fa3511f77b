"""Images that are put together from regions of stored ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.tables import all_of, any_of
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._imaging.copying.stages import add_border, add_copy
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.producers import Producer, view_of
from feedline._imaging.recipes.views import Box, Tasks, View

_MOST_COMPARED = 16  # layers, each with every other


class Layers(NamedTuple):
    """Boxes of source samples, and the corners that they are pasted at: by layer, sample, axis."""

    start: np.ndarray
    shape: np.ndarray
    corner: np.ndarray


def _areas(shapes: np.ndarray) -> np.ndarray:
    return shapes[..., 0] * shapes[..., 1]


def _tile(low: np.ndarray, high: np.ndarray, shapes: np.ndarray) -> bool:
    """Return whether the layers' boxes are known to cover every canvas once, as in a mosaic."""
    wanted = _areas(shapes)
    if len(low) > _MOST_COMPARED or any_of(np.add.reduce(_areas(high - low)) != wanted):
        return False
    shared = np.maximum(np.minimum(high, high[:, None]) - np.maximum(low, low[:, None]), 0)
    return all_of(np.add.reduce(_areas(shared), (0, 1)) == wanted)


@device_form(SAME_CODE)
class Collage(Producer):
    """Layers of interleaved images on black. Later ones cover earlier ones."""

    layout = "HWC"

    def __init__(
        self, sources: Sequence[Batch], layers: Layers, shapes: np.ndarray, dtype: np.dtype
    ) -> None:
        self._sources, self._layers, self.shapes, self.dtype = sources, layers, shapes, dtype

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return volumes // 4

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        if epilogue or target.dtype != self.dtype:
            super().write(tasks, box, epilogue, target)
            return
        start, shape, corner = (table.take(tasks.samples, axis=1) for table in self._layers)
        corner -= box.start
        low = np.minimum(np.maximum(corner, 0), box.shape)
        high = np.minimum(np.maximum(corner + shape, low), box.shape)
        start, shape = start + low - corner, high - low
        if not self._sources:
            self._clear_around(tasks, Box(box.start * 0, box.shape * 0), box.shape, target)
        elif not _tile(low, high, box.shape):
            self._clear_around(tasks, Box(low[0], shape[0]), box.shape, target)
        for layer, batch in enumerate(self._sources):
            source = view_of(batch, tasks).moved(start[layer])
            add_copy(tasks, source, shape[layer], target.moved(low[layer]))

    def _clear_around(self, tasks: Tasks, kept: Box, shape: np.ndarray, target: View) -> None:
        zeros = np.zeros((len(tasks), shape[:, 2].max()), self.dtype)
        add_border(tasks, zeros, 2, shape, kept, target)
