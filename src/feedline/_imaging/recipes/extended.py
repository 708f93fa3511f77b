"""A box that sticks out of its sample, where the sample is repeated, reflected or drawn out.

Along one axis, such a box is a few runs of the sample: forwards, backwards or standing still. So it
takes only copies, which work for any type and rank, and on any device.
"""

import numpy as np

from feedline._core.data.batch import volumes_of
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._imaging.borders import CLAMP, REFLECT_101, period_of
from feedline._imaging.copying.stages import add_copy
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.filters.neighbourhoods import part_inside
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.views import Box, Tasks, View

_ENDLESS = 1 << 62


def _periods(sizes: np.ndarray, rule: int) -> np.ndarray:
    return np.full_like(sizes, _ENDLESS) if rule == CLAMP else period_of(sizes, rule)


def _runs(places: np.ndarray, sizes: np.ndarray, rule: int) -> tuple[np.ndarray, ...]:
    """Return the index that shows at each place, the step to the next, and how long that holds."""
    if rule == CLAMP:
        lengths = np.select([places < 0, places < sizes], [-places, sizes - places], _ENDLESS)
        indices = np.clip(places, 0, sizes - 1)
        return indices, (indices == places).astype(np.int64), lengths
    periods = _periods(sizes, rule)
    places = places % periods
    is_forward = places < sizes
    indices = np.where(is_forward, places, periods - places - (rule != REFLECT_101))
    return indices, np.where(is_forward, 1, -1), np.where(is_forward, sizes, periods) - places


def _with_column(table: np.ndarray, axis: int, values: np.ndarray) -> np.ndarray:
    changed = table.copy()
    changed[:, axis] = values
    return changed


@device_form(SAME_CODE)
class Extended(Producer):
    """A box of another producer's samples, with a rule of `borders` outside them."""

    def __init__(self, source: Producer, box: Box, rule: int) -> None:
        self.source, self._corner, self._rule = source, box.start, rule
        self.shapes, self.dtype, self.layout = box.shape, source.dtype, source.layout

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        needed = np.minimum(volumes, volumes_of(self.source.shapes))
        return self.source.costs(needed) + volumes // 2

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        if epilogue or target.dtype != self.dtype:
            super().write(tasks, box, epilogue, target)
            return
        sizes = tasks.rows(self.source.shapes)
        box = Box(box.start + tasks.rows(self._corner), box.shape)
        sticks_out = ((box.start < 0) | (box.start + box.shape > sizes)).any(axis=0)
        if not sticks_out.any():
            self.source.write(tasks, box, epilogue, target)
            return
        held = self._needed(box, sizes, sticks_out)
        view, shape = self.source.read(tasks, held), held.shape
        axes = np.flatnonzero(sticks_out).tolist()
        for axis in reversed(axes):  # short runs first, while there are fewest rows
            shape = _with_column(shape, axis, box.shape[:, axis])
            wider = target if axis == axes[0] else View.in_scratch(tasks, shape, self.dtype)
            origin = view.moved(_with_column(0 * shape, axis, -held.start[:, axis]))
            self._extend(tasks, axis, origin, sizes[:, axis], Box(box.start, shape), wider)
            view = wider

    def _needed(self, box: Box, sizes: np.ndarray, sticks_out: np.ndarray) -> Box:
        start, end = box.start, box.start + box.shape
        if self._rule == CLAMP:  # a box that is all outside still shows the edge
            start, end = np.minimum(start, sizes - 1), np.maximum(end, 1)
        part = part_inside(Box(start, end - start), sizes, self._rule)
        return Box(*(np.where(sticks_out, *pair) for pair in zip(part, box, strict=True)))

    def _extend(
        self, tasks: Tasks, axis: int, source: View, sizes: np.ndarray, box: Box, target: View
    ) -> None:
        """Copy one period run by run, and then double it until the box is full."""
        lengths, sizes = box.shape[:, axis], np.maximum(sizes, 1)
        period = np.minimum(_periods(sizes, self._rule), lengths)
        done, nowhere = np.zeros_like(lengths), np.zeros_like(box.shape)

        def add(run: View, count: np.ndarray) -> np.ndarray:
            place = target.moved(_with_column(nowhere, axis, done))
            add_copy(tasks, run, _with_column(box.shape, axis, count), place)
            return done + count

        while (done < period).any():
            first, step, count = _runs(box.start[:, axis] + done, sizes, self._rule)
            run = source.moved(_with_column(nowhere, axis, first))
            strides = _with_column(run.strides, axis, run.strides[:, axis] * step)
            done = add(run._replace(strides=strides), np.minimum(count, period - done))
        while (done < lengths).any():
            done = add(target, np.minimum(done, lengths - done))
