"""Resizing with a crop and a mirror, and resizing any axes of a tensor."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from feedline._core.data.convert import round_away, saturate
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Limit, PerSample
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Arguments, Role, operator, require_one_of
from feedline._imaging.epilogue.operations import FLOAT32
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._operators.image.cropping.windows import PlacedWindow
from feedline._operators.image.layouts import ANY_LAYOUT, as_images, spatial_axes
from feedline._operators.image.resizing.resize import Resampling, sizes_to_resize
from feedline._operators.image.resizing.sizes import Mapping, OutputSize, per_axis

_ROUNDINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "round": round_away,
    "truncate": np.trunc,
    "ceil": np.ceil,
}


@operator("resize_crop_mirror", Role.PRODUCER)
@device_form(SAME_CODE)
def resize_crop_mirror(
    input: Recipe,
    /,
    *,
    mirror: PerSample[int] = 0,
    size: OutputSize,
    window: PlacedWindow,
    resampling: Resampling,
) -> Recipe:
    """Resize, crop and mirror. Where the window sticks out, the pixels at the edge repeat.

    Parameters
    ----------
    mirror
        A sum of flags: 1 reverses the width, 2 the height and 4 the depth.
    """
    image = as_images(input)
    sizes, start, end = size.mapping(sizes_to_resize(image))
    if box := window.box(sizes):
        scale, sizes = (end - start) / sizes, box.shape
        start, end = start + box.start * scale, start + (box.start + box.shape) * scale
    flags = mirror[:, None] & [4, 2, 1][-sizes.shape[1] :]
    return resampling.apply(image, Mapping(sizes, *np.where(flags, [end, start], [start, end])))


@dataclass(frozen=True)
class TensorSize:
    """axes, axis_names
        The axes that the other arguments refer to, by number or by letter. The default is all.
    sizes
        Their new extents. Zero leaves one to `mode`, and a negative one flips its axis.
    scales
        The same, as multiples of the input's extents.
    size_rounding
        How an extent becomes a whole number.
    mode, max_size, roi_start, roi_end, roi_relative, subpixel_scale
        As for `resize`.
    alignment
        The point of the region that stays in place when it is adjusted to a rounded extent,
        from 0 at its start to 1 at its end.
    """

    axes: tuple[int, ...] | None = None
    axis_names: str | None = None
    sizes: PerSample[tuple[float, ...]] | None = None
    scales: PerSample[tuple[float, ...]] | None = None
    size_rounding: Literal["round", "truncate", "ceil"] = "round"
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] = "default"
    max_size: Limit[tuple[float, ...]] | None = None
    roi_start: PerSample[tuple[float, ...]] | None = None
    roi_end: PerSample[tuple[float, ...]] | None = None
    roi_relative: bool = False
    subpixel_scale: bool = True
    alignment: PerSample[tuple[float, ...]] = (0.5,)

    @staticmethod
    def check(arguments: Arguments) -> None:
        require_one_of(arguments, "sizes", "scales")
        require_one_of(arguments, "axes", "axis_names", or_none=True)
        if (arguments["roi_start"] is None) != (arguments["roi_end"] is None):
            raise PipelineError("give both `roi_start` and `roi_end`, or neither.")
        if arguments["scales"] is not None and arguments["mode"].startswith("not_"):
            raise PipelineError(f"the mode {arguments['mode']!r} takes `sizes`, not `scales`.")

    def chosen(self, layout: str, ndim: int) -> list[int]:
        axes = self.axes or range(ndim)
        if self.axis_names:
            axes = tuple(layout.index(name) if name in layout else ndim for name in self.axis_names)
        chosen = [axis % ndim for axis in axes if -ndim <= axis < ndim]
        if not chosen or len(set(chosen)) != len(axes):
            raise PipelineError(
                f"{self.axis_names or list(axes)!r} are not distinct axes of {ndim}-D samples"
                + (f" with the layout {layout!r}." if layout else ".")
            )
        return chosen

    def mapping(self, shapes: np.ndarray, layout: str) -> Mapping:
        """Return the mapping of every axis."""
        axes = self.chosen(layout, shapes.shape[1])
        extents = shapes[:, axes]
        if self.scales is None:
            wanted = per_axis("sizes", np.asarray(self.sizes), len(axes))
        else:
            wanted = saturate(per_axis("scales", self.scales, len(axes)) * extents, FLOAT32)
        shared = ("mode", "max_size", "roi_start", "roi_end", "roi_relative", "subpixel_scale")
        size = OutputSize(size=wanted, **{name: getattr(self, name) for name in shared})
        alignment = per_axis("alignment", self.alignment, len(axes))
        chosen = size.mapping(
            extents, _ROUNDINGS[self.size_rounding], alignment, shapes.shape[1] - len(axes)
        )
        whole = Mapping(shapes.copy(), np.zeros(shapes.shape), shapes.astype(np.float64))
        for values, changed in zip(whole, chosen, strict=True):
            values[:, axes] = changed
        return whole


def _as_sequences(shapes: np.ndarray, axes: list[int], adds_height: bool) -> np.ndarray:
    """Return the shapes with all that comes before `axes` as frames, and after them as channels."""
    frames, channels = shapes[:, : axes[0]].prod(axis=1), shapes[:, axes[-1] + 1 :].prod(axis=1)
    return np.column_stack(
        [frames, *[np.ones_like(frames)] * adds_height, shapes[:, axes], channels]
    )


@operator("tensor_resize", Role.PRODUCER)
@device_form(SAME_CODE)
def tensor_resize(
    input: Recipe, /, *, size: TensorSize, resampling: Resampling, context: Context
) -> Recipe:
    """Resize a tensor along any axes that lie within three adjacent ones."""
    shapes = input.shapes
    mapping = size.mapping(shapes, input.layout)
    changes = (mapping.sizes != shapes) | (mapping.start != 0) | (mapping.end != shapes)
    changed = np.flatnonzero(changes.any(axis=0)).tolist()
    chosen = size.chosen(input.layout, shapes.shape[1])
    if input.layout in ANY_LAYOUT and set(changed) <= set(axes := spatial_axes(input.layout)):
        others = [place for place, axis in enumerate(axes) if axis not in chosen]
        return resampling.apply(input, Mapping(*(values[:, axes] for values in mapping)), others)

    sizes = mapping.sizes * (shapes > 0)
    axes = list(range(min(changed, default=0), max(changed, default=0) + 1))
    if len(axes) > 3:
        raise PipelineError(f"resizes up to three adjacent axes; these would change: {changed}.")
    parts = [values[:, axes] for values in mapping]
    if is_line := len(axes) == 1:
        parts = [np.insert(part, 0, edge, 1) for part, edge in zip(parts, (1, 0, 1), strict=True)]
    sequences = replace(
        context.stored(input),
        shapes=_as_sequences(shapes, axes, is_line),
        layout="FDHWC" if len(axes) == 3 else "FHWC",
    )
    others = [place + is_line for place, axis in enumerate(axes) if axis not in chosen]
    resized = context.stored(resampling.apply(Recipe.of(sequences), Mapping(*parts), others))
    return Recipe.of(replace(resized, shapes=sizes, layout=input.layout))
