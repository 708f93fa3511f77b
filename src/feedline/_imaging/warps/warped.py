"""Images whose pixels come from anywhere in another producer's."""

import functools
from typing import NamedTuple

import numpy as np

from feedline._core.data.batch import volumes_of
from feedline._core.data.convert import saturate
from feedline._core.data.tables import all_of, largest, read_only
from feedline._core.errors import PipelineError
from feedline._core.graph.device_forms import device_form
from feedline._imaging import borders
from feedline._imaging.copying.stages import readable
from feedline._imaging.epilogue.operations import FLOAT32, NARROW_TYPES, Epilogue
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._imaging.warps import kernel as warp
from feedline._imaging.warps import samplers
from feedline._imaging.warps.locators import Locator

BLENDED_TYPES = NARROW_TYPES | {np.dtype(np.int32)}
"""The types that vectors convert to and from float32."""

_LARGEST_WINDOW = 1 << 31  # bytes, since offsets are int32


@functools.cache
def limits_of(dtype: np.dtype) -> tuple[int, int]:
    """Return the range to which float32 results are clamped: zeros, for a float type."""
    if dtype.kind not in "iu":
        return 0, 0
    limits = np.iinfo(dtype)
    return limits.min, min(limits.max, (1 << 31) - 128)  # the last float32 that int32 holds


@functools.lru_cache(64)
def _fill_pixels(
    values: bytes, rows: int, channels: int, held: np.dtype, dtype: np.dtype
) -> np.ndarray:
    """Return rows of float64 values as pixels of the type `held`, converted to `dtype`."""
    pixels = np.zeros((rows, channels + 16), dtype)  # samplers read past a small pixel
    pixels[:, :channels] = saturate(np.frombuffer(values).reshape(rows, -1), held)
    return read_only(pixels)


class Interpolation(NamedTuple):
    taps: int  # along each axis: 1 is nearest, 2 linear and 4 cubic
    border: int
    fill: np.ndarray  # one value or one for each channel, or such a row for each sample
    cubic: float = -0.75  # the `a` of Keys' filter
    nudge: float = 0.0  # added to an integer result before it is rounded
    halves_to_even: bool = False
    fades: bool = False  # whether, as in torchvision, the edge blends with black and then the fill


@device_form(".gpu.warped")
class Warped(Producer):
    """Another producer's samples, read at the places that a locator gives. Channels are last."""

    def __init__(
        self,
        source: Recipe,
        sizes: np.ndarray,
        locator: Locator,
        interpolation: Interpolation,
        dtype: np.dtype,
    ) -> None:
        self.source, self.locator, self.interpolation = source, locator, interpolation
        self.shapes, self.dtype, self.layout = source.shapes.copy(), dtype, source.layout
        self._axes = [self.layout.index(name) for name in "WHD" if name in self.layout]
        self.shapes[:, self._axes[::-1]] = sizes

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        share = volumes / np.maximum(volumes_of(self.shapes), 1)
        needed = (share * volumes_of(self.source.shapes)).astype(np.int64)
        return self.source.costs(needed) + volumes * self.interpolation.taps // 3

    def source_box(self, samples: np.ndarray, box: Box) -> Box:
        axes, (taps, border) = self._axes, self.interpolation[:2]
        sizes = self.source.shapes.take(samples, axis=0).take(axes, axis=1)
        low, high = self.locator.reach(samples, Box(*(table.take(axes, 1) for table in box)))
        low, high = np.floor(low - taps / 2), np.ceil(high + taps / 2)
        if borders.repeats(border):  # these show the far parts of the image too
            sticks_out = (low < 0) | (high > sizes)
            low, high = np.where(sticks_out, 0, low), np.where(sticks_out, sizes, high)
        # Samplers want two pixels on each axis that has them.
        first = np.fmax(np.minimum(low, sizes - 2), 0)
        end = np.fmin(np.maximum(high, first + 2), sizes)
        needed = Box(box.start.copy(), box.shape.copy())
        needed.start[:, axes] = first
        needed.shape[:, axes] = (end - first) * (volumes_of(box.shape) > 0)[:, None]
        return needed

    def _has_packed_rows(self, view: View, channels: np.ndarray) -> bool:
        size = view.dtype.itemsize
        interleaved = "C" not in self.layout or all_of(view.strides[:, -1] == size)
        return interleaved and all_of(view.strides[:, self._axes[0]] == size * channels)

    def _sampler(self, channels: int) -> tuple[int, np.dtype]:
        """Return the kernel, and the type that it takes the fill in."""
        taps, border = self.interpolation[:2]
        source = self.source.dtype
        if taps == 1 and source == self.dtype:
            return samplers.copy_nearest.address(), source
        is_plain = taps == 2 and border != borders.WRAP and len(self._axes) == 2
        is_plain &= not self.interpolation.halves_to_even
        if is_plain and source == self.dtype == np.uint8 and channels <= 4:
            return samplers.blend_bytes.address(), source
        return samplers.blend.address(source, self.dtype), FLOAT32

    def _describe_values(self, tasks: Tasks, jobs: np.ndarray, channels: np.ndarray) -> None:
        jobs["channels"], jobs["pixel_size"] = channels, channels * self.dtype.itemsize
        most = largest(channels)
        jobs["sampler"], fill_type = self._sampler(most)
        # A fill that is blended stands for a pixel of the source.
        held = self.dtype if self.interpolation.taps == 1 else self.source.dtype
        fill = self.interpolation.fill.astype(np.float64)
        rows = len(fill) if fill.ndim == 2 else 1
        pixels = _fill_pixels(fill.tobytes(), rows, most, held, fill_type)
        jobs["fill"] = tasks.keep(pixels) + (pixels.strides[0] * tasks.samples if rows > 1 else 0)
        for name in ("cubic", "nudge", "halves_to_even", "fades"):
            if value := getattr(self.interpolation, name):
                jobs[name] = value
        jobs["low"], jobs["high"] = limits_of(self.dtype)

    def _read_source(self, tasks: Tasks, box: Box) -> tuple[Box, View]:
        stored, width = self.source.stored_batch, self._axes[0]
        # An image that is in memory is all there already, so no window has to be worked out.
        most = _LARGEST_WINDOW // self.source.dtype.itemsize
        if stored is not None and "F" not in self.layout and largest(stored.volumes) < most:
            needed = Box.whole(tasks.rows(stored.shapes))
            return needed, self.source.read_compact(tasks, needed, width)
        needed = self.source_box(tasks.samples, box)
        source = self.source.read_compact(tasks, needed, width)
        if (source.strides * needed.shape)[:, self._axes].max() >= _LARGEST_WINDOW:
            raise PipelineError("cannot warp an image or a volume of 2 GiB or more.")
        return needed, source

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        channels = box.shape[:, -1] if "C" in self.layout else np.ones(len(tasks), np.int64)
        if epilogue or target.dtype != self.dtype or not self._has_packed_rows(target, channels):
            super().write(tasks, box, epilogue, target)
            return
        (needed, source), axes = self._read_source(tasks, box), self._axes
        jobs = warp.warp.jobs(
            len(tasks),
            dimensions=len(axes),
            source_start=source.start,
            target_start=target.start,
            taps=self.interpolation.taps,
            border=self.interpolation.border,
            parameters=self.locator.addresses(tasks),
            locator=self.locator.kernel.address(),
        )
        self._describe_values(tasks, jobs, channels)
        jobs["axes"]["count"] = jobs["frames"]["count"] = 1
        spatial, frames = jobs["axes"][:, : len(axes)], jobs["frames"]
        for name, values in (
            ("size", tasks.rows(self.source.shapes)),
            ("source_first", needed.start),
            ("source_count", needed.shape),
            ("source_stride", source.strides),
            ("first", box.start),
            ("count", box.shape),
            ("target_stride", target.strides),
        ):
            spatial[name] = values.take(axes, axis=1)
            if self.layout.startswith("F"):
                frames[name] = values[:, 0]
        tasks.add(warp.warp.address(), jobs, readable(source), target.memory, warp.work_size(jobs))
