"""Says where the records of a file are: by its index, or else by a scan."""

import io
import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from feedline import _storage as storage
from feedline._core.errors import PipelineError
from feedline._datasets.records import scanning
from feedline._storage import cache


class Index(NamedTuple):
    """The records of one file."""

    offsets: np.ndarray
    sizes: np.ndarray
    path: str  # where their bytes are: for a compressed file, in the cache


def read_columns(path: str, columns: tuple[int, ...], meaning: str) -> np.ndarray:
    file = io.TextIOWrapper(io.BytesIO(storage.read_bytes(path)), "utf-8-sig")
    try:
        return np.loadtxt(file, np.int64, usecols=columns, ndmin=2).T
    except ValueError as error:
        raise PipelineError(f"the index {path} must have {meaning} on each line: {error}") from None


def checked(index: Index, path: str, index_path: str) -> Index:
    offsets, sizes, size = index.offsets, index.sizes, storage.status(index.path).size
    outside = (offsets < 0) | (sizes <= 0) | (sizes > size - offsets)
    if outside.any():
        record = outside.argmax()
        raise PipelineError(
            f"{index_path} puts record {record} at byte {offsets[record]}, where it does not "
            f"fit in the {size} bytes of {path}. The file is cut short, or has another index."
        )
    end = (offsets + sizes).max(initial=0)
    # An index may pick a subset on purpose, but it cannot have been made before its file.
    if sizes.sum() == end < size and storage.is_older(index_path, path):
        raise PipelineError(
            f"{index_path} is older than {path}, and covers only {end} of its {size} bytes. "
            "Make it again or leave out `index_path`; if it is meant as a subset, touch it."
        )
    return index


def scanned(stored: str, path: str, kind: scanning.Framing) -> Index:
    edges = cache.cached_array(stored, kind.name, lambda: scanning.scan(stored, kind, path))
    return Index(edges[:-1], np.diff(edges), stored)


def existing_indexes(paths: Sequence[str], index_paths: Sequence[str] | None) -> list[str | None]:
    """Return each file's index, or None if it has to be scanned."""
    if not index_paths:
        return [None] * len(paths)
    if len(paths) != len(index_paths):
        raise PipelineError(f"there are {len(paths)} files, but {len(index_paths)} indexes.")
    index_paths = list(map(storage.named, index_paths))
    found = storage.map_files(lambda path: path if storage.exists(path) else None, index_paths)
    if None in found:
        message = "feedline: there is no index %s, so all the records of %s are read."
        place = found.index(None)
        logging.getLogger("feedline").warning(
            message, index_paths[place], storage.shown(paths[place])
        )
    return found
