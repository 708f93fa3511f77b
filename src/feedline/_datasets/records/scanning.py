"""Finds where the records of a file end, from the lengths that start them."""

import array
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

import numpy as np

from feedline import _storage as storage
from feedline._core.errors import PipelineError
from feedline._storage.cache import progress_bar

_RECORDS_PER_UPDATE = 4096


class Framing(NamedTuple):
    name: str
    end_of: Callable[[BinaryIO, int], int]  # for a record at an offset; -1 if there is none


def scan(path: str, framing: Framing, shown_as: str) -> np.ndarray:
    """Return the offset of each record, and then the file's size."""
    edges, end, size = array.array("q", [0]), 0, storage.status(path).size
    with storage.open_file(path) as file, progress_bar("indexing", path) as bar:
        while end < size:
            end = framing.end_of(file, end)
            if not 0 < end <= size:
                raise PipelineError(
                    f"record {len(edges) - 1} of {shown_as}, at byte {edges[-1]}, is not whole. "
                    f"The file is cut short, damaged, or not a {framing.name} file."
                )
            edges.append(end)
            if len(edges) % _RECORDS_PER_UPDATE == 0:
                bar.update(end - bar.n)
    return np.frombuffer(edges, np.int64)
