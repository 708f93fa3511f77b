"""Placing an image on a larger canvas."""

import numpy as np

from feedline._core.data.sizes import LONGEST_SIDE
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import PerSample
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._imaging.recipes.recipe import IMAGE_LAYOUTS, Recipe
from feedline._operators.image.layouts import as_images, spatial_axes
from feedline._operators.tensors.regions import as_fill


def _check_fill(arguments: Arguments) -> None:
    count, channels = len(arguments["fill_value"]), arguments["n_channels"]
    if count not in (1, channels):
        raise PipelineError(f"`fill_value` has {count} values, and `n_channels` is {channels}.")


def _require_within(name: str, values: np.ndarray, low: int, high: int) -> np.ndarray:
    if not (inside := (values >= low) & (values <= high)).all():
        raise PipelineError(f"`{name}` must be from {low} to {high}; got {values[~inside][0]}.")
    return values.astype(np.float32)  # as in DALI, which decides where whole pixels fall


@operator("paste", Role.STORE, check=_check_fill)
def paste(
    input: Recipe,
    /,
    *,
    ratio: PerSample[float],
    fill_value: tuple[int, ...],
    min_canvas_size: PerSample[float] = 0.0,
    paste_x: PerSample[float] = 0.5,
    paste_y: PerSample[float] = 0.5,
    n_channels: int = 3,
) -> Recipe:
    """Place an image, or each frame of a sequence, on a larger canvas of one colour.

    Parameters
    ----------
    ratio
        How many times higher and wider than the image the canvas is: at least 1.
    fill_value
        The canvas's colour: one value, or one for each channel.
    min_canvas_size
        The least height and width of the canvas.
    paste_x, paste_y
        Where the image lies, from 0 at the left or top to 1 at the right or bottom.
    n_channels
        How many values `fill_value` has, if more than one.
    """
    image = as_images(input, accepted=IMAGE_LAYOUTS)
    channels, axes = image.channels, spatial_axes(image.layout)
    if len(fill_value) > 1 and (wrong := channels != n_channels).any():
        sample = int(wrong.argmax())
        raise PipelineError(
            f"{image.name_of(sample)} has {channels[sample]} channels, not {n_channels}."
        )
    sizes = image.shapes[:, axes]
    scaled = _require_within("ratio", ratio, 1, LONGEST_SIDE)[:, None] * sizes.astype(np.float32)
    least = _require_within("min_canvas_size", min_canvas_size, 0, LONGEST_SIDE)
    shape = np.maximum(scaled, least[:, None]).astype(np.int64)
    places = [_require_within("paste_y", paste_y, 0, 1), _require_within("paste_x", paste_x, 0, 1)]
    corner = (np.array(places).T * (shape - sizes).astype(np.float32)).astype(np.int64)
    fill = as_fill(np.full(channels.max(), fill_value), image.dtype)
    return image.cropped(axes, -corner, shape, fill)
