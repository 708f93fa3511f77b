"""Selections that a recipe's store cannot make: of channels, with steps, or with fewer axes."""

from collections.abc import Sequence

import numpy as np

from feedline._core.data.batch import volumes_of
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._imaging.copying.stages import add_copy
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.recipe import IMAGE_LAYOUTS, VOLUME_LAYOUTS, Recipe
from feedline._imaging.recipes.views import Box, Tasks, View


@device_form(SAME_CODE)
class Strided(Producer):
    """So many elements from a corner on, at `steps`. Only `axes` are kept, in that order."""

    def __init__(
        self, source: Recipe, kept: Box, steps: np.ndarray, axes: Sequence[int], layout: str
    ) -> None:
        self.source, self._kept, self._steps, self._axes = source, kept, steps, list(axes)
        self.shapes, self.dtype, self.layout = kept.shape.take(axes, axis=1), source.dtype, layout

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        spanned = volumes_of(self._needed(self._kept, self._steps, self.source.shapes).shape)
        return self.source.costs(spanned) + volumes // 2

    def _needed(self, kept: Box, steps: np.ndarray, sizes: np.ndarray) -> Box:
        """Return the source's box for a selection. It is whole on axes that cannot be cut."""
        source, is_cut = self.source, np.ones(sizes.shape[1], bool)
        if not source.makes_any_box:
            if source.layout not in IMAGE_LAYOUTS + VOLUME_LAYOUTS:
                return Box.whole(sizes)
            is_cut[:] = [name in "DHW" for name in source.layout]
        has_any = (volumes_of(kept.shape) > 0)[:, None]
        reach = (kept.shape - 1) * steps
        low, extents = kept.start + np.minimum(reach, 0), np.abs(reach) + 1
        return Box(low * (is_cut & has_any), np.where(is_cut, extents * has_any, sizes))

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        if epilogue or target.dtype != self.dtype:
            super().write(tasks, box, epilogue, target)
            return
        axes, steps = self._axes, tasks.rows(self._steps)
        kept = Box(*(tasks.rows(table).copy() for table in self._kept))
        kept.start[:, axes] += box.start * steps[:, axes]
        kept.shape[:, axes] = box.shape
        needed = self._needed(kept, steps, tasks.rows(self.source.shapes))
        view = self.source.read(tasks, needed).moved(kept.start - needed.start)
        add_copy(
            tasks, view._replace(strides=view.strides * steps).transposed(axes), box.shape, target
        )
