"""A batch of images that has not been computed yet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from feedline._core.data.batch import Batch, Origins, Traceable
from feedline._core.data.convert import saturate
from feedline._core.data.tables import all_of, any_of, filled
from feedline._core.graph.device_forms import device_form
from feedline._imaging.copying.stages import add_border
from feedline._imaging.epilogue.operations import NARROW_TYPES, NOTHING, Epilogue, Operation
from feedline._imaging.recipes.producers import Producer, Stored
from feedline._imaging.recipes.views import Box, Tasks, View

IMAGE_LAYOUTS = ("HW", "HWC", "CHW", "FHWC", "FCHW", "CFHW")
VOLUME_LAYOUTS = ("DHW", "DHWC", "CDHW", "FDHWC", "FCDHW", "CFDHW")
_LAYOUTS = frozenset(IMAGE_LAYOUTS + VOLUME_LAYOUTS)


class _Border(NamedTuple):
    """Outside the box from `low` to `high`, each sample shows its row of `pixels`."""

    low: np.ndarray
    high: np.ndarray
    pixels: np.ndarray


@device_form(".gpu.recipe")
@dataclass(eq=False)  # never changed; as with `Batch`, freezing it would only cost time
class Recipe(Producer, Traceable):
    """A producer, and what happens to its pixels as they are stored.

    Each method returns a new recipe with one more step folded in. Where a step cannot fold, the
    recipe so far becomes the producer of the new one. Arrays are in the output's order of axes.
    """

    producer: Producer
    shapes: np.ndarray
    dtype: np.dtype
    layout: str
    origins: Origins | None
    axes: tuple[int, ...] | None  # the producer's axis for each of ours, if the order differs
    corner: np.ndarray  # where our first element is in the producer's sample
    flipped: np.ndarray | None = None
    epilogue: Epilogue = NOTHING
    border: _Border | None = None
    stored_batch: Batch | None = None  # the batch that it equals, if it has nothing to do

    @classmethod
    def of(cls, source: Producer | Batch, origins: Origins | None = None) -> "Recipe":
        shapes, dtype, layout = source.shapes, source.dtype, source.layout
        corner = filled(shapes.shape, 0)
        if not isinstance(source, Batch):
            return cls(source, shapes, dtype, layout, origins, None, corner)
        stored = Stored(source)
        return cls(stored, shapes, dtype, layout, source.origins, None, corner, stored_batch=source)

    def _with(self, **changes: Any) -> "Recipe":
        changed = object.__new__(Recipe)  # `replace` takes six times as long
        changed.__dict__ = self.__dict__ | changes
        changed.stored_batch = None
        return changed

    def __len__(self) -> int:
        return len(self.shapes)

    @property
    def channels(self) -> np.ndarray:
        axis = self.layout.find("C")
        return self.shapes[:, axis] if axis >= 0 else filled(len(self), 1)

    @property
    def takes_operations(self) -> bool:
        """Whether per-pixel operations can fold in without losing precision."""
        return self.dtype in NARROW_TYPES and self.layout in _LAYOUTS

    @property
    def only_crops(self) -> bool:
        is_plain = self.axes is self.flipped is self.border is None and self.epilogue is NOTHING
        return is_plain and self.dtype == self.producer.dtype

    @property
    def is_held(self) -> bool:  # type: ignore[override]
        return self.producer.is_held and self.only_crops

    @property
    def makes_any_box(self) -> bool:  # type: ignore[override]
        return self.producer.makes_any_box and self.epilogue is NOTHING and self.border is None

    @property
    def unwrapped(self) -> Producer:
        """Its producer, if it adds nothing to that, or else itself."""
        producer = self.producer
        is_same = self.shapes is producer.shapes and self.layout == producer.layout
        return producer if is_same and self.only_crops else self

    def _nested(self) -> "Recipe":
        return Recipe.of(self, self.origins)

    def with_layout(self, layout: str) -> "Recipe":
        """Name the axes of samples that have no layout, or of which any box can be made."""
        if (batch := self.stored_batch) is not None:
            return Recipe.of(replace(batch, layout=layout))
        # The producer does not know these names, so later steps must not fold into its store.
        return replace(self._nested() if self.layout else self, layout=layout)._nested()

    def cropped(
        self,
        axes: Sequence[int],
        start: np.ndarray,
        shape: np.ndarray,
        fill: np.ndarray | None = None,
    ) -> "Recipe":
        """Keep a box on axes other than the channels'. It may stick out if given a `fill` pixel."""
        sticks_out = fill is not None and any_of(
            (start < 0) | (start + shape > self.shapes.take(axes, axis=1))
        )
        if sticks_out and self.border:
            return self._nested().cropped(axes, start, shape, fill)
        shift, shapes = np.zeros(self.shapes.shape, np.int64), self.shapes.copy()
        for column, axis in enumerate(axes):
            shift[:, axis], shapes[:, axis] = start[:, column], shape[:, column]
        border = self.border
        if fill is not None and sticks_out:
            pixels = np.broadcast_to(saturate(fill, self.dtype), (len(self), fill.shape[-1]))
            border = _Border(filled(shift.shape, 0), self.shapes, pixels)
        if border:
            border = _Border(border.low - shift, border.high - shift, border.pixels)
        moved = shift if self.flipped is None else np.where(self.flipped, -shift, shift)
        return self._with(shapes=shapes, corner=self.corner + moved, border=border)

    def mirrored(self, axis: int, flags: np.ndarray) -> "Recipe":
        """Reverse an axis other than the channels', in the samples whose flag is set."""
        if not any_of(flags):
            return self
        turned = np.zeros(self.shapes.shape, bool)
        turned[:, axis] = flags
        flipped, across = turned, turned * (self.shapes - 1)
        if self.flipped is not None:
            flipped, across = self.flipped ^ turned, np.where(self.flipped, -across, across)
        border = self.border
        if border:
            low = np.where(turned, self.shapes - border.high, border.low)
            border = border._replace(
                low=low, high=np.where(turned, self.shapes - border.low, border.high)
            )
        return self._with(corner=self.corner + across, flipped=flipped, border=border)

    def transposed(self, order: Sequence[int]) -> "Recipe":
        if list(order) == sorted(order):
            return self
        border, axes = self.border, tuple([self.axes[a] for a in order] if self.axes else order)
        if border:
            low, high = border.low.take(order, axis=1), border.high.take(order, axis=1)
            border = _Border(low, high, border.pixels)
        return self._with(
            shapes=self.shapes.take(order, axis=1),
            layout="".join([self.layout[axis] for axis in order]) if self.layout else "",
            axes=None if list(axes) == sorted(axes) else axes,
            corner=self.corner.take(order, axis=1),
            flipped=None if self.flipped is None else self.flipped.take(order, axis=1),
            border=border,
        )

    def then(self, operation: Operation) -> "Recipe":
        """Apply a per-pixel operation, whose result is of a narrow type."""
        border = self.border and self.border._replace(
            pixels=operation.applied_to(self.border.pixels)
        )
        epilogue = Epilogue((*self.epilogue.operations, operation), self.epilogue.extra_channels)
        return self._with(dtype=operation.dtype, epilogue=epilogue, border=border)

    def with_zero_channels(self, channels: np.ndarray) -> "Recipe":
        """Add channels of zeros, up to a count for each sample."""
        if all_of(channels == self.channels):
            return self
        if self.border:
            return self._nested().with_zero_channels(channels)
        shapes = self.shapes.copy()
        shapes[:, self.layout.index("C")] = channels
        epilogue = self.epilogue.with_zero_channels(self.channels, channels - self.channels)
        return self._with(shapes=shapes, epilogue=epilogue)

    # Being a producer

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return self.producer.costs(volumes)

    def read(self, tasks: Tasks, box: Box) -> View:
        if self.only_crops:
            start = tasks.rows(self.corner) + box.start
            return self.producer.read(tasks, Box(start, box.shape))
        return super().read(tasks, box)

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        if epilogue or target.dtype != self.dtype:
            super().write(tasks, box, epilogue, target)
            return
        if self.border:
            box, target = self._write_border(tasks, self.border, box, target)
        start, shape = tasks.rows(self.corner) + box.start, box.shape
        if self.flipped is not None:
            flags = tasks.rows(self.flipped)
            start = start - flags * (box.start + box.start + shape - 1)
            target = target.flipped(flags, shape)
        if self.epilogue.extra_channels is not None:
            shape = shape.copy()
            shape[:, self.layout.index("C")] -= tasks.rows(self.epilogue.extra_channels)
        if self.axes is None:
            self.producer.write(tasks, Box(start, shape), self.epilogue, target)
            return
        back = [self.axes.index(axis) for axis in range(len(self.axes))]
        box = Box(start.take(back, axis=1), shape.take(back, axis=1))
        self.producer.write(tasks, box, self.epilogue, target.transposed(back))

    def _write_border(
        self, tasks: Tasks, border: _Border, box: Box, target: View
    ) -> tuple[Box, View]:
        """Fill the border's part of a box, and return the rest."""
        low = np.minimum(np.maximum(tasks.rows(border.low) - box.start, 0), box.shape)
        high = np.minimum(np.maximum(tasks.rows(border.high) - box.start, low), box.shape)
        pixels = tasks.rows(border.pixels)
        add_border(tasks, pixels, self.layout.find("C"), box.shape, Box(low, high - low), target)
        is_channel = [name == "C" for name in self.layout or "*" * low.shape[1]]
        shape = high - low
        if not all_of(shows := high > low):
            shape *= shows.all(axis=1, keepdims=True) | is_channel
        return Box(box.start + low, shape), target.moved(low)
