"""Random windows, as coordinates for other operators to crop by."""

import numpy as np

from feedline._core.data.batch import Batch, Shaped, starts_of
from feedline._core.data.tables import any_of
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import PerSample
from feedline._core.graph.schema import operator, require_one_of
from feedline._imaging.recipes.views import Box
from feedline._operators.context import Context
from feedline._operators.image.cropping.windows import RandomWindow, require_inside
from feedline._operators.image.resizing.sizes import per_axis
from feedline._operators.random.drawing import fractions


@operator("random_crop_generator", devices=("cpu",), outputs=2)
def random_crop_generator(
    input: Batch, /, *, window: RandomWindow, context: Context
) -> tuple[Batch, Batch]:
    """Draw a window of random area, proportions and place, for images of the input's shapes.

    Each input holds a height, a width and optionally a number of channels. The outputs are the
    window's top and left, and its height and width, as int32.
    """
    lengths = set(input.volumes.tolist())
    if input.dtype.kind not in "iu" or input.ndim != 1 or not lengths <= {2, 3}:
        raise PipelineError(
            "takes shapes of 2 or 3 integers; "
            f"got {input.dtype} of shapes {np.unique(input.shapes, axis=0)[:3].tolist()}."
        )
    sizes = input.flat()[starts_of(input.volumes)[:, None] + [0, 1]].astype(np.int64)
    if (empty := (sizes < 1).any(axis=1)).any():
        sample = int(empty.argmax())
        raise PipelineError(f"{input.name_of(sample)} has the size {sizes[sample].tolist()}.")
    start, shape = window.box(sizes, context)
    return Batch.from_dense(start.astype(np.int32)), Batch.from_dense(shape.astype(np.int32))


@operator(
    "roi_random_crop",
    devices=("cpu",),
    class_name="ROIRandomCrop",
    check=lambda arguments: require_one_of(arguments, "roi_end", "roi_shape"),
)
def roi_random_crop(
    input: Shaped | None = None,
    /,
    *,
    crop_shape: PerSample[tuple[int, ...]],
    roi_start: PerSample[tuple[int, ...]],
    roi_end: PerSample[tuple[int, ...]] | None = None,
    roi_shape: PerSample[tuple[int, ...]] | None = None,
    in_shape: PerSample[tuple[int, ...]] | None = None,
    seed: int = -1,
    context: Context,
) -> Batch:
    """Draw the start of a window that covers as much of a region as it can, as int64.

    Parameters
    ----------
    crop_shape
        The window's extent on each axis.
    roi_start, roi_end, roi_shape
        The region's start, and either its excluded end or its extent.
    in_shape
        A shape that the window must stay inside. An input's first axes serve that purpose too.
    seed
        Fixes the windows. By default it is derived from the pipeline's seed.
    """
    if input is not None and in_shape is not None:
        raise PipelineError("give either an input to take the shape from, or `in_shape`.")
    given = [crop_shape, roi_start, roi_end, roi_shape, in_shape]
    axes = max(values.shape[1] for values in given if values is not None)
    sizes = in_shape if input is None else input.shapes[:, :axes]
    crop, start = per_axis("crop_shape", crop_shape, axes), per_axis("roi_start", roi_start, axes)
    if roi_shape is None:
        end = per_axis("roi_end", np.asarray(roi_end), axes)
    else:
        end = start + per_axis("roi_shape", roi_shape, axes)
    if any_of((crop < 0) | (end < start)):
        raise PipelineError("neither the window nor the region can have a negative extent.")
    first, last = np.minimum(start, end - crop), np.maximum(start, end - crop)
    if sizes is not None:
        sizes = per_axis("in_shape", sizes, axes)
        for box in (Box(start, end - start), Box(np.zeros_like(crop), crop)):
            require_inside(box, sizes, "sample {} of the batch".format)
        first, last = np.maximum(first, 0), np.minimum(last, sizes - crop)
    shifts = fractions(context.keys(seed), axes) * (last - first + 1.0)
    return Batch.from_dense(np.minimum(first + shifts.astype(np.int64), last))
