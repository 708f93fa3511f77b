"""Turns the bytes of .npy files into arrays."""

from dataclasses import replace

import numpy as np

from feedline._codecs.npy import header as npy
from feedline._core.data.batch import Batch
from feedline._core.data.encoded import require_alike, require_bytes
from feedline._core.data.tables import any_of
from feedline._core.enums import DALIDataType
from feedline._core.graph.schema import operator
from feedline._operators.context import Context
from feedline._operators.tensors.cast import converted_batch
from feedline._operators.tensors.regions import copied, gathered, view_of


def reversed_where(chosen: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Reverse some rows. It takes axes to and from the order of a Fortran array's storage."""
    return np.where(chosen[:, None], table[:, ::-1], table)


def arranged(
    stored: Batch, is_fortran: np.ndarray, is_swapped: np.ndarray, context: Context
) -> Batch:
    """Return aligned arrays in C order and this machine's byte order, copying only if needed."""
    swapped = is_swapped.nonzero()[0].tolist()
    if any_of(is_fortran):
        view = view_of(replace(stored, shapes=reversed_where(is_fortran, stored.shapes)))
        view = view._replace(strides=reversed_where(is_fortran, view.strides))
        stored = gathered(view, stored.shapes, "", context)
    elif len(swapped) or np.count_nonzero(stored.offsets & stored.dtype.itemsize - 1):
        stored = copied(stored, context)
    for array in [stored.flat()] if len(swapped) == len(stored) else map(stored.sample, swapped):
        array[...] = array.view(array.dtype.newbyteorder())
    return stored


def elements_of(files: Batch, headers: npy.Headers) -> Batch:
    """Return a view of the elements as they are stored. They must be of one type."""
    offsets = files.offsets + headers.starts
    return Batch(files.buffer, offsets, headers.shapes, headers.dtypes[0], is_packed=False)


@operator("decoders.numpy", devices=("cpu",))
def numpy(data: Batch, /, *, dtype: DALIDataType | None = None, context: Context) -> Batch:
    """Decode the bytes of .npy files, in either order of axes and of bytes.

    Parameters
    ----------
    dtype
        The type to convert to, as `cast` does. Without it, the files must agree on one.
    """
    require_bytes(data)
    headers = npy.read_headers(data, data.undecodable)
    if dtype is None:
        require_alike(headers.dtypes, data.undecodable)
    stored, kinds = elements_of(data, headers), set(headers.dtypes)
    if len(kinds) == 1:
        arrays = arranged(stored, headers.is_fortran, headers.is_swapped, context)
        return arrays if dtype is None else converted_batch(arrays, dtype.numpy, context)
    assert dtype is not None
    output = context.empty(headers.shapes, dtype.numpy)
    for kind in kinds:
        chosen = np.flatnonzero([kind == other for other in headers.dtypes])
        part = replace(stored.take(chosen), dtype=kind)
        part = arranged(part, headers.is_fortran[chosen], headers.is_swapped[chosen], context)
        part = converted_batch(part, dtype.numpy, context)
        for index, array in zip(chosen.tolist(), part.samples(), strict=True):
            output.sample(index)[...] = array
    return output
