"""Filling boxes of samples."""

from dataclasses import replace

import numpy as np

from feedline._core.data.batch import starts_of
from feedline._core.data.convert import may_overflow
from feedline._core.data.tables import any_of, largest
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Element, Limit, PerSample, Ragged
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._imaging.recipes.erased import Erased
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box
from feedline._operators.tensors.axes import named, numbered
from feedline._operators.tensors.regions import as_fill


def _check_units(arguments: Arguments) -> None:
    if arguments["normalized"] and (
        arguments["normalized_anchor"] or arguments["normalized_shape"]
    ):
        raise PipelineError("`normalized` excludes `normalized_anchor` and `normalized_shape`.")


@operator("erase", Role.PRODUCER, check=_check_units)
@device_form(SAME_CODE)
@may_overflow
def erase(
    input: Recipe,
    /,
    *,
    anchor: Ragged[tuple[float, ...]] = (),
    shape: Limit[Ragged[tuple[float, ...]]] = (),
    axes: tuple[int, ...] | None = None,
    axis_names: str | None = None,
    fill_value: Element[PerSample[tuple[float, ...]]] = (0.0,),
    normalized: bool = False,
    normalized_anchor: bool = False,
    normalized_shape: bool = False,
    centered_anchor: bool = False,
) -> Recipe:
    """Fill any number of boxes of each sample. The parts that lie outside it are ignored.

    Parameters
    ----------
    anchor, shape
        Each box's first corner and extents, one box after another. By default they start at 0.
    axes, axis_names
        The axes that these refer to, by number or by letter; a box spans all the others. The
        default is all but C, or axes 1 and 0 if the input has no layout. One box of two values
        in a sequence or a volume is along "HW".
    fill_value
        One value, or one for each channel.
    normalized_anchor, normalized_shape, normalized
        Whether the anchors, the shapes or both are fractions of the sample's extents.
    centered_anchor
        Whether an anchor is the centre of its box.
    """
    ndim = input.shapes.shape[1]
    if axis_names or (axes is None and input.layout):
        others = input.layout.replace("C", "")
        is_flat = len(others) > 2 and not any_of(shape.volumes != 2)
        chosen = named(axis_names or ("HW" if is_flat else others), input.layout)
    else:
        chosen = numbered((1, 0) if axes is None else axes, ndim)
    if not anchor.buffer.size:
        anchor = replace(shape, buffer=np.zeros_like(shape.buffer))
    if not chosen or any_of((anchor.volumes != shape.volumes) | (shape.volumes % len(chosen) > 0)):
        raise PipelineError(
            f"`anchor` and `shape` both take {len(chosen)} values for each box, for the axes "
            f"{chosen}. Choose others with `axes` or `axis_names`."
        )
    counts = shape.volumes // len(chosen)
    sizes = input.shapes.take(chosen, axis=1).repeat(counts, axis=0)
    first, extents = (
        values.flat().astype(np.float32).reshape(sizes.shape) for values in (anchor, shape)
    )
    if normalized or normalized_anchor:
        first *= sizes
    if normalized or normalized_shape:
        extents *= sizes
    if centered_anchor:
        first -= extents / 2
    low, high = (
        np.fmin(np.fmax(edge, 0), sizes).astype(np.int64) for edge in (first, first + extents)
    )

    pixels = fill_value if fill_value.size else np.zeros((len(input), 1))
    if (count := pixels.shape[1]) > 1 and any_of(input.channels != count):
        raise PipelineError(
            f"{count} fill values need an axis C of that extent; got the layout "
            f"{input.layout!r} and shapes such as {input.shapes[0].tolist()}."
        )
    starts, shapes = np.zeros((len(low), ndim), np.int64), input.shapes.repeat(counts, axis=0)
    starts[:, chosen], shapes[:, chosen] = low, np.maximum(high - low, 0)
    firsts, boxes = starts_of(counts), []
    for number in range(largest(counts)):
        has_one = counts > number
        rows = (firsts + number) * has_one
        boxes.append(Box(starts.take(rows, axis=0), shapes.take(rows, axis=0) * has_one[:, None]))
    return Recipe.of(Erased(input, boxes, as_fill(pixels, input.dtype)), input.origins)
