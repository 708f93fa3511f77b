"""Warps that are not affine: perspective, maps, waves and the like."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.sizes import LONGEST_SIDE, require_within
from feedline._core.enums import DALIInterpType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Element, PerFrame, PerSample, Ragged
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Role, operator
from feedline._imaging import borders
from feedline._imaging.epilogue.operations import FLOAT32
from feedline._imaging.recipes.recipe import IMAGE_LAYOUTS, Recipe
from feedline._imaging.warps.locators import Grid, Locator, Perspective, Radial, Table, Tabulated
from feedline._imaging.warps.warped import Interpolation
from feedline._operators.context import Context
from feedline._operators.geometry.matrices import affine, between_corners, inverted, rotations
from feedline._operators.image.layouts import as_images
from feedline._operators.image.warps.affine import (
    TAPS,
    check_filter,
    given_matrices,
    output_sizes,
    spatial_sizes,
    warped,
)
from feedline._operators.random import drawing

_BORDERS = {
    "constant": borders.CONSTANT,
    "replicate": borders.CLAMP,
    "reflect": borders.REFLECT_1001,
    "reflect_101": borders.REFLECT_101,
    "wrap": borders.WRAP,
}
_NUDGE = 1e-3


def _with_zeros_around(taps: int) -> Interpolation:
    return Interpolation(taps, borders.CONSTANT, np.zeros(1))


@operator("experimental.warp_perspective", Role.PRODUCER, check=check_filter)
@device_form(SAME_CODE)
def warp_perspective(
    input: Recipe,
    matrix_input: Batch | None = None,
    /,
    *,
    matrix: PerFrame[Ragged[tuple[float, ...]]] = (),
    inverse_map: bool = True,
    pixel_origin: Literal["corner", "center"] = "corner",
    size: PerSample[tuple[float, ...]] = (),
    interp_type: DALIInterpType = DALIInterpType.INTERP_LINEAR,
    border_mode: Literal["constant", "replicate", "reflect", "reflect_101", "wrap"] = "constant",
    fill_value: Element[tuple[float, ...]] = (),
) -> Recipe:
    """Warp an image, or each frame of a sequence, by a homography.

    Parameters
    ----------
    matrix
        A 3 x 3 matrix that acts on (x, y, 1). A second input, if there is one, takes its place.
    inverse_map
        Whether the matrix takes output places to input places, and not the other way.
    pixel_origin
        The point of the first pixel that is (0, 0). OpenCV uses its centre.
    size
        The output's height and width. By default they are the input's.
    interp_type
        The filter: nearest, linear or cubic.
    border_mode
        What lies beyond the edges: `fill_value`, the pixels at the edge, a mirror image that
        repeats those pixels ("reflect") or does not ("reflect_101"), or the image again.
    fill_value
        One value, or one for each channel. By default it is zero.
    """
    image = as_images(input, accepted=IMAGE_LAYOUTS)
    matrices = given_matrices(matrix_input, matrix, 3, 3)
    if not inverse_map:
        matrices = inverted(matrices)
    if pixel_origin == "center":
        matrices = between_corners(matrices)
    if len(fill_value) > 1 and (wrong := image.channels != len(fill_value)).any():
        raise PipelineError(
            f"`fill_value` has {len(fill_value)} values, for {image.channels[wrong][0]} channels."
        )
    fill = np.array(fill_value or [0.0])
    interpolation = Interpolation(TAPS[interp_type], _BORDERS[border_mode], fill)
    sizes = output_sizes(size, spatial_sizes(image))
    return warped(image, sizes, Perspective(matrices), interpolation)


def _map_sizes(name: str, values: Batch) -> np.ndarray:
    if values.dtype != FLOAT32 or values.ndim not in (2, 3) or (values.shapes[:, 2:] != 1).any():
        raise PipelineError(
            f"`{name}` takes one float32 for each pixel; "
            f"got {values.dtype} of shapes {np.unique(values.shapes, axis=0)[:3].tolist()}."
        )
    return values.shapes[:, :2]


@operator("experimental.remap", Role.PRODUCER, check=check_filter, by_frame=True)
@device_form(SAME_CODE, every_input=True)
def remap(
    input: Recipe,
    mapx: Batch,
    mapy: Batch,
    /,
    *,
    interp: DALIInterpType = DALIInterpType.INTERP_LINEAR,
    pixel_origin: Literal["corner", "center"] = "corner",
) -> Recipe:
    """Take each pixel from the x and the y that two maps give for it. Beyond the edges is zero.

    The output has the maps' height and width. A sequence may have a pair of maps for each frame.

    Parameters
    ----------
    interp
        The filter: nearest, linear or cubic.
    pixel_origin
        The point of the first pixel that is (0, 0). OpenCV uses its centre.
    """
    sizes, others = _map_sizes("mapx", mapx), _map_sizes("mapy", mapy)
    if (differ := (sizes != others).any(axis=1)).any():
        raise PipelineError(
            f"`mapx` is {sizes[differ][0].tolist()}, and `mapy` is {others[differ][0].tolist()}."
        )
    shift = 0.5 * (pixel_origin == "center")
    locator = Tabulated([Table(mapx, shift=shift), Table(mapy, shift=shift)])
    image = as_images(input, accepted=IMAGE_LAYOUTS)
    return warped(image, sizes, locator, _with_zeros_around(TAPS[interp]))


@dataclass(frozen=True)
class Displacement:
    """mask
        Zero leaves a sample as it is.
    interp_type
        The filter: nearest, linear or cubic.
    fill_value
        The value beyond the input's edges.
    """

    mask: PerSample[int] = 1
    interp_type: DALIInterpType = DALIInterpType.INTERP_NN
    fill_value: Element[float] = 0.0

    check = staticmethod(check_filter)

    @property
    def gain(self) -> np.ndarray:
        return (self.mask != 0).astype(np.float64)

    def draw(self, image: Recipe, locator: Locator) -> Recipe:
        fill = np.array([self.fill_value])
        interpolation = Interpolation(TAPS[self.interp_type], borders.CONSTANT, fill)
        return warped(image, spatial_sizes(image), locator, interpolation)


@operator("water", Role.PRODUCER)
@device_form(SAME_CODE)
def water(
    input: Recipe,
    /,
    *,
    ampl_x: float = 10.0,
    ampl_y: float = 10.0,
    freq_x: float = 2 * np.pi / 128,
    freq_y: float = 2 * np.pi / 128,
    phase_x: float = 0.0,
    phase_y: float = 0.0,
    displacement: Displacement,
) -> Recipe:
    """Ripple an image: each row slides sideways by a sine, and each column up or down by a cosine.

    Parameters
    ----------
    ampl_x, ampl_y
        The farthest that rows and columns slide, in pixels.
    freq_x, freq_y
        How fast their waves advance, in radians for each row and each column.
    phase_x, phase_y
        Where the waves start, in radians.
    """
    wave = np.array([ampl_x, ampl_y, freq_x, freq_y, phase_x, phase_y])
    require_within("a wave's numbers", wave, LONGEST_SIDE)
    image = as_images(input, accepted=IMAGE_LAYOUTS)
    rows, columns = (np.arange(size, dtype=FLOAT32) for size in spatial_sizes(image).max(axis=0))
    sideways = ampl_x * np.sin(freq_x * rows + phase_x)[:, None]
    upwards = ampl_y * np.cos(freq_y * columns + phase_y)[None]
    gain, everyone = displacement.gain, np.zeros(len(image), np.int64)
    tables = [  # DALI adds the waves to a pixel's corner
        Table(Batch.from_dense(wave[None]).take(everyone), gain, -gain / 2, follows=True)
        for wave in (sideways, upwards)
    ]
    return displacement.draw(image, Tabulated(tables, max(abs(ampl_x), abs(ampl_y)) + 1))


@operator("sphere", Role.PRODUCER)
@device_form(SAME_CODE)
def sphere(input: Recipe, /, *, displacement: Displacement) -> Recipe:
    """Bulge an image, so that its middle is magnified and its corners recede."""
    image = as_images(input, accepted=IMAGE_LAYOUTS)
    sizes, gain = spatial_sizes(image), displacement.gain
    radii = np.maximum(sizes.max(axis=1) // 2, 1)
    return displacement.draw(image, Radial(sizes[:, ::-1] / 2, 1 - gain, gain / radii))


@operator("jitter", Role.PRODUCER)
@device_form(SAME_CODE)
def jitter(
    input: Recipe,
    /,
    *,
    nDegree: int = 2,
    seed: int = -1,
    displacement: Displacement,
    context: Context,
) -> Recipe:
    """Take each pixel from a random place nearby.

    Parameters
    ----------
    nDegree
        The side of the square around the pixel in which that place lies.
    seed
        Fixes the places. By default it is derived from the pipeline's seed.
    """
    if not 0 <= nDegree <= LONGEST_SIDE:
        raise PipelineError(f"`nDegree` must be from 0 to {LONGEST_SIDE}; got {nDegree}.")
    image = as_images(input, accepted=IMAGE_LAYOUTS)
    gain, tables = nDegree * displacement.gain, []
    whole = np.zeros(len(image)), np.ones(len(image))
    for axis in range(2):
        keys, fractions = context.keys(seed, axis), context.empty(spatial_sizes(image), FLOAT32)
        drawing.draw(drawing.UNIFORM_32, keys, fractions.volumes, whole, context, fractions.flat())
        tables.append(Table(fractions, gain, -gain / 2, follows=True))
    return displacement.draw(image, Tabulated(tables, nDegree / 2 + 1))


@operator("grid_mask", Role.PRODUCER)
@device_form(SAME_CODE)
def grid_mask(
    input: Recipe,
    /,
    *,
    tile: PerSample[int] = 100,
    ratio: PerSample[float] = 0.5,
    angle: PerSample[float] = 0.0,
    shift_x: PerSample[float] = 0.0,
    shift_y: PerSample[float] = 0.0,
) -> Recipe:
    """Black out a regular grid of squares, as in the GridMask augmentation.

    Parameters
    ----------
    tile
        The distance from one square to the next, in pixels.
    ratio
        The share of that distance that a square covers.
    angle
        How far the grid is turned around the image's corner, in radians.
    shift_x, shift_y
        How far it is then moved along its own axes, in pixels.
    """
    if tile.min() < 1:
        raise PipelineError(f"`tile` must be positive; got {tile.min()}.")
    image, turns = as_images(input, accepted=IMAGE_LAYOUTS), rotations(angle, None)
    # A pixel is judged by its corner. The nudge keeps float32 from moving one off a square's edge.
    shift = _NUDGE - np.array([shift_x, shift_y]).T - turns.sum(axis=2) / 2
    grid = Grid(affine(turns, shift) / tile[:, None, None], ratio)
    return warped(image, spatial_sizes(image), grid, _with_zeros_around(1)).with_layout(
        input.layout
    )
