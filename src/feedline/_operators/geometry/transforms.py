"""`fn.transforms`: affine matrices for `warp_affine` and `coord_transform`."""

import functools
from dataclasses import dataclass

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.convert import saturate
from feedline._core.data.tables import any_of
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import PerFrame, Ragged
from feedline._core.graph.schema import operator, require_one_of
from feedline._operators.geometry.matrices import affine, composed, matrices_in, moving, rotations
from feedline._operators.image.resizing.sizes import per_axis

_transform = functools.partial(operator, devices=("cpu",), by_frame=True)
_MOST_DIMENSIONS = 64
_identity = functools.cache(np.eye)


def _diagonal(values: np.ndarray) -> np.ndarray:
    return values[:, None] * _identity(values.shape[1])


def _around(linear: np.ndarray, center: np.ndarray | None) -> np.ndarray:
    if center is None:
        return affine(linear, np.zeros(linear.shape[:2]))
    center = per_axis("center", center, linear.shape[1])
    return moving(linear, center, center)


def _dimensions(input: Batch | None, given: int) -> int:
    """Return how many there are. If the arguments give one value for all, the input decides."""
    if not given:
        raise PipelineError("a transform needs a value for at least one axis.")
    return int(input.shapes[0, 0]) if given == 1 and input and input.ndim == 2 else given


@dataclass(frozen=True)
class Order:
    """reverse_order
    Whether the transforms apply from last to first. By default an input's applies first.
    """

    reverse_order: bool = False

    def joined(self, *steps: Batch | np.ndarray | None) -> Batch:
        """Return the one transform that does these. The last says how many dimensions it has."""
        last = steps[-1]
        assert last is not None
        size = last.shape[1] if isinstance(last, np.ndarray) else sum(last.shapes[0, :1].tolist())
        matrices = [
            matrices_in(step, "an input", size, size + 1) if isinstance(step, Batch) else step
            for step in steps[:: -1 if self.reverse_order else 1]
            if step is not None
        ]
        return Batch.from_dense(
            saturate(functools.reduce(composed, matrices), np.dtype(np.float32)), "**"
        )


@_transform("transforms.combine")
def combine(first: Batch, /, *others: Batch, order: Order) -> Batch:
    """Make the affine matrix that does the same as the inputs, one after another."""
    return order.joined(first, *others)


@_transform("transforms.translation")
def translation(
    input: Batch | None = None, /, *, offset: PerFrame[tuple[float, ...]], order: Order
) -> Batch:
    """Make an affine matrix that moves points, after any transform given as the input.

    Parameters
    ----------
    offset
        How far to move along each axis, starting with x.
    """
    offset = per_axis("offset", offset, _dimensions(input, offset.shape[1]))
    return order.joined(input, affine(_diagonal(np.ones(offset.shape)), offset))


@_transform("transforms.scale")
def scale(
    input: Batch | None = None,
    /,
    *,
    scale: PerFrame[tuple[float, ...]],
    center: PerFrame[tuple[float, ...]] | None = None,
    ndim: int | None = None,
    order: Order,
) -> Batch:
    """Make an affine matrix that scales, after any transform given as the input.

    Parameters
    ----------
    scale
        The factor for each axis, or one for all.
    center
        The point that stays in place. By default it is the origin.
    ndim
        The number of dimensions, if there is one factor and no input.
    """
    if ndim and not 0 < ndim <= _MOST_DIMENSIONS:
        raise PipelineError(f"`ndim` must be from 1 to {_MOST_DIMENSIONS}; got {ndim}.")
    given = scale.shape[1]
    dimensions = ndim if ndim and given == 1 and input is None else _dimensions(input, given)
    return order.joined(input, _around(_diagonal(per_axis("scale", scale, dimensions)), center))


@_transform("transforms.rotation")
def rotation(
    input: Batch | None = None,
    /,
    *,
    angle: PerFrame[float],
    axis: PerFrame[tuple[float, ...]] | None = None,
    center: PerFrame[tuple[float, ...]] | None = None,
    order: Order,
) -> Batch:
    """Make an affine matrix that rotates, after any transform given as the input.

    Parameters
    ----------
    angle
        In degrees: from x towards y, or right-handed around `axis`.
    axis
        The direction to turn around. With it the transform has three dimensions, and else two.
    center
        The point that stays in place. By default it is the origin.
    """
    return order.joined(input, _around(rotations(np.radians(angle), axis), center))


@_transform(
    "transforms.shear", check=lambda arguments: require_one_of(arguments, "shear", "angles")
)
def shear(
    input: Batch | None = None,
    /,
    *,
    shear: PerFrame[Ragged[tuple[float, ...]]] | None = None,
    angles: PerFrame[Ragged[tuple[float, ...]]] | None = None,
    center: PerFrame[tuple[float, ...]] | None = None,
    order: Order,
) -> Batch:
    """Make an affine matrix that shears, after any transform given as the input.

    Parameters
    ----------
    shear
        The entries off the matrix's diagonal, row by row: 2 for a plane, or 6 for a volume.
    angles
        The same, as the angles in degrees whose tangents they are.
    center
        The point that stays in place. By default it is the origin.
    """
    given = shear or angles
    assert given is not None
    factors = given.dense().reshape(len(given), given.volumes[0]).astype(np.float64)
    if factors.shape[1] not in (2, 6):
        raise PipelineError(f"a shear takes 2 or 6 numbers; got {factors.shape[1]}.")
    if angles:
        if (steep := np.abs(factors) > 90).any():
            raise PipelineError(f"`angles` must be from -90 to 90; got {factors[steep][0]}.")
        factors = np.tan(np.radians(factors))
    dimensions = 2 if factors.shape[1] == 2 else 3
    linear = np.ones((len(given), dimensions, dimensions))
    linear[:, _identity(dimensions) == 0] = factors
    return order.joined(input, _around(linear, center))


@_transform("transforms.crop")
def crop(
    input: Batch | None = None,
    /,
    *,
    from_start: PerFrame[tuple[float, ...]] = (0.0,),
    from_end: PerFrame[tuple[float, ...]] = (1.0,),
    to_start: PerFrame[tuple[float, ...]] = (0.0,),
    to_end: PerFrame[tuple[float, ...]] = (1.0,),
    absolute: bool = False,
    order: Order,
) -> Batch:
    """Make an affine matrix that maps one box onto another, after any transform given as the input.

    Parameters
    ----------
    from_start, from_end
        Opposite corners of the first box. One value stands for every axis.
    to_start, to_end
        The corners that they are taken to.
    absolute
        Whether to sort each box's corners first, so that the map never mirrors.
    """
    given = {"from_start": from_start, "from_end": from_end, "to_start": to_start, "to_end": to_end}
    dimensions = _dimensions(input, max(corner.shape[1] for corner in given.values()))
    corners = np.array([per_axis(name, corner, dimensions) for name, corner in given.items()])
    boxes = corners.reshape(2, 2, -1, dimensions)
    (start, end), (new_start, new_end) = np.sort(boxes, axis=1) if absolute else boxes
    if any_of(start == end):
        flat = (start == end).any(axis=1)
        raise PipelineError(
            "`from_start` and `from_end` must differ on every axis; "
            f"got {start[flat][0].tolist()} and {end[flat][0].tolist()}."
        )
    linear = _diagonal((new_end - new_start) / (end - start))
    return order.joined(input, moving(linear, start, new_start))
