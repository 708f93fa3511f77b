"""Mosaics of regions from several images."""

from dataclasses import dataclass

import numpy as np

from feedline._core.data.batch import Batch, starts_of
from feedline._core.data.tables import any_of, largest
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import PerFrame, PerSample, Ragged
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Arguments, Role, operator, require_one_of
from feedline._imaging.recipes.collage import Collage, Layers
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box
from feedline._operators.context import Context
from feedline._operators.image.cropping.windows import require_inside
from feedline._operators.image.layouts import as_images
from feedline._operators.tensors.cast import converted


@dataclass(frozen=True)
class Regions:
    """in_anchors, in_anchors_rel
        The top and left of each region in its source, in pixels or as fractions of the source.
        By default they are zero.
    shapes, shapes_rel
        Its height and width, likewise. By default it reaches the source's far corner.
    out_anchors, out_anchors_rel
        Its top and left in the output, in pixels or as fractions of the output.
    """

    in_anchors: PerFrame[Ragged[tuple[int, ...]]] | None = None
    in_anchors_rel: PerFrame[Ragged[tuple[float, ...]]] | None = None
    shapes: PerFrame[Ragged[tuple[int, ...]]] | None = None
    shapes_rel: PerFrame[Ragged[tuple[float, ...]]] | None = None
    out_anchors: PerFrame[Ragged[tuple[int, ...]]] | None = None
    out_anchors_rel: PerFrame[Ragged[tuple[float, ...]]] | None = None

    @staticmethod
    def check(arguments: Arguments) -> None:
        for name in ("in_anchors", "shapes", "out_anchors"):
            require_one_of(arguments, name, f"{name}_rel", or_none=True)

    def _pixels(self, name: str, counts: np.ndarray, whole: np.ndarray) -> np.ndarray | None:
        absolute, relative = getattr(self, name), getattr(self, f"{name}_rel")
        if (given := absolute or relative) is None:
            return None
        name += "_rel" if relative else ""
        if any_of(wrong := given.volumes != 2 * counts):
            raise PipelineError(
                f"`{name}` takes two numbers for each of {counts[wrong][0]} regions; "
                f"got the shape {given.shapes[wrong][0].tolist()}."
            )
        values = given.flat().reshape(-1, 2)
        if absolute and values.dtype.kind == "f":
            raise PipelineError(f"`{name}` takes integers; got {values.dtype}.")
        if relative and not (inside := (values >= 0) & (values <= 1)).all():
            raise PipelineError(f"`{name}` must be from 0 to 1; got {values[~inside][0]}.")
        if relative:  # a region grows to whole pixels
            scaled = values.astype(np.float32) * whole.astype(np.float32)
            values = np.ceil(scaled) if name == "shapes_rel" else np.floor(scaled)
        return values.astype(np.int64)

    def placed(self, counts: np.ndarray, sources: np.ndarray, canvases: np.ndarray) -> np.ndarray:
        """Return the start, the shape and the place of every region, in sample order."""
        canvases, owners = canvases.repeat(counts, axis=0), np.arange(len(counts)).repeat(counts)
        start, shape, corner = placed = np.zeros((3, *sources.shape), np.int64)
        for name, whole, values in (
            ("in_anchors", sources, start),
            ("shapes", sources, shape),
            ("out_anchors", canvases, corner),
        ):
            if (given := self._pixels(name, counts, whole)) is not None:
                values[:] = given
            elif values is shape:
                shape[:] = sources - start
        require_inside(Box(start, shape), sources, lambda at: f"a source of output {owners[at]}")
        require_inside(Box(corner, shape), canvases, lambda at: f"output {owners[at]}")
        return placed


def _chosen_samples(in_ids: Batch, frame_counts: np.ndarray | None) -> np.ndarray:
    """Return the sample that each region comes from. A frame takes from the same frame."""
    ids, count = in_ids.flat(), len(in_ids) if frame_counts is None else len(frame_counts)
    if ids.dtype.kind not in "iu" or any_of((ids < 0) | (ids >= count)):
        raise PipelineError(
            f"`in_ids` takes integers from 0 to {count - 1}; got {ids[:16].tolist()}."
        )
    if frame_counts is None:
        return ids.astype(np.int64)
    frames = np.arange(len(in_ids)).repeat(in_ids.volumes)
    owners, firsts = np.arange(count).repeat(frame_counts)[frames], starts_of(frame_counts)
    if (frame_counts[ids] != frame_counts[owners]).any():
        raise PipelineError("sequences that are pasted together need the same number of frames.")
    return firsts[ids] + frames - firsts[owners]


def _canvas_shapes(inputs: tuple[Batch, ...], size: np.ndarray | None) -> np.ndarray:
    shapes = inputs[0].shapes.copy()
    if size is None:
        if any((batch.shapes != shapes[0]).any() for batch in inputs):
            raise PipelineError("`output_size` is needed, as the inputs have different shapes.")
    elif size.shape[1] > 2 or not size.size or size.min() < 0:
        raise PipelineError(f"`output_size` takes a height and a width; got {size[0].tolist()}.")
    else:
        shapes[:, :2] = size
    return shapes


@operator(
    "multi_paste",
    Role.PRODUCER,
    by_frame=True,
    across_batch=lambda given: given["in_ids"] is not None,
)
@device_form(SAME_CODE, every_input=True)
def multi_paste(
    *inputs: Batch,
    in_ids: Ragged[tuple[int, ...]] | None = None,
    output_size: PerSample[tuple[int, ...]] | None = None,
    dtype: DALIDataType | None = None,
    regions: Regions,
    context: Context,
) -> Recipe:
    """Paste regions of several images, in order, on a black canvas.

    Each output gets a region from its own sample of every input, unless `in_ids` is given.

    Parameters
    ----------
    in_ids
        The samples of the only input that the regions come from.
    output_size
        The canvas's height and width. It may be left out if all the inputs have one size.
    dtype
        The output's type. By default it is the inputs'.
    """
    first = inputs[0]
    for batch in inputs:
        as_images(Recipe.of(batch), accepted=("HWC",))
        if batch.dtype != first.dtype:
            raise PipelineError(f"takes inputs of one type; got {first.dtype} and {batch.dtype}.")
    if in_ids is None:
        counts = np.full(len(first), len(inputs))
        ids = np.arange(len(first)).repeat(counts)
        sources = np.stack([batch.shapes for batch in inputs], axis=1).reshape(-1, 3)
    elif len(inputs) > 1:
        raise PipelineError(f"`in_ids` chooses from one input; got {len(inputs)}.")
    else:
        counts, ids = in_ids.volumes, _chosen_samples(in_ids, context.frame_counts)
        sources = first.shapes.take(ids, axis=0)
    canvases, firsts = _canvas_shapes(inputs, output_size), starts_of(counts)
    canvases[counts > 0, 2] = sources[firsts[counts > 0], 2]
    if any_of(sources[:, 2] != canvases[:, 2].repeat(counts)):
        raise PipelineError("images that are pasted together need the same number of channels.")
    placed = np.zeros((3, *sources.shape), np.int64)
    placed[:, :, :2] = regions.placed(counts, sources[:, :2], canvases[:, :2])
    placed[1, :, 2] = sources[:, 2]
    numbers = np.arange(largest(counts))[:, None]
    present = numbers < counts
    chosen = (firsts + numbers) * present
    layers = Layers(*placed.take(chosen, axis=1) * present[:, :, None])
    batches = inputs if in_ids is None else list(map(first.take, ids[chosen]))
    collage = Recipe.of(Collage(batches, layers, canvases, first.dtype), first.origins)
    return converted(collage, dtype.numpy if dtype else first.dtype, context)
