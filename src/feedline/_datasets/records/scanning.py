"""Finds where the records of a file end, from the lengths that start them."""

import array
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

import numpy as np

from feedline import _storage as storage
from feedline._storage.cache import progress_bar

_RECORDS_PER_UPDATE = 4096


class Framing(NamedTuple):
    name: str
    end_of: Callable[[BinaryIO, int], int]  # for a record at an offset; -1 if there is none


def scan(path: str, framing: Framing) -> np.ndarray:
    """Return the offset of each whole record, and then the end of the last."""
    edges, end, size = array.array("q", [0]), 0, storage.status(path).size
    with storage.open_file(path) as file, progress_bar("indexing", path) as bar:
        while end < size and 0 < (end := framing.end_of(file, end)) <= size:
            edges.append(end)
            if len(edges) % _RECORDS_PER_UPDATE == 0:
                bar.update(end - bar.n)
    return np.frombuffer(edges, np.int64)
