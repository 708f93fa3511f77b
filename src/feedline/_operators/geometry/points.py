"""Operators on points, whose coordinates run along the last axis."""

import numpy as np

from feedline._core.data.batch import Batch, volumes_of
from feedline._core.data.buffers import address_of
from feedline._core.data.convert import may_overflow, saturate
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import PerFrame, PerSample, Ragged
from feedline._core.graph.schema import Arguments, operator, require_one_of
from feedline._imaging.epilogue.operations import FLOAT32
from feedline._imaging.warps.warped import BLENDED_TYPES, limits_of
from feedline._operators.context import Context
from feedline._operators.geometry import points_kernel as points
from feedline._operators.geometry.matrices import affine, matrices_in
from feedline._operators.tensors.cast import converted_batch
from feedline._runtime.launch import Chain, Memory


def _coordinates(input: Batch) -> int:
    """Return how many each point has."""
    if not input.ndim:
        raise PipelineError("takes points; got scalars.")
    counts = input.shapes[:, -1]
    most = int(counts.max())
    if not most or np.count_nonzero((counts != most) * volumes_of(input.shapes[:, :-1])):
        found = np.unique(counts).tolist()
        raise PipelineError(f"takes points with one number of coordinates, not 0; got {found}.")
    return most


def _matrices(name: str, given: Batch, coordinates: int, columns: int) -> np.ndarray:
    if given.ndim < 2 and (given.volumes == 1).all():
        return given.flat()[:, None, None] * np.eye(coordinates, columns)
    return matrices_in(given, f"`{name}`", max(int(given.volumes[0]) // columns, 1), columns)


def _transformed(input: Batch, matrices: np.ndarray, dtype: np.dtype, context: Context) -> Batch:
    if input.dtype not in BLENDED_TYPES:
        input = converted_batch(input, FLOAT32, context)
    rows, columns = matrices.shape[1:]
    shapes, factors = input.shapes.copy(), saturate(matrices, FLOAT32)
    shapes[:, -1] = rows
    output = context.empty(shapes, dtype if dtype in BLENDED_TYPES else FLOAT32, input.layout)
    low, high = limits_of(output.dtype)
    jobs = points.transform_points.jobs(
        len(input),
        points=input.volumes // (columns - 1),
        inputs=columns - 1,
        outputs=rows,
        matrix=address_of(factors) + factors.strides[0] * np.arange(len(input)),
        low=low,
        high=high,
    )
    chain = Chain((input.volumes + output.volumes) // 4)
    kernel = points.transform_points.address(input.dtype, output.dtype)
    work = points.work_size(columns)
    chain.add(kernel, jobs, Memory(input.extents), Memory(output.extents), work)
    chain.run(context.threads)
    return converted_batch(output, dtype, context)


def _check_matrices(arguments: Arguments) -> None:
    for name in "MT":
        require_one_of(arguments, name, "MT", or_none=True)


@operator("coord_transform", check=_check_matrices)
def coord_transform(
    input: Batch,
    /,
    *,
    M: PerFrame[Ragged[tuple[float, ...]]] | None = None,
    T: PerFrame[tuple[float, ...]] | None = None,
    MT: PerFrame[Ragged[tuple[float, ...]]] | None = None,
    dtype: DALIDataType = DALIDataType.FLOAT,
    context: Context,
) -> Batch:
    """Compute `M @ point + T` in float32, for each vector along the last axis.

    Parameters
    ----------
    M
        A matrix with a column for each coordinate and any number of rows. One number scales.
    T
        A shift for each row of the matrix, or one for all.
    MT
        Both in one matrix, whose last column is the shift: what `fn.transforms` make.
    dtype
        The output's type. Integers are rounded and saturate.
    """
    coordinates = _coordinates(input)
    if MT is not None:
        matrices = _matrices("MT", MT, coordinates, coordinates + 1)
    else:
        linear = _matrices(
            "M", M or Batch.from_dense(np.ones(len(input))), coordinates, coordinates
        )
        if T is not None and T.shape[1] not in (1, linear.shape[1]):
            raise PipelineError(f"`T` has {T.shape[1]} values, for {linear.shape[1]} rows.")
        matrices = affine(linear, np.zeros(linear.shape[:2]) + (0 if T is None else T))
    return _transformed(input, matrices, dtype.numpy, context)


@operator("coord_flip")
@may_overflow
def coord_flip(
    input: Batch,
    /,
    *,
    flip_x: PerSample[int] = 1,
    flip_y: PerSample[int] = 0,
    flip_z: PerSample[int] = 0,
    center_x: PerSample[float] = 0.5,
    center_y: PerSample[float] = 0.5,
    center_z: PerSample[float] = 0.5,
    layout: str = "",
    context: Context,
) -> Batch:
    """Mirror float32 points of one to three coordinates.

    Parameters
    ----------
    flip_x, flip_y, flip_z
        A nonzero value mirrors that coordinate.
    center_x, center_y, center_z
        Where each mirror stands.
    layout
        The order of a point's coordinates. By default it is "x", "xy" or "xyz".
    """
    if input.dtype != FLOAT32:
        raise PipelineError(f"takes float32 points; got {input.dtype}.")
    coordinates = _coordinates(input)
    names = "xyz"[:coordinates]
    layout = layout[:coordinates]
    if coordinates > 3 or sorted(layout or names) != list(names):
        raise PipelineError(
            f"takes 1 to 3 coordinates, named by `layout`; got {coordinates} and {layout!r}."
        )
    mirrors = {"x": (flip_x, center_x), "y": (flip_y, center_y), "z": (flip_z, center_z)}
    output, counts = input.copy(context.buffers.allocate), input.volumes // coordinates
    for number, name in enumerate(layout or names):
        flags, centres = mirrors[name]
        if flipped := np.count_nonzero(flags):
            values, doubled = output.flat()[number::coordinates], 2 * centres.astype(FLOAT32)
            chosen = True if flipped == len(flags) else (flags != 0).repeat(counts)
            np.subtract(doubled.repeat(counts), values, out=values, where=chosen)
    return output
