"""Affine warps and rotation."""

from dataclasses import dataclass

import numpy as np

from feedline._core.data.batch import Batch, starts_of
from feedline._core.data.convert import round_away
from feedline._core.data.tables import any_of
from feedline._core.enums import DALIDataType, DALIInterpType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Element, PerFrame, PerSample, Ragged
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._imaging.borders import CLAMP, CONSTANT
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.warps.locators import Affine, Locator
from feedline._imaging.warps.warped import BLENDED_TYPES, Interpolation, Warped
from feedline._operators.context import Context
from feedline._operators.geometry.matrices import inverted, matrices_in, moving, rotations
from feedline._operators.image.layouts import as_images, spatial_axes

TAPS = {
    DALIInterpType.INTERP_NN: 1,
    DALIInterpType.INTERP_LINEAR: 2,
    DALIInterpType.INTERP_CUBIC: 4,
}

_LARGEST_SIZE = 1 << 23  # float32 holds the centres of this many pixels
_CANVAS_TOLERANCE = 0.01


def check_filter(arguments: Arguments) -> None:
    name = "interp" if "interp" in arguments else "interp_type"
    if arguments[name] not in TAPS:
        raise PipelineError(
            f"`{name}` takes INTERP_NN, INTERP_LINEAR or INTERP_CUBIC; got {arguments[name].name}."
        )


def spatial_sizes(image: Recipe) -> np.ndarray:
    return image.shapes.take(spatial_axes(image.layout), axis=1)


def output_sizes(size: np.ndarray | None, default: np.ndarray) -> np.ndarray:
    """Return the whole sizes that a `size` argument asks for."""
    if size is None or not size.size:
        return default
    size = size.repeat(default.shape[1], axis=1) if size.shape[1] == 1 else size
    valid = ((size > 0) & (size <= _LARGEST_SIZE)).all(axis=1)
    if size.shape != default.shape or not valid.all():
        wrong = size[valid.argmin()].tolist()
        raise PipelineError(f"`size` takes {default.shape[1]} positive extents; got {wrong}.")
    return np.maximum(round_away(size), 1).astype(np.int64)


def given_matrices(input: Batch | None, argument: Batch, rows: int, columns: int) -> np.ndarray:
    """Return the matrices that came as the second input or else as `matrix`."""
    if input is None and not argument.volumes.any():
        raise PipelineError("needs a `matrix`, or a second input that holds one.")
    return matrices_in(argument if input is None else input, "`matrix`", rows, columns)


def warped(
    image: Recipe,
    sizes: np.ndarray,
    locator: Locator,
    interpolation: Interpolation,
    dtype: np.dtype | None = None,
) -> Recipe:
    """Return images of the given sizes, whose pixels come from where `locator` says."""
    dtype = image.dtype if dtype is None else dtype
    only_copies = interpolation.taps == 1 and dtype == image.dtype
    if not only_copies and not {dtype, image.dtype} <= BLENDED_TYPES:
        raise PipelineError(
            "interpolates FLOAT, FLOAT16, INT32 and 8- or 16-bit integers; "
            f"got {image.dtype} to {dtype}."
        )
    own = spatial_sizes(image)
    if any_of(np.maximum(own, sizes) > _LARGEST_SIZE):
        raise PipelineError(f"cannot warp more than {_LARGEST_SIZE} pixels along an axis.")
    if any_of(own == 0) and (empty := sizes.all(axis=1) & ~own.all(axis=1)).any():
        raise PipelineError(f"{image.name_of(int(empty.argmax()))} has no pixels to warp.")
    layout = image.layout
    order = sorted(range(len(layout)), key=lambda axis: layout[axis] == "C")
    producer = Warped(image.transposed(order), sizes, locator, interpolation, dtype)
    return Recipe.of(producer, image.origins).transposed(
        [order.index(axis) for axis in range(len(order))]
    )


@dataclass(frozen=True)
class Canvas:
    """size
        The output's height and width, after its depth for a volume. Fractions are rounded.
    fill_value
        The value beyond the input's edges. By default the pixels at the edge repeat.
    interp_type
        The filter: nearest, linear or cubic. None of them antialiases.
    dtype
        The output's type. By default it is the input's.
    """

    size: PerSample[tuple[float, ...]] = ()
    fill_value: Element[float] | None = None
    interp_type: DALIInterpType = DALIInterpType.INTERP_LINEAR
    dtype: DALIDataType | None = None

    check = staticmethod(check_filter)

    def draw(self, image: Recipe, sizes: np.ndarray, matrices: np.ndarray) -> Recipe:
        border = CLAMP if self.fill_value is None else CONSTANT
        interpolation = Interpolation(
            TAPS[self.interp_type], border, np.array([self.fill_value or 0.0])
        )
        dtype = self.dtype.numpy if self.dtype else None
        return warped(image, sizes, Affine(matrices), interpolation, dtype)


def _check_matrix(arguments: Arguments) -> None:
    matrix = arguments["matrix"]
    if type(matrix) is tuple and len(matrix) not in (0, 6, 12):
        raise PipelineError(f"`matrix` takes 6 numbers, or 12 for volumes; got {len(matrix)}.")


@operator("warp_affine", Role.PRODUCER, check=_check_matrix)
@device_form(SAME_CODE)
def warp_affine(
    data: Recipe,
    mtx: Batch | None = None,
    /,
    *,
    matrix: PerFrame[Ragged[tuple[float, ...]]] = (),
    inverse_map: bool = True,
    canvas: Canvas,
) -> Recipe:
    """Warp an image, a volume or each frame of a sequence by an affine map.

    The output has the input's size unless `size` is given.

    Parameters
    ----------
    matrix
        A 2 x 3 matrix that acts on (x, y, 1), or a 3 x 4 one for a volume. The origin is the
        outer corner of the first pixel. A second input, if there is one, takes its place.
    inverse_map
        Whether the matrix takes output places to input places, and not the other way.
    """
    image = as_images(data)
    sizes = spatial_sizes(image)
    matrices = given_matrices(mtx, matrix, sizes.shape[1], sizes.shape[1] + 1)
    if not inverse_map:
        shift = matrices[:, :, -1]
        matrices = moving(inverted(matrices[:, :, :-1]), shift, np.zeros_like(shift))
    return canvas.draw(image, output_sizes(canvas.size, sizes), matrices)


def enclosing_extents(
    degrees: np.ndarray,
    axis: np.ndarray | None,
    extents: np.ndarray,
    frame_counts: np.ndarray | None = None,
) -> np.ndarray:
    """Return the width, height and any depth of a canvas that holds each turned image.

    An extent is odd if the input's nearest axis is, which keeps small turns sharp. The frames
    of a sequence share the largest canvas, and the majority decides whether it is odd.
    """
    # DALI's angle is float32, and its rounding decides which axis is nearest at 45 degrees.
    radians = degrees.astype(np.float32) * np.float32(np.pi / 180)
    weights = np.abs(rotations(radians.astype(np.float64), axis))
    if axis is not None:
        weights = weights.astype(np.float32)
    needed = np.ceil((weights * extents[:, None]).sum(axis=2) - _CANVAS_TOLERANCE).astype(np.int64)
    nearest = (weights + 1e-12 * np.eye(extents.shape[1])).argmax(axis=2)
    odd = extents[np.arange(len(extents))[:, None], nearest] & 1
    if frame_counts is not None:
        counts = frame_counts[frame_counts > 0]
        firsts = starts_of(counts)
        needed = np.maximum.reduceat(needed, firsts).repeat(counts, axis=0)
        odd = (2 * np.add.reduceat(odd, firsts) > counts[:, None]).repeat(counts, axis=0)
    return (needed + (needed + odd & 1)) * extents.all(axis=1, keepdims=True)


@operator("rotate", Role.PRODUCER)
@device_form(SAME_CODE)
def rotate(
    input: Recipe,
    /,
    *,
    angle: PerFrame[float],
    axis: PerFrame[tuple[float, ...]] | None = None,
    keep_size: bool = False,
    canvas: Canvas,
    context: Context,
) -> Recipe:
    """Turn an image, a volume or each frame of a sequence around its centre.

    Parameters
    ----------
    angle
        In degrees: anticlockwise for an image, and right-handed around `axis` for a volume.
    axis
        For a volume, the x, y and z of the direction to turn around.
    keep_size
        Whether the output has the input's size, if `size` is not given. By default it is large
        enough to cut off nothing.
    """
    image = as_images(input)
    sizes = spatial_sizes(image)
    if "D" not in image.layout:
        angle, axis = -angle, None  # y points down
    elif axis is None:
        raise PipelineError("turning a volume needs an `axis`.")
    turns, extents = rotations(np.radians(angle), axis), sizes[:, ::-1]
    if canvas.size.size:
        sizes = output_sizes(canvas.size, sizes)
    elif not keep_size:
        sizes = enclosing_extents(angle, axis, extents, context.frame_counts)[:, ::-1]
    return canvas.draw(
        image, sizes, moving(turns.transpose(0, 2, 1), sizes[:, ::-1] / 2, extents / 2)
    )
