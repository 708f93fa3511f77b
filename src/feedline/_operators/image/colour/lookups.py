"""Operators that map each value through a table."""

import numpy as np

from feedline._core.data.convert import saturate
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Element, Hint, Limit
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._imaging.colour.lookups import Equalized, LocallyEqualized, LookedUp
from feedline._imaging.recipes.recipe import IMAGE_LAYOUTS, Recipe
from feedline._operators.context import Context
from feedline._operators.image.colour.adjustments import require_bytes, require_channels
from feedline._operators.image.layouts import as_images

_LARGEST_KEY = 65535
_MOST_TILES = 65535


def _check_table(arguments: Arguments) -> None:
    keys, values = arguments["keys"], arguments["values"]
    if len(keys) != len(values):
        raise PipelineError(f"there are {len(keys)} `keys` for {len(values)} `values`.")
    if wrong := [key for key in keys if not 0 <= key <= _LARGEST_KEY]:
        raise PipelineError(f"`keys` must be from 0 to {_LARGEST_KEY}; got {wrong[0]}.")


@operator("lookup_table", Role.PRODUCER, check=_check_table)
@device_form(SAME_CODE)
def lookup_table(
    input: Recipe,
    /,
    *,
    keys: tuple[int, ...] = (),
    values: Element[tuple[float, ...]] = (),
    default_value: Element[float] = 0.0,
    dtype: DALIDataType = DALIDataType.FLOAT,
    context: Context,
) -> Recipe:
    """Replace each integer of a tensor by its value in a table.

    Parameters
    ----------
    keys
        The integers that have a value, from 0 to 65535. Of repeated ones, the last counts.
    values
        The value for each key.
    default_value
        The value for every other integer.
    dtype
        The output's type, to which the values are rounded and saturated.
    """
    if input.dtype.kind not in "iu":
        raise PipelineError(f"takes integers; got {input.dtype}.")
    kept: dict[str, np.ndarray] = context.state(dict)
    if not kept:
        table = np.full(max([255, *keys]) + 2, default_value, np.float32)
        table[list(keys)] = values
        kept["table"] = saturate(table, dtype.numpy)
    return Recipe.of(LookedUp(input, kept["table"]), input.origins)


@operator("equalize", Role.PRODUCER)
@device_form(SAME_CODE)
def equalize(input: Recipe, /) -> Recipe:
    """Spread the values of a uint8 image evenly from 0 to 255, in each channel and frame alone.

    A channel that has only one value keeps it.
    """
    image = as_images(input, accepted=(*IMAGE_LAYOUTS, "FHW"))
    require_bytes(image)
    return Recipe.of(Equalized(image), image.origins)


def _check_tiles(arguments: Arguments) -> None:
    for name in ("tiles_x", "tiles_y"):
        if not 1 <= arguments[name] <= _MOST_TILES:
            raise PipelineError(f"`{name}` must be from 1 to {_MOST_TILES}; got {arguments[name]}.")


@operator("clahe", Role.PRODUCER, check=_check_tiles)
@device_form(SAME_CODE)
def clahe(
    input: Recipe,
    /,
    *,
    tiles_x: int,
    tiles_y: int,
    clip_limit: Limit[float],
    luma_only: bool = True,
    bins: Hint[int] = 256,
) -> Recipe:
    """Equalize a grey or RGB uint8 image tile by tile, with a limit on the gain in contrast.

    Each pixel gets a blend of what the four nearest tiles would make of it.

    Parameters
    ----------
    tiles_x, tiles_y
        The number of tiles across and down.
    clip_limit
        The most that a level counts for in a tile's histogram, as a multiple of the mean.
        With 0 or less there is no limit.
    luma_only
        Whether to change only the lightness of an RGB image, in CIE L*a*b*, or each channel alone.
    """
    image = as_images(input, accepted=("HWC",))
    require_bytes(image)
    require_channels(image, 1, 3)
    equalized = LocallyEqualized(image, (tiles_y, tiles_x), clip_limit, luma_only)
    return Recipe.of(equalized, image.origins)
