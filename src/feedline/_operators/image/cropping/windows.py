"""The three ways to choose a window of an image: by position, by coordinates and at random."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.convert import round_away
from feedline._core.data.sizes import as_whole, require_within
from feedline._core.data.tables import all_of, any_of
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import PerSample, Uneven
from feedline._core.graph.schema import Arguments, require_one_of
from feedline._imaging.recipes.views import Box
from feedline._operators.context import Context
from feedline._operators.image.cropping.random_window_kernel import draw_windows
from feedline._operators.image.layouts import usual_layout
from feedline._operators.random.streams import WORK_SIZE
from feedline._operators.tensors.axes import OR_FIRST_TWO, as_rows, named, numbered_rows
from feedline._runtime.launch import run_once

_MOST_ATTEMPTS = 100_000  # after which a search is hopeless, however many are allowed


def require_inside(window: Box, sizes: np.ndarray, name_of: Callable[[int], str]) -> None:
    outside = (window.start < 0) | (window.shape < 0) | (window.shape > sizes - window.start)
    if any_of(outside):
        sample = int(outside.any(axis=1).argmax())
        start, shape, size = (table[sample].tolist() for table in (*window, sizes))
        raise PipelineError(
            f"a window of shape {shape} at {start} does not fit in {name_of(sample)}, "
            f"whose size is {size}."
        )


@dataclass(frozen=True)
class PlacedWindow:
    """crop
        The window's height and width, after its depth for a volume. `crop` and
        `crop_mirror_normalize` take a sequence's frames for its depth.
    crop_d, crop_h, crop_w
        The same, one by one. Zero or less keeps the whole extent.
    crop_pos_z, crop_pos_y, crop_pos_x
        Where the window lies, from 0 at the start of an axis to 1 at its end.
    rounding
        How that place becomes a whole pixel.
    """

    crop: PerSample[tuple[float, ...]] | None = None
    crop_d: PerSample[float] = 0.0
    crop_h: PerSample[float] = 0.0
    crop_w: PerSample[float] = 0.0
    crop_pos_z: PerSample[float] = 0.5
    crop_pos_y: PerSample[float] = 0.5
    crop_pos_x: PerSample[float] = 0.5
    rounding: Literal["round", "truncate"] = "round"

    @property
    def has_depth(self) -> bool:
        return any_of(self.crop_d > 0) if self.crop is None else self.crop.shape[1] == 3

    def box(self, sizes: np.ndarray) -> Box | None:
        """Return the window for samples of these spatial sizes, or None if it is everything."""
        axes = sizes.shape[1]
        extents = np.array([self.crop_d, self.crop_h, self.crop_w]).T
        if self.crop is not None:
            if np.count_nonzero(extents):
                raise PipelineError("give either `crop`, or `crop_d`, `crop_h` and `crop_w`.")
            if not 1 <= self.crop.shape[1] <= 3:
                raise PipelineError(f"`crop` takes 2 or 3 extents; got {self.crop.shape[1]}.")
            extents[:, 3 - max(self.crop.shape[1], 2) :] = self.crop
        if not np.count_nonzero(extents):
            return None
        shape = as_whole("a window's extents", np.maximum(extents[:, -axes:], 0))
        if np.count_nonzero(shape) < shape.size:
            shape = np.where(shape > 0, shape, sizes)
        positions = np.array([self.crop_pos_z, self.crop_pos_y, self.crop_pos_x]).T[:, -axes:]
        if not all_of(inside := (positions >= 0) & (positions <= 1)):
            raise PipelineError(
                f"a crop position must be from 0 to 1; got {positions[~inside][0]}."
            )
        start = positions * (sizes - shape)
        return Box(
            (round_away(start) if self.rounding == "round" else start).astype(np.int64), shape
        )


def _whole_coordinates(values: np.ndarray) -> np.ndarray:
    require_within("a window's coordinates", values)
    return round_away(values.astype(np.float64)) if values.dtype.kind == "f" else values


@dataclass(frozen=True)
class SlicedWindow:
    """start, end, shape
        The window's edges and extent in pixels. By default it spans each axis.
    rel_start, rel_end, rel_shape
        The same, as fractions of the image.
    axes, axis_names
        The axes that the coordinates refer to, by number or by letter. The default is x, then y.
        Samples with no layout count as HW, HWC or DHWC. One coordinate stands for every axis.
    normalized_anchor, normalized_shape
        Whether the second and third inputs, if they are floats, are fractions of the image.
    """

    start: Uneven[tuple[int, ...]] | None = None
    end: Uneven[tuple[int, ...]] | None = None
    shape: Uneven[tuple[int, ...]] | None = None
    rel_start: Uneven[tuple[float, ...]] | None = None
    rel_end: Uneven[tuple[float, ...]] | None = None
    rel_shape: Uneven[tuple[float, ...]] | None = None
    axes: Uneven[tuple[int, ...]] | None = None
    axis_names: str | None = None
    normalized_anchor: bool = True
    normalized_shape: bool = True

    @staticmethod
    def check(arguments: Arguments) -> None:
        require_one_of(arguments, "axes", "axis_names", or_none=True)
        require_one_of(arguments, "start", "rel_start", or_none=True)
        require_one_of(arguments, "end", "rel_end", "shape", "rel_shape", or_none=True)

    def _axes(self, layout: str, ndim: int) -> np.ndarray:
        """Return the axes, as one row for all samples or as a row for each."""
        if self.axes is not None and self.axes.size:
            return numbered_rows(self.axes, ndim)
        if self.axes is not None or self.axis_names == "":
            return np.arange(ndim)[None]
        if not (layout or OR_FIRST_TWO in (self.axis_names or "")):
            layout = usual_layout(ndim, "DHWC")
        return np.array([named(self.axis_names or "WH", layout)])

    def box(
        self, sizes: np.ndarray, layout: str, anchor: Batch | None, extent: Batch | None
    ) -> Box:
        chosen = np.arange(len(sizes))[:, None], self._axes(layout, sizes.shape[1])
        whole = sizes[chosen]

        def pixels(values: np.ndarray | None, relative: bool) -> list[np.ndarray]:
            if values is None or not values.size:
                return []
            values = values.reshape(len(sizes), -1)
            if values.shape[1] not in (1, whole.shape[1]):
                raise PipelineError(
                    f"{values.shape[1]} coordinates were given for {whole.shape[1]} axes."
                )
            require_within("a window's coordinates", values)
            if values.dtype.kind != "f":
                return [values.astype(np.int64, copy=False)]
            return [values * whole if relative else values]

        def scaled(fractions: np.ndarray | None) -> list[np.ndarray]:
            """DALI multiplies these in float32, in which 0.9 of 5 is a tie, and rounds up."""
            return [each.astype(np.float32).astype(np.float64) for each in pixels(fractions, True)]

        starts = pixels(self.start, False) + scaled(self.rel_start)
        ends = pixels(self.end, False) + scaled(self.rel_end)
        shapes = pixels(self.shape, False)
        if (
            self.rel_start is None
            or self.rel_shape is None
            or not self.rel_start.size * self.rel_shape.size
        ):
            shapes += scaled(self.rel_shape)
        else:
            ends.append(pixels(self.rel_start, True)[0] + pixels(self.rel_shape, True)[0])
        starts += pixels(as_rows(anchor) if anchor else None, self.normalized_anchor)
        shapes += pixels(as_rows(extent) if extent else None, self.normalized_shape)
        if len(starts) > 1 or len(ends + shapes) > 1:
            raise PipelineError("give the window's start once at most, and its end or shape once.")
        first = starts[0] if starts else np.zeros_like(whole)
        last = ends[0] if ends else first + shapes[0] if shapes else whole
        start, end = np.zeros_like(sizes), sizes.copy()
        for edges, values in ((start, first), (end, last)):
            edges[chosen] = _whole_coordinates(values)
        if any_of(end < start):
            sample = (end < start).any(axis=1).argmax()
            raise PipelineError(
                f"a window from {start[sample].tolist()} cannot end at {end[sample].tolist()}."
            )
        return Box(start, end - start)


@dataclass(frozen=True)
class RandomWindow:
    """random_area
        The least and greatest share of the image that the window covers.
    random_aspect_ratio
        The least and greatest ratio of its width to its height.
    num_attempts
        How many windows to draw before settling for the largest that fits.
    seed
        Fixes the windows. By default it is derived from the pipeline's seed.
    """

    random_area: tuple[float, ...] = (0.08, 1.0)
    random_aspect_ratio: tuple[float, ...] = (3 / 4, 4 / 3)
    num_attempts: int = 10
    seed: int = -1

    def _bounds(self, name: str) -> tuple[float, float]:
        bounds = getattr(self, name)
        if len(bounds) not in (1, 2) or not 0 <= bounds[0] <= bounds[-1] or bounds[-1] == 0:
            raise PipelineError(f"`{name}` takes a least and a greatest value; got {list(bounds)}.")
        return max(bounds[0], 1e-9), bounds[-1]

    def box(self, sizes: np.ndarray, context: Context) -> Box:
        areas, ratios = self._bounds("random_area"), self._bounds("random_aspect_ratio")
        attempts = min(self.num_attempts, _MOST_ATTEMPTS)
        rules = attempts, *areas, *ratios, math.log(ratios[1] / ratios[0])
        tables, windows = [sizes, context.keys(self.seed)], np.empty((2, len(sizes), 2), np.int64)
        run_once(draw_windows, rules, tables, windows, work_size=WORK_SIZE)
        return Box(windows[0], windows[1])
