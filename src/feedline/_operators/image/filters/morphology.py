"""Filters that pick one value from each window: the median, the greatest or the least."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import PerFrame, PerSample
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._imaging import borders
from feedline._imaging.filters.neighbourhoods import Border, Ranked
from feedline._imaging.recipes.recipe import IMAGE_LAYOUTS, Recipe
from feedline._operators.image.filters.convolutions import LARGEST_WINDOW, anchors_in, require_odd
from feedline._operators.image.layouts import as_images
from feedline._operators.image.resizing.sizes import per_axis

_BORDERS = {
    # The constant is one that never wins, and nor does a copy of a value that is in the window.
    "constant": borders.CLAMP,
    "replicate": borders.CLAMP,
    "reflect": borders.REFLECT_1001,
    "reflect_101": borders.REFLECT_101,
    "wrap": borders.WRAP,
}
_LARGEST_MEDIAN = 1 << 14  # pixels in a window; each is compared with every other


def _ranked(
    input: Recipe, windows: np.ndarray, anchors: np.ndarray, ranks: np.ndarray, rule: int
) -> Recipe:
    """`windows` and `anchors` have the width first, as these operators' arguments do."""
    image = as_images(input, accepted=IMAGE_LAYOUTS)
    if image.dtype in (np.float16, np.bool_):
        raise PipelineError(f"takes integers, FLOAT or FLOAT64; got {image.dtype}.")
    ranked = Ranked(image, windows[:, ::-1], anchors[:, ::-1], ranks, Border(rule))
    return Recipe.of(ranked, image.origins)


@operator("experimental.median_blur", Role.PRODUCER)
@device_form(SAME_CODE)
def median_blur(input: Recipe, /, *, window_size: PerSample[tuple[int, ...]] = (3, 3)) -> Recipe:
    """Replace each value of an image or a frame by the median of its channel around it.

    The pixels at the edges are repeated where the window sticks out.

    Parameters
    ----------
    window_size
        The window's width and height, or one number for both. They must be odd, and their
        product at most 16,384.
    """
    require_odd("window_size", window_size, 1)
    windows = per_axis("window_size", window_size, 2)
    if (areas := windows.prod(axis=1)).max() > _LARGEST_MEDIAN:
        raise PipelineError(f"a window may have {_LARGEST_MEDIAN} pixels; got {areas.max()}.")
    return _ranked(input, windows, windows // 2, areas // 2, borders.CLAMP)


@dataclass(frozen=True)
class Mask:
    """mask_size
        The rectangle's width and height, or one number for both.
    anchor
        The column and row of it that lie over the output pixel. -1 stands for the middle.
    iterations
        How many times to apply it. This is done at once, with a rectangle that much larger.
    border_mode
        How `abcd` goes on past its end: "replicate" (`ddd`), "reflect" (`dcb`), "reflect_101"
        (`cba`) or "wrap" (`abc`). With "constant", what is outside does not count.
    """

    mask_size: PerFrame[tuple[int, ...]] = (3, 3)
    anchor: PerFrame[tuple[int, ...]] = (-1, -1)
    iterations: int = 1
    border_mode: Literal["constant", "replicate", "reflect", "reflect_101", "wrap"] = "constant"

    @staticmethod
    def check(arguments: Arguments) -> None:
        if arguments["iterations"] < 0:
            raise PipelineError(f"`iterations` cannot be negative; got {arguments['iterations']}.")

    def apply(self, image: Recipe, greatest: bool) -> Recipe:
        sizes = per_axis("mask_size", self.mask_size, 2)
        if sizes.min() < 1:
            raise PipelineError(f"`mask_size` must be positive; got {sizes.min()}.")
        if (int(sizes.max()) - 1) * self.iterations >= LARGEST_WINDOW:
            raise PipelineError(f"with its `iterations`, a mask may span {LARGEST_WINDOW} at most.")
        anchors = anchors_in(sizes, self.anchor) * self.iterations
        margins = (sizes - 1) * self.iterations
        # A pass along each axis gives the same values, and for large masks in fewer steps.
        for along in np.eye(2, dtype=np.int64) if margins.max() > 4 else [np.ones(2, np.int64)]:
            windows = margins * along + 1
            ranks = (windows.prod(axis=1) - 1) * greatest
            image = _ranked(image, windows, anchors * along, ranks, _BORDERS[self.border_mode])
        return image


@operator("experimental.dilate", Role.PRODUCER)
@device_form(SAME_CODE)
def dilate(input: Recipe, /, *, mask: Mask) -> Recipe:
    """Replace each value of an image or a frame by the greatest in a rectangle around it."""
    return mask.apply(input, greatest=True)


@operator("experimental.erode", Role.PRODUCER)
@device_form(SAME_CODE)
def erode(input: Recipe, /, *, mask: Mask) -> Recipe:
    """Replace each value of an image or a frame by the least in a rectangle around it."""
    return mask.apply(input, greatest=False)
