"""Reads the headers of NumPy's .npy files. Nothing in them is evaluated or unpickled."""

import functools
import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.encoded import require_alike

LONGEST_HEADER = 4096

_MAGIC = b"\x93NUMPY"
_USUAL_SIZE = 128
_USUAL_START = _MAGIC + bytes([1, 0, _USUAL_SIZE - 10, 0])
_TYPE = re.compile(rb"""['"]descr['"]\s*:\s*['"]([<>|=]?(?:b1|[iu][1248]|f[248]))['"]""")
_ANY_TYPE = re.compile(rb"""['"]descr['"]\s*:\s*(\[.*\]|[^,]*)""")
_ORDER = re.compile(rb"""['"]fortran_order['"]\s*:\s*(True|False)""")
_SHAPE = re.compile(rb"""['"]shape['"]\s*:\s*\(((?:\s*\d+L?\s*(?:,|(?=\))))*)\s*\)""")


class Headers(NamedTuple):
    """The arrays of a batch of files, with a row for each."""

    dtypes: list[np.dtype]  # in this machine's byte order
    starts: np.ndarray  # of the elements
    is_fortran: np.ndarray
    is_swapped: np.ndarray
    shapes: np.ndarray


@functools.lru_cache(4096)
def _parse(header: bytes) -> tuple[np.dtype, int, tuple[int, ...]]:
    """Return the type, the least size of the file, and the other columns of `Headers`."""
    kind, order, extents = _TYPE.search(header), _ORDER.search(header), _SHAPE.search(header)
    if not kind and (other := _ANY_TYPE.search(header)):
        name = other[1][:80].decode("latin-1")
        held = "pickled Python objects" if name == "'|O'" else f"elements of type {name}"
        raise ValueError(f"it holds {held}; only booleans, integers and floats are read")
    if not (kind and order and extents):
        raise ValueError("its header is damaged")
    dtype, shape = np.dtype(kind[1].decode()), tuple(map(int, re.findall(rb"\d+", extents[1])))
    if math.prod(filter(None, shape)) >> 60:
        raise ValueError(f"its header has the impossible shape {shape}")
    is_fortran = order[1] == b"True" and len(shape) > 1
    size = len(header) + math.prod(shape) * dtype.itemsize
    return dtype.newbyteorder("="), size, (len(header), is_fortran, not dtype.isnative, *shape)


def _header(file: memoryview) -> bytes:
    start = bytes(file[:12])
    if len(start) < 12 or not start.startswith(_MAGIC) or not 1 <= start[6] <= 3:
        raise ValueError("it is not a .npy file" if start else "it is empty")
    end = 10 if start[6] == 1 else 12
    end += int.from_bytes(start[8:end], "little")
    if end > len(file):
        raise ValueError("its header is cut short, or is too long for an array of numbers")
    return bytes(file[:end])


def read_headers(files: Batch, fault: Callable[[int, object], Exception]) -> Headers:
    """Only the first LONGEST_HEADER bytes of each file are touched."""
    data, kinds = files.buffer.data, []
    parsed: list[tuple[np.dtype, int, tuple[int, ...]]] = []
    distinct: dict[bytes, int] = {}
    try:
        for start, size in zip(files.offsets.tolist(), files.volumes.tolist(), strict=True):
            header = data[start : start + _USUAL_SIZE].tobytes()
            if size < _USUAL_SIZE or not header.startswith(_USUAL_START):
                header = _header(data[start : start + min(size, LONGEST_HEADER)])
            if (kind := distinct.setdefault(header, len(parsed))) == len(parsed):
                parsed.append(_parse(header))
            if size < (needed := parsed[kind][1]):
                raise ValueError(f"it is cut short, at {size} of its {needed} bytes")
            kinds.append(kind)
    except ValueError as error:
        raise fault(len(kinds), error) from None
    types, _, rows = zip(*parsed, strict=True)
    if len(set(map(len, rows))) > 1:
        require_alike([f"{len(rows[kind]) - 3} axes" for kind in kinds], fault)
    table, dtypes = np.array(rows, np.int64).take(kinds, axis=0), [types[kind] for kind in kinds]
    return Headers(dtypes, table[:, 0], table[:, 1] != 0, table[:, 2] != 0, table[:, 3:].copy())
