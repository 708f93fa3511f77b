"""Resizing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from feedline._codecs.images.decoded import Decoded
from feedline._core.data.batch import Batch
from feedline._core.data.sizes import LONGEST_SIDE, require_within
from feedline._core.enums import DALIDataType, DALIInterpType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Hint, PerSample
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Role, operator
from feedline._imaging.epilogue.operations import FLOAT32, NARROW_TYPES
from feedline._imaging.recipes.recipe import IMAGE_LAYOUTS, Recipe
from feedline._imaging.resampling.filters import sampling_of, unchanged
from feedline._imaging.resampling.nearest import Nearest
from feedline._imaging.resampling.resampled import Resampled
from feedline._operators.context import Context
from feedline._operators.image.cropping.windows import RandomWindow
from feedline._operators.image.layouts import as_images, spatial_axes
from feedline._operators.image.resizing.sizes import Mapping, OutputSize


def _decoded_smaller(image: Recipe, mapping: Mapping) -> tuple[Recipe, Mapping]:
    """Have a decoder that is allowed to do so leave out the detail that the resize would."""
    decoder = image.producer
    if not (
        isinstance(decoder, Decoded)
        and decoder.may_reduce
        and image.only_crops
        and (image.channels == decoder.shapes[:, 2]).all()
    ):
        return image, mapping
    scales = np.abs(mapping.end - mapping.start) / mapping.sizes
    smaller, factors, shift = decoder.reduced(scales.min(axis=1))
    corner = image.corner[:, :2] + shift
    first, end = corner // factors, -(-(corner + image.shapes[:, :2]) // factors)
    start, stop = ((corner + edge) / factors - first for edge in (mapping.start, mapping.end))
    window = Recipe.of(smaller, image.origins).cropped([0, 1], first, end - first)
    return window, Mapping(mapping.sizes, start, stop)


def _nearest(*arguments: Any) -> Nearest:
    return Nearest(Resampled(*arguments))


@dataclass(frozen=True)
class Resampling:
    """interp_type
        The filter, linear by default.
    min_filter, mag_filter
        The filters for axes that shrink and that grow, in place of `interp_type`.
    antialias
        Whether a filter widens as an axis shrinks, so that every input pixel counts.
    dtype
        The output's type. By default it is the input's. Booleans, float64 and integers of 32 or
        64 bits stay as they are only with the nearest filter, which copies them exactly.
    """

    interp_type: PerSample[DALIInterpType] = DALIInterpType.INTERP_LINEAR
    min_filter: PerSample[DALIInterpType] | None = None
    mag_filter: PerSample[DALIInterpType] | None = None
    antialias: bool = True
    dtype: DALIDataType | None = None
    minibatch_size: Hint[int] = 32
    temp_buffer_hint: Hint[int] = 0

    def apply(self, image: Recipe, mapping: Mapping, untouched: Sequence[int] = ()) -> Recipe:
        """Resample the spatial axes, but copy those whose places among them are `untouched`."""
        dtype = self.dtype.numpy if self.dtype else image.dtype
        require_within("the output's extents", mapping.sizes, LONGEST_SIDE)
        image, mapping = _decoded_smaller(image, mapping)
        axes, (sizes, *edges) = spatial_axes(image.layout), mapping
        own = image.shapes.take(axes, axis=1)
        sampling = sampling_of(
            edges,
            sizes,
            own,
            self.interp_type if self.min_filter is None else self.min_filter,
            self.interp_type if self.mag_filter is None else self.mag_filter,
            self.antialias,
        )
        if np.count_nonzero(own) < own.size:
            sizes = sizes * (own > 0)
        for place in untouched:
            sampling[:, place] = unchanged(sizes[:, place])
        is_wide = dtype not in NARROW_TYPES
        if is_wide and (dtype != image.dtype or sampling["profile"].any()):
            raise PipelineError(
                f"resizes to FLOAT, FLOAT16 and 8- or 16-bit integers, not {dtype}: set `dtype`. "
                "A mask of any type keeps it, and its values, with `interp_type=types.INTERP_NN`."
            )
        stage = _nearest if is_wide else Resampled
        if len(axes) == 2:
            return Recipe.of(stage(image, axes, sizes, sampling, dtype), image.origins)
        # A volume's slices are resized first. Then its depth is, along with an unchanged width.
        slices = stage(
            image, axes[1:], sizes[:, 1:], sampling[:, 1:], dtype if is_wide else FLOAT32
        )
        in_depth = np.hstack([sampling[:, :1], unchanged(sizes[:, 2:])])
        return Recipe.of(stage(slices, axes[::2], sizes[:, ::2], in_depth, dtype), image.origins)


def sizes_to_resize(image: Recipe) -> np.ndarray:
    sizes = image.shapes.take(spatial_axes(image.layout), axis=1)
    if np.count_nonzero(sizes) < sizes.size:
        raise PipelineError(
            f"{image.name_of(int(sizes.min(axis=1).argmin()))} has no pixels to resize."
        )
    return sizes


@operator("resize", Role.PRODUCER, outputs=lambda arguments: 1 + arguments["save_attrs"])
@device_form(SAME_CODE)
def resize(
    input: Recipe, /, *, save_attrs: bool = False, size: OutputSize, resampling: Resampling
) -> Recipe | tuple[Recipe, Batch]:
    """Resize an image, a volume or each frame of a sequence. An axis of extent 0 stays so.

    Parameters
    ----------
    save_attrs
        Whether to return the input's spatial size as a second output.
    """
    image = as_images(input)
    sizes = image.shapes.take(spatial_axes(image.layout), axis=1)
    resized = resampling.apply(image, size.mapping(sizes))
    return (resized, Batch.from_dense(sizes.astype(np.int32))) if save_attrs else resized


@operator("random_resized_crop", Role.PRODUCER)
@device_form(SAME_CODE)
def random_resized_crop(
    input: Recipe,
    /,
    *,
    size: tuple[int, ...],
    window: RandomWindow,
    resampling: Resampling,
    context: Context,
) -> Recipe:
    """Resize a window of random area, proportions and place to a fixed size.

    Parameters
    ----------
    size
        The output's height and width, or one number for both.
    """
    if len(size) not in (1, 2) or min(size) < 1:
        raise PipelineError(f"`size` takes a positive height and width; got {list(size)}.")
    image = as_images(input, accepted=IMAGE_LAYOUTS)
    start, shape = window.box(sizes_to_resize(image), context)
    return resampling.apply(image, Mapping(np.full(shape.shape, size), start, start + shape))
