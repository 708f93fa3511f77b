"""Colour images from the mosaics that camera sensors record."""

from typing import Literal

import numpy as np

from feedline._core.data.tables import any_of, filled
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import PerFrame
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Role, operator
from feedline._imaging.filters import demosaic as mosaic
from feedline._imaging.filters.neighbourhoods import Border, add_demosaic, read_surrounded
from feedline._imaging.recipes.producers import Whole
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._operators.image.colour.adjustments import require_channels
from feedline._operators.image.layouts import as_images
from feedline._operators.image.resizing.sizes import per_axis

_MARGINS = np.array([mosaic.MARGIN, mosaic.MARGIN, 0])
_METHODS = {
    "bilinear_ocv": mosaic.BILINEAR,
    "gray_ocv": mosaic.GREY,
    "edgeaware_ocv": mosaic.EDGE_AWARE,
    "default_npp": mosaic.CHROMA_AWARE,
    "vng_ocv": mosaic.GRADIENTS,
}


@device_form(SAME_CODE)
class _Demosaiced(Whole):
    layout = "HWC"

    def __init__(self, source: Recipe, first_red: np.ndarray, method: int) -> None:
        self.source, self._first_red, self._method = source, first_red, method
        channels = filled((len(source), 1), 1 if method == mosaic.GREY else 3)
        self.shapes = np.concatenate([source.shapes[:, :2], channels], axis=1)
        self.dtype = source.dtype

    def make_whole(self, tasks: Tasks, target: View) -> None:
        shapes, red = tasks.rows(self.source.shapes), tasks.rows(self._first_red)
        shorter_side = np.minimum(shapes[:, 0], shapes[:, 1])
        margins = _MARGINS[: shapes.shape[1]] * (shorter_side > 0)[:, None]
        source = read_surrounded(self.source, tasks, Box(-margins, shapes + 2 * margins), Border())
        jobs = mosaic.interpolate.jobs(
            len(tasks),
            height=shapes[:, 0],
            width=shapes[:, 1],
            red_row=red[:, 0],
            red_column=red[:, 1],
            method=self._method,
            repeats_edges=(shorter_side > 2) & (self._method <= mosaic.EDGE_AWARE),
            target_start=target.start // self.dtype.itemsize,
        )
        add_demosaic(tasks, jobs, source, target)


@operator("debayer", Role.PRODUCER, by_frame=True)
@device_form(SAME_CODE)
def debayer(
    input: Recipe,
    /,
    *,
    blue_position: PerFrame[tuple[int, ...]],
    algorithm: Literal["bilinear_ocv", "edgeaware_ocv", "vng_ocv", "gray_ocv", "default_npp"]
    | None = None,
) -> Recipe:
    """Make an RGB image, or a sequence of them, from a uint8 or uint16 Bayer mosaic.

    Parameters
    ----------
    blue_position
        The row and column, each 0 or 1, of the blue pixel in the 2x2 tile that starts at the second
        row and column. That is also where the red pixel is in the first tile.
    algorithm
        "bilinear_ocv", the default, averages the nearest pixels of each colour, and "gray_ocv"
        gives just the luma of that. "edgeaware_ocv" averages green along the axis on which green
        changes less, and "default_npp" along that on which the pixel's own colour does.
        "vng_ocv", for uint8 only, uses the smoothest of eight directions.
    """
    image, method = as_images(input, accepted=("HW", "HWC")), _METHODS[algorithm or "bilinear_ocv"]
    require_channels(image, 1)
    accepted = ["uint8"] if method == mosaic.GRADIENTS else ["uint8", "uint16"]
    if image.dtype not in accepted:
        raise PipelineError(f"takes {' or '.join(accepted)} for this algorithm; got {image.dtype}.")
    position = per_axis("blue_position", blue_position, 2)
    if any_of(position >> 1 != 0):
        wrong = position[(position >> 1).any(axis=1)]
        raise PipelineError(f"`blue_position` takes zeros and ones; got {wrong[0].tolist()}.")
    return Recipe.of(_Demosaiced(image, position, method), image.origins)
