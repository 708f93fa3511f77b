"""Producers whose every pixel depends on a window of another's pixels around it."""

from typing import NamedTuple

import numpy as np

from feedline._core.data.batch import volumes_of
from feedline._core.data.convert import saturate
from feedline._core.data.tables import largest, vecdot
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._imaging import borders
from feedline._imaging.copying.stages import readable, row_kernels
from feedline._imaging.epilogue.operations import FLOAT32, Epilogue, Operation
from feedline._imaging.filters import convolve, demosaic, ranks, surround
from feedline._imaging.recipes.producers import Compact, Producer
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._runtime.launch import Memory


class Border(NamedTuple):
    """What lies outside a sample: a rule of `borders`, and each sample's constant."""

    rule: int = borders.REFLECT_101
    fill: np.ndarray | None = None  # of the sample's type


def _has_elements(box: Box) -> np.ndarray:
    return (volumes_of(box.shape) > 0)[:, None]


def part_inside(box: Box, sizes: np.ndarray, rule: int) -> Box:
    """Return a box of the samples that holds every element which `box` repeats."""
    low, high = box.start, box.start + box.shape
    if rule == borders.WRAP:
        wraps = (low < 0) | (high > sizes)
        low, high = low * ~wraps, np.where(wraps, sizes, high)
    elif rule in (borders.REFLECT_101, borders.REFLECT_1001):
        low, high = np.minimum(low, 2 * sizes - 1 - high), np.maximum(high, 1 - low)
    low, high = np.minimum(np.maximum(low, 0), sizes), np.minimum(high, sizes)
    return Box(low, np.maximum(high - low, 0) * _has_elements(box))


def read_surrounded(source: Producer, tasks: Tasks, box: Box, border: Border) -> View:
    """Add stages that make a compact copy of a box, which may stick out on its spatial axes."""
    sizes = tasks.rows(source.shapes)
    is_stored = isinstance(source, Recipe) and source.stored_batch  # and so is all there
    inside = Box.whole(sizes) if is_stored else part_inside(box, sizes, border.rule)
    axes, item_size = sizes.shape[1] - source.layout.endswith("C"), source.dtype.itemsize
    view = source.read_compact(tasks, inside, from_axis=axes - 1)
    pixel_size = volumes_of(box.shape[:, axes:]) * item_size
    strides = view.strides[:, :axes].copy()
    strides[:, -1] = pixel_size
    jobs = surround.surround.jobs(
        len(tasks),
        count=1,
        size=1,
        source_start=view.start - vecdot(inside.start[:, :axes], strides),
        pixel_size=pixel_size,
        border=border.rule,
        item_size=item_size,
    )
    for name, values in zip(
        ("first", "count", "size", "stride"), (*box, sizes, strides), strict=True
    ):
        jobs[name][:, -axes:] = values[:, :axes]
    if border.fill is not None:
        jobs["fill"] = tasks.keep(border.fill) + item_size * tasks.samples
    left, width, size = (table[:, axes - 1] for table in (*box, sizes))
    target = View.in_scratch(tasks, box.shape, source.dtype)
    outside = np.maximum(-left, 0) + np.maximum(left + width - size, 0)
    work = largest((width + 8 * outside) * pixel_size)
    _add_surround(tasks, jobs, view, target, work)
    return target


@device_form(".gpu.add_surround")
def _add_surround(tasks: Tasks, jobs: np.ndarray, source: View, target: View, work: int) -> None:
    tasks.add(surround.surround.address(), jobs, source.memory, target.memory, work)


@device_form(".gpu.add_demosaic")
def add_demosaic(tasks: Tasks, jobs: np.ndarray, source: View, target: View) -> None:
    by_gradients = jobs["method"][0] == demosaic.GRADIENTS
    kernel = demosaic.follow_gradients if by_gradients else demosaic.interpolate
    address = kernel.address(source.dtype, target.dtype)
    tasks.add(address, jobs, readable(source), target.memory, demosaic.work_size(jobs))


class _Windowed(Compact):
    """A filter over adjacent axes. With no `border`, it has an output only where it fits.

    `anchors` say which place of each sample's window is over the output pixel.
    """

    def __init__(
        self,
        source: Producer,
        axes: list[int],
        windows: np.ndarray,
        anchors: np.ndarray,
        border: Border | None,
    ) -> None:
        self.source, self.axes, self.border = source, axes, border or Border()
        self._margins, self._anchors = np.zeros((2, *source.shapes.shape), np.int64)
        spatial = slice(axes[0], axes[-1] + 1)
        self._margins[:, spatial], self._anchors[:, spatial] = windows - 1, anchors
        self.shapes = source.shapes if border else source.shapes - self._margins
        self.dtype, self.layout = source.dtype, source.layout

    def windows_of(self, samples: np.ndarray, box: Box) -> Box:
        margins = self._margins.take(samples, axis=0) * _has_elements(box)
        return Box(box.start - self._anchors.take(samples, axis=0), box.shape + margins)

    def _read_windows(self, tasks: Tasks, box: Box) -> Memory:
        needed = self.windows_of(tasks.samples, box)
        return readable(read_surrounded(self.source, tasks, needed, self.border))

    def _common_fields(self, box: Box, target: View) -> dict[str, np.ndarray]:
        return {
            "planes": volumes_of(box.shape[:, : self.axes[0]]),
            "channels": volumes_of(box.shape[:, self.axes[-1] + 1 :]),
            "target_start": target.start // self.dtype.itemsize,
        }


@device_form(".gpu.add_ranks")
def _add_ranks(tasks: Tasks, jobs: np.ndarray, source: Memory, target: View) -> None:
    dtype = target.dtype
    work = (largest(jobs["rank"]) + 1) * ranks.STEP * dtype.itemsize
    tasks.add(ranks.pick_rank.address(dtype, dtype), jobs, source, target.memory, work)


@device_form(SAME_CODE)
class Ranked(_Windowed):
    """Another producer's images, with each value replaced by the one of a rank in its window."""

    def __init__(
        self,
        source: Producer,
        windows: np.ndarray,
        anchors: np.ndarray,
        rank: np.ndarray,
        border: Border,
    ) -> None:
        top = source.layout.index("H")
        super().__init__(source, [top, top + 1], windows, anchors, border)
        self._windows, self._rank = windows, rank

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        areas = volumes_of(self._windows)
        steps = areas * (1 + np.minimum(self._rank, areas - 1 - self._rank))
        return self.source.costs(volumes) + volumes * (8 + steps) // 64

    def make(self, tasks: Tasks, box: Box, target: View) -> None:
        source, windows = self._read_windows(tasks, box), tasks.rows(self._windows)
        jobs = ranks.pick_rank.jobs(
            len(tasks),
            height=box.shape[:, self.axes[0]],
            width=box.shape[:, self.axes[1]],
            window_height=windows[:, 0],
            window_width=windows[:, 1],
            rank=tasks.rows(self._rank),
            **self._common_fields(box, target),
        )
        _add_ranks(tasks, jobs, source, target)


class Terms(NamedTuple):
    """Each sample's filter: a sum of terms, each a column of weights and then a 3-D grid of them.

    The arrays have a row for each sample. Weights are padded at their ends to the largest.
    """

    columns: np.ndarray  # by sample, term and height
    grids: np.ndarray  # by sample, term, depth, height and width
    column_heights: np.ndarray
    grid_shapes: np.ndarray

    @property
    def windows(self) -> np.ndarray:
        """The depth, height and width of each whole filter."""
        windows = self.grid_shapes.copy()
        windows[:, 1] += self.column_heights - 1
        return windows


@device_form(".gpu.convolved")
class Convolved(_Windowed):
    """Another producer's samples, correlated along up to three axes and then rounded."""

    def __init__(
        self,
        source: Producer,
        axes: list[int],
        terms: Terms,
        anchors: np.ndarray,
        border: Border | None,
        rounding: Operation,
    ) -> None:
        super().__init__(source, axes, terms.windows[:, -len(axes) :], anchors, border)
        self.terms, self.rounding, self.dtype = terms, rounding, rounding.dtype

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        terms = self.terms
        taps = terms.grids.shape[1] * (terms.column_heights + volumes_of(terms.grid_shapes))
        return self.source.costs(volumes) + volumes * (8 + taps) // 48

    def make(self, tasks: Tasks, box: Box, target: View) -> None:
        samples, axes, terms = tasks.samples, self.axes, self.terms
        source = self._read_windows(tasks, box)
        columns, grids = (saturate(w, FLOAT32) for w in (terms.columns, terms.grids))
        jobs = convolve.convolve.jobs(
            len(tasks),
            shape=1,
            terms=grids.shape[1],
            column_height=tasks.rows(terms.column_heights),
            grid_shape=tasks.rows(terms.grid_shapes),
            columns=tasks.keep(columns) + columns[0].nbytes * samples,
            grids=tasks.keep(grids) + grids[0].nbytes * samples,
            column_room=columns.shape[2],
            grid_room=grids.shape[2:],
            **self._common_fields(box, target),
            **row_kernels(self.source.dtype, self.dtype),
        )
        jobs["shape"][:, -len(axes) :] = box.shape.take(axes, axis=1)
        Epilogue((self.rounding,)).describe(jobs["rounding"], tasks, 1)
        work = convolve.plan_strips(jobs)
        tasks.add(convolve.convolve.address(), jobs, source, target.memory, work)
