"""Operators that read or change only shapes and layouts."""

import itertools
from dataclasses import dataclass

import numpy as np

from feedline._core.data.batch import Batch, Shaped, check_layout, volumes_of
from feedline._core.data.convert import saturate
from feedline._core.data.device import downloaded
from feedline._core.data.sizes import as_whole, require_possible
from feedline._core.data.tables import any_of, has_equal_rows
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import PerSample
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Arguments, Role, operator, require_one_of
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._operators.tensors.axes import layout_with, named, numbered


@operator("shapes")
def shapes(input: Shaped, /, *, dtype: DALIDataType = DALIDataType.INT64) -> Batch:
    """Return each sample's shape. This does not make the input's elements be computed.

    Parameters
    ----------
    dtype
        The output's type.
    """
    extents = input.shapes
    return Batch.from_dense(
        extents if dtype is DALIDataType.INT64 else saturate(extents, dtype.numpy)
    )


def _picked_axes(shapes: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Return the extents along `axes`, where axis -1 is a new one of extent 1."""
    if ((axes < -1) | (axes >= shapes.shape[1])).any():
        raise PipelineError(f"{shapes.shape[1]}-D samples have no axes {axes[0].tolist()}.")
    extents = np.hstack([shapes, np.ones((len(shapes), 1), np.int64)])
    return np.take_along_axis(extents, axes, axis=1)


def _fill_wildcard(wanted: np.ndarray, volumes: np.ndarray) -> np.ndarray:
    wild = wanted < 0
    if any_of(volumes_of(wild + 1) > 2):
        raise PipelineError("only one extent may be negative.")
    known = volumes_of(np.where(wild, 1, wanted))
    return np.where(wild, (volumes // np.maximum(known, 1))[:, None], wanted)


@dataclass(frozen=True)
class NewShape:
    """shape
        The new shape, which may also be the second input. A negative extent takes what is left.
    rel_shape
        The new shape, as multiples of the old extents.
    src_dims
        The old axis for each new one, or -1 for a new axis of extent 1.
    layout
        The new layout. By default the old one is kept if the number of axes is.
    """

    shape: PerSample[tuple[int, ...]] | None = None
    rel_shape: PerSample[tuple[float, ...]] | None = None
    src_dims: PerSample[tuple[int, ...]] | None = None
    layout: str | None = None

    @staticmethod
    def check(arguments: Arguments) -> None:
        require_one_of(arguments, "shape", "rel_shape", or_none=True)
        if arguments["src_dims"] != ():
            require_one_of(arguments, "shape", "src_dims", or_none=True)

    def wanted(self, shapes: np.ndarray, shape_input: Batch | None) -> np.ndarray | None:
        """Return the shapes that were asked for, if any were. They may hold a wildcard."""
        factors, axes = self.rel_shape, self.src_dims
        if shape_input is not None:
            if not (self.shape is None and factors is None and axes is None):
                raise PipelineError("give the shape either as an input or as an argument.")
            return as_whole("the shape", shape_input.dense().reshape(len(shapes), -1))
        if factors is None:
            return (
                self.shape if axes is None or self.shape is not None else _picked_axes(shapes, axes)
            )
        if axes is None:
            axes = np.arange(factors.shape[1])
            axes = np.where((axes < shapes.shape[1]) | (factors >= 0), axes, -1)
        if axes.shape != factors.shape:
            raise PipelineError("`rel_shape` and `src_dims` must be of the same length.")
        scaled = np.floor(_picked_axes(shapes, axes) * factors + 0.5)
        return as_whole("the shape", np.where(factors < 0, -1, scaled))

    def view(self, input: Batch, wanted: np.ndarray | None, dtype: np.dtype) -> Batch:
        if wanted is None:
            wanted = input.shapes
        else:
            sizes = input.volumes * input.dtype.itemsize
            require_possible(np.maximum(wanted, 0), 1)
            if any_of(wanted < 0):
                wanted = _fill_wildcard(wanted, sizes // dtype.itemsize)
            if any_of(wrong := volumes_of(wanted) * dtype.itemsize != sizes):
                sample = int(wrong.argmax())
                old, new = (table[sample].tolist() for table in (input.shapes, wanted))
                raise PipelineError(
                    f"{input.name_of(sample)} has shape {old}, which cannot become {new}"
                    + ("." if dtype == input.dtype else f" of {dtype}.")
                )
        layout = self.layout
        if layout is None:
            layout = input.layout if wanted.shape[1] == input.ndim else ""
        check_layout(layout, wanted.shape[1])
        return input.viewed(wanted, layout, dtype)


def _only_names_axes(arguments: Arguments) -> bool:
    return all(arguments[name] is None for name in ("shape", "rel_shape", "src_dims"))


@operator("reshape", Role.STORE, folds=_only_names_axes)
def reshape(
    input: Recipe, shape_input: Batch | None = None, /, *, new: NewShape, context: Context
) -> Recipe | Batch:
    """View the same elements with another shape or layout, without copying them."""
    wanted = new.wanted(input.shapes, shape_input)
    if wanted is None:
        if new.layout is None:
            raise PipelineError(
                "give one of a shape input, `shape` and `rel_shape`, or a `layout`."
            )
        if new.layout == input.layout and input.stored_batch is None:
            return input
        if input.makes_any_box:
            check_layout(new.layout, input.shapes.shape[1])
            return input.with_layout(new.layout)
    return new.view(context.stored(input), wanted, input.dtype)


@operator("reinterpret")
@device_form(SAME_CODE)
def reinterpret(
    input: Batch,
    shape_input: Batch | None = None,
    /,
    *,
    dtype: DALIDataType | None = None,
    new: NewShape,
) -> Batch:
    """View the same bytes as another element type, shape or layout, without copying them.

    Parameters
    ----------
    dtype
        The output's type. Unless a shape is given, the last axis changes to fit it.
    """
    wanted = new.wanted(input.shapes, shape_input)
    element = dtype.numpy if dtype else input.dtype
    if wanted is None and new.layout is None and dtype is None:
        raise PipelineError("give a shape, a `layout` or a `dtype`.")
    if wanted is None and element.itemsize != input.dtype.itemsize:
        wanted = input.shapes.copy() if input.ndim else np.ones((len(input), 1), np.int64)
        wanted[:, -1] = wanted[:, -1] * input.dtype.itemsize // element.itemsize
    if np.count_nonzero(input.offsets % element.itemsize):
        input = downloaded(input).copy()  # so that the elements are aligned
    return new.view(input, wanted, element)


@operator("squeeze", check=lambda arguments: require_one_of(arguments, "axes", "axis_names"))
@device_form(SAME_CODE)
def squeeze(
    input: Batch,
    /,
    *,
    axes: PerSample[tuple[int, ...]] | None = None,
    axis_names: str | None = None,
) -> Batch:
    """Remove axes of extent 1, without copying the elements.

    Parameters
    ----------
    axes, axis_names
        The axes to remove, by number or by letter. Negative numbers count from the back.
    """
    if axes is None:
        axes = np.tile(named(axis_names or "", input.layout), (len(input), 1))
    if any_of(absent := (axes >= input.ndim) | (axes < -input.ndim)):
        raise PipelineError(f"{input.ndim}-D samples have no axis {axes[absent][0]}.")
    kept = (axes[:, :, None] % max(input.ndim, 1) != np.arange(input.ndim)).all(axis=1)
    is_alike = has_equal_rows(kept)
    if not is_alike and not has_equal_rows(kept.sum(axis=1)):
        raise PipelineError("`axes` must remove the same number of axes from each sample.")
    shapes = input.shapes[kept].reshape(len(input), np.count_nonzero(kept[0]))
    if any_of(wrong := volumes_of(shapes) != input.volumes):
        sample = int(wrong.argmax())
        raise PipelineError(
            f"{input.name_of(sample)} has shape {input.shapes[sample].tolist()}, so its axes "
            f"{np.flatnonzero(~kept[sample]).tolist()} cannot be removed."
        )
    layout = "".join(itertools.compress(input.layout, kept[0])) if is_alike else ""
    return input.viewed(shapes, layout)


def _check_new_axes(arguments: Arguments) -> None:
    names, axes = arguments["new_axis_names"], arguments["axes"]
    if names and len(names) != len(axes):
        raise PipelineError(f"`new_axis_names` must name {len(axes)} axes; got {names!r}.")


@operator("expand_dims", check=_check_new_axes)
@device_form(SAME_CODE)
def expand_dims(input: Batch, /, *, axes: tuple[int, ...], new_axis_names: str = "") -> Batch:
    """Insert axes of extent 1, without copying the elements.

    Parameters
    ----------
    axes
        Where the new axes are in the output.
    new_axis_names
        A letter for each of them. Without it, the output has no layout.
    """
    if not axes:
        return input
    ndim = input.ndim + len(axes)
    new = numbered(axes, ndim)
    old = [axis for axis in range(ndim) if axis not in new]
    shapes = np.ones((len(input), ndim), np.int64)
    shapes[:, old] = input.shapes
    return input.viewed(shapes, layout_with(input, new, new_axis_names))
