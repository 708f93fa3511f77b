"""Producers that map each value through a table."""

import numpy as np

from feedline._compiler.kernel import Kernel
from feedline._core.data.batch import volumes_of
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._imaging.colour import clahe, lab
from feedline._imaging.colour import lookup_kernels as levels
from feedline._imaging.copying.stages import readable
from feedline._imaging.recipes.producers import Compact, Producer, Whole
from feedline._imaging.recipes.views import Box, Tasks, View


@device_form(".gpu.add_look_up")
def _add_look_up(tasks: Tasks, jobs: np.ndarray, source: View, target: View) -> None:
    tasks.add(
        levels.look_up.address(source.dtype, target.dtype), jobs, source.memory, target.memory
    )


@device_form(".gpu.add_equalizer")
def _add_equalizer(tasks: Tasks, jobs: np.ndarray, source: View, target: View) -> None:
    work = levels.HISTOGRAM_SIZE + levels.map_work_size(int(jobs["channels"].max()))
    tasks.add(levels.equalize.address(), jobs, source.memory, target.memory, work)


@device_form(".gpu.add_tiles")
def _add_tiles(tasks: Tasks, jobs: np.ndarray, source: View, target: View) -> None:
    tasks.add(clahe.clahe.address(), jobs, readable(source), target.memory, clahe.work_size(jobs))


@device_form(".gpu.add_lab")
def _add_lab(tasks: Tasks, kernel: Kernel, jobs: np.ndarray, source: View, target: View) -> None:
    tasks.add(kernel.address(), jobs, readable(source), target.memory, lab.WORK)


@device_form(SAME_CODE)
class LookedUp(Compact):
    """Another producer's integers as indices into a table, whose last entry is for all others."""

    def __init__(self, source: Producer, table: np.ndarray) -> None:
        self._source, self._table = source, table
        self.shapes, self.dtype, self.layout = source.shapes, table.dtype, source.layout

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return self._source.costs(volumes) + volumes // 4

    def make(self, tasks: Tasks, box: Box, target: View) -> None:
        source, table = self._source.read_compact(tasks, box), self._table
        limits = np.iinfo(source.dtype)
        jobs = levels.look_up.jobs(
            len(tasks),
            count=volumes_of(box.shape),
            source_start=source.start // source.dtype.itemsize,
            target_start=target.start // table.itemsize,
            table=tasks.keep(table),
            table_size=table.nbytes,
            is_complete=limits.min == 0 and limits.max < len(table),
        )
        _add_look_up(tasks, jobs, source, target._replace(dtype=np.dtype(f"u{table.itemsize}")))


@device_form(SAME_CODE)
class Equalized(Whole):
    """Another producer's uint8 images, with a flat histogram in each channel of each frame."""

    def __init__(self, source: Producer) -> None:
        self.source = source
        self.shapes, self.dtype, self.layout = source.shapes, source.dtype, source.layout

    def make_whole(self, tasks: Tasks, target: View) -> None:
        source = self.read_source(tasks)
        shapes, top = tasks.rows(self.shapes), self.layout.index("H")
        jobs = levels.equalize.jobs(
            len(tasks),
            planes=volumes_of(shapes[:, :top]),
            pixels=volumes_of(shapes[:, top : top + 2]),
            channels=volumes_of(shapes[:, top + 2 :]),
            source_start=source.start,
            target_start=target.start,
        )
        _add_equalizer(tasks, jobs, source, target)


@device_form(SAME_CODE)
class LocallyEqualized(Whole):
    """Another producer's uint8 HWC images, equalized tile by tile with limited contrast.

    With `in_lab` they are grey or RGB, and only their lightness changes.
    """

    def __init__(
        self, source: Producer, tiles: tuple[int, int], limit: float | np.ndarray, in_lab: bool
    ) -> None:
        self.source, self._tiles, self._in_lab = source, tiles, in_lab
        self._limits = np.full(len(source.shapes), limit)
        self.shapes, self.dtype, self.layout = source.shapes, source.dtype, source.layout

    def _add_equalizer(
        self, tasks: Tasks, source: View, channels: np.ndarray, target: View
    ) -> None:
        sizes = tasks.rows(self.shapes)[:, :2]
        # As in OpenCV, the tiles grow on both axes if they do not divide one of them.
        tile = sizes // self._tiles + (sizes % self._tiles).any(axis=1, keepdims=True)
        area = volumes_of(tile)
        limits = tasks.rows(self._limits)
        share = np.where(limits > 0, np.minimum(limits / levels.LEVELS, 1), 1)
        jobs = clahe.clahe.jobs(
            len(tasks),
            height=sizes[:, 0],
            width=sizes[:, 1],
            channels=channels,
            tiles_down=self._tiles[0],
            tiles_across=self._tiles[1],
            tile_height=tile[:, 0],
            tile_width=tile[:, 1],
            limit=np.maximum(share * area, 1),
            source_start=source.start,
            target_start=target.start,
        )
        _add_tiles(tasks, jobs, source, target)

    def make_whole(self, tasks: Tasks, target: View) -> None:
        source, shapes = self.read_source(tasks), tasks.rows(self.shapes)
        if not self._in_lab:
            self._add_equalizer(tasks, source, shapes[:, 2], target)
            return
        # The grey images of a batch skip the conversions, and its RGB ones the last equalizer.
        is_rgb, planes = shapes[:, 2] == 3, View.in_scratch(tasks, shapes, self.dtype)
        jobs = lab.to_lab.jobs(
            len(tasks),
            pixels=volumes_of(shapes[:, :2]) * is_rgb,
            source_start=source.start,
            target_start=target.start,
        )
        if is_rgb.any():
            _add_lab(tasks, lab.to_lab, jobs, source, planes)
            self._add_equalizer(tasks, planes, is_rgb, planes)
            _add_lab(tasks, lab.from_lab, jobs, planes, target)
        if not is_rgb.all():
            self._add_equalizer(tasks, source, ~is_rgb, target)
