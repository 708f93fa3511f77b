"""Constants, and tensors filled with one value or pattern."""

from dataclasses import dataclass

import numpy as np

from feedline._core.data.batch import Batch, Shaped, check_layout, volumes_of
from feedline._core.data.convert import saturate
from feedline._core.data.sizes import require_possible
from feedline._core.data.tables import largest
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Element, PerSample
from feedline._core.graph.schema import operator
from feedline._operators.context import Context
from feedline._operators.tensors.cast import converted_batch
from feedline._operators.tensors.regions import broadcast, in_parts

_WORTH_SHARING = 1 << 12  # bytes of a sample


def _shares_memory(size: int, context: Context) -> bool:
    """Return whether equal samples are to be stored once, as there are many batches of them."""
    return context.batches is not None and size >= _WORTH_SHARING


def _views_of(one: Batch, shapes: np.ndarray, layout: str) -> Batch:
    offsets = np.zeros(len(shapes), np.int64)
    return Batch(one.buffer, offsets, shapes, one.dtype, layout, is_packed=False)


@operator("_array")
def array(*, value: np.ndarray, layout: str = "", context: Context) -> Batch:
    """Give every sample the same array."""
    check_layout(layout, value.ndim)
    if _shares_memory(value.nbytes, context):
        one = Batch.from_dense(value[None])
        return _views_of(one, one.shapes.repeat(context.batch_size, axis=0), layout)
    return Batch.from_dense(np.broadcast_to(value, (context.batch_size, *value.shape)), layout)


def shaped(values: np.ndarray, shape: tuple[int, ...] | None) -> np.ndarray:
    """Return the values in a shape. A single one fills it."""
    if shape is None:
        return values
    require_possible(np.array([shape], np.int64), values.itemsize)
    if values.size not in (1, np.prod(shape)):
        raise PipelineError(f"{values.size} values do not fill the shape {list(shape)}.")
    return np.broadcast_to(values.flat[0], shape) if values.size == 1 else values.reshape(shape)


@operator("constant")
def constant(
    *,
    fdata: Element[tuple[float, ...]] | None = None,
    idata: Element[tuple[int, ...]] | None = None,
    shape: tuple[int, ...] | None = None,
    dtype: DALIDataType | None = None,
    layout: str = "",
    context: Context,
) -> Batch:
    """Give every sample the same tensor. `types.Constant` makes one from an array.

    Parameters
    ----------
    fdata, idata
        The elements, as floats or as integers. A single one fills the shape.
    shape
        The tensor's shape. By default it is 1-D.
    dtype
        The output's type. By default it is float32 for `fdata` and int32 for `idata`.
    layout
        The names of the axes.
    """
    if (fdata is None) == (idata is None):
        raise PipelineError("give either `fdata` or `idata`.")
    dtype = dtype or (DALIDataType.INT32 if fdata is None else DALIDataType.FLOAT)
    values = np.array(idata if fdata is None else fdata)
    if values.dtype == object:
        raise PipelineError("`idata` must fit in 64 bits.")
    values = saturate(values, dtype.numpy)
    return array(value=shaped(values, shape), layout=layout, context=context)


def new_shapes(shape: np.ndarray | None, like: Shaped | None, context: Context) -> np.ndarray:
    """Return the shapes given by an argument or by an input, or else those of scalars."""
    if shape is None:
        return np.zeros((context.batch_size, 0), np.int64) if like is None else like.shapes
    if like is not None:
        raise PipelineError("give either an input to take the shape from, or `shape`.")
    if shape.min(initial=0) < 0:
        raise PipelineError(f"`shape` cannot be negative; got {shape.min()}.")
    return shape


@dataclass(frozen=True)
class Form:
    """shape
        The shape of each sample. By default it is a scalar.
    layout
        The names of the axes.
    """

    shape: PerSample[tuple[int, ...]] | None = None
    layout: str | None = None

    def resolved(self, context: Context) -> tuple[np.ndarray, str]:
        shapes = new_shapes(self.shape, None, context)
        check_layout(self.layout or "", shapes.shape[1])
        return shapes, self.layout or ""


def filled(
    value: int | np.generic, shapes: np.ndarray, layout: str, dtype: np.dtype, context: Context
) -> Batch:
    output = context.empty(shapes, dtype, layout)
    in_parts(lambda part: part.fill(value), [output.flat()], context, one_pass=True)
    return output


def _all(value: int, shapes: np.ndarray, layout: str, dtype: np.dtype, context: Context) -> Batch:
    """As `filled`, for a batch that will not be written to."""
    volume = largest(volumes_of(require_possible(shapes, dtype.itemsize)))
    if not _shares_memory(volume * dtype.itemsize, context):
        return filled(value, shapes, layout, dtype, context)
    return _views_of(filled(value, np.array([[volume]]), "", dtype, context), shapes, layout)


@operator("zeros", devices=("cpu",))
def zeros(*, dtype: DALIDataType = DALIDataType.INT32, form: Form, context: Context) -> Batch:
    """Make tensors of zeros.

    Parameters
    ----------
    dtype
        The output's type.
    """
    return _all(0, *form.resolved(context), dtype.numpy, context)


@operator("zeros_like", devices=("cpu",))
def zeros_like(like: Shaped, /, *, dtype: DALIDataType | None = None, context: Context) -> Batch:
    """Make tensors of zeros, with the input's shapes and layout.

    Parameters
    ----------
    dtype
        The output's type. By default it is the input's.
    """
    return _all(0, like.shapes, like.layout, dtype.numpy if dtype else like.dtype, context)


@operator("ones", devices=("cpu",))
def ones(*, dtype: DALIDataType = DALIDataType.INT32, form: Form, context: Context) -> Batch:
    """Make tensors of ones.

    Parameters
    ----------
    dtype
        The output's type.
    """
    return _all(1, *form.resolved(context), dtype.numpy, context)


@operator("ones_like", devices=("cpu",))
def ones_like(like: Shaped, /, *, dtype: DALIDataType | None = None, context: Context) -> Batch:
    """Make tensors of ones, with the input's shapes and layout.

    Parameters
    ----------
    dtype
        The output's type. By default it is the input's.
    """
    return _all(1, like.shapes, like.layout, dtype.numpy if dtype else like.dtype, context)


def _spread(values: Batch, shapes: np.ndarray, layout: str, context: Context) -> Batch:
    extra = values.ndim - shapes.shape[1]
    if extra > 0 and (values.shapes[:, :extra] == 1).all():
        values = values.viewed(np.ascontiguousarray(values.shapes[:, extra:]), "")
    return broadcast(values, shapes, layout, context)


@operator("full", devices=("cpu",))
def full(fill_value: Batch, /, *, form: Form, context: Context) -> Batch:
    """Repeat the input to fill a shape, as NumPy broadcasts."""
    return _spread(fill_value, *form.resolved(context), context)


@operator("full_like", devices=("cpu",))
def full_like(like: Shaped, fill_value: Batch, /, *, context: Context) -> Batch:
    """Repeat the second input to fill the first one's shapes, with its type and layout."""
    values = converted_batch(fill_value, like.dtype, context)
    return _spread(values, like.shapes, like.layout, context)
