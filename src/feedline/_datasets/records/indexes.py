"""Says where the records of RecordIO and TFRecord files are: by their index, or else by a scan."""

import io
import logging
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from feedline import _storage as storage
from feedline._core.errors import PipelineError
from feedline._datasets.records import framing
from feedline._runtime.threads import ThreadPool
from feedline._storage import cache as derived


class Index(NamedTuple):
    """The records of one file."""

    offsets: np.ndarray
    sizes: np.ndarray
    path: str  # where their bytes are: for a compressed file, in the cache


def _read_columns(path: str, columns: tuple[int, ...], meaning: str) -> np.ndarray:
    file = io.TextIOWrapper(io.BytesIO(storage.read_bytes(path)), "utf-8-sig")
    try:
        return np.loadtxt(file, np.int64, usecols=columns, ndmin=2).T
    except ValueError as error:
        raise PipelineError(f"the index {path} must have {meaning} on each line: {error}") from None


def _check(index: Index, path: str, index_path: str) -> Index:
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


def _scanned(stored: str, path: str, kind: framing.Framing) -> Index:
    edges = derived.cached_array(stored, kind.name, lambda: framing.scan(stored, kind, path))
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


def tfrecord_index(path: str, index_path: str | None = None) -> Index:
    stored = derived.unpacked(path) if framing.is_compressed_tfrecord(path) else path
    if index_path is None:
        return _scanned(stored, path, framing.TFRECORD)
    offsets, sizes = _read_columns(index_path, (0, 1), "an offset and a size")
    return _check(Index(offsets, sizes, stored), path, index_path)


def read_tfrecord_indexes(
    paths: Sequence[str], index_paths: Sequence[str] | None, threads: ThreadPool
) -> list[Index]:
    found = existing_indexes(paths, index_paths)
    with warnings.catch_warnings(action="ignore"):  # NumPy's, of an empty index
        return storage.map_files(tfrecord_index, paths, found, threads=threads)


def _recordio_offsets(index_path: str) -> np.ndarray:
    offsets = np.sort(_read_columns(index_path, (1,), "a key and an offset")[0])
    return offsets[np.diff(offsets, prepend=offsets[:1] - 1) != 0]


def recordio_index(
    path: str, index_path: str | None = None, offsets: np.ndarray | None = None
) -> Index:
    if index_path is None:
        index = _scanned(path, path, framing.RECORDIO)
    else:
        offsets = _recordio_offsets(index_path) if offsets is None else offsets
        end = storage.status(path).size
        if len(offsets) and 0 <= offsets[-1] < end:
            with storage.open_file(path) as file:
                last = framing.RECORDIO.end_of(file, int(offsets[-1]))
            end = last if 0 < last < end else end  # a damaged record is reported when it is read
        index = _check(Index(offsets, np.diff(offsets, append=end), path), path, index_path)
    unwanted = framing.insightface_bookkeeping(path, index.offsets, index.sizes)
    return (
        Index(index.offsets[~unwanted], index.sizes[~unwanted], path) if unwanted.any() else index
    )


def read_recordio_indexes(
    paths: Sequence[str], index_paths: Sequence[str] | None, threads: ThreadPool
) -> list[Index]:
    """Take an index for each file, or one whose offsets run on through all of them."""
    with warnings.catch_warnings(action="ignore"):  # NumPy's, of an empty index
        if not index_paths or not len(index_paths) == 1 < len(paths):
            found = existing_indexes(paths, index_paths)
            return storage.map_files(recordio_index, paths, found, threads=threads)
        offsets = _recordio_offsets(joint := storage.named(index_paths[0]))
    starts = np.cumsum([0, *storage.map_files(lambda path: storage.status(path).size, paths[:-1])])
    parts = np.split(offsets, offsets.searchsorted(starts[1:]))
    parts = [part - start for part, start in zip(parts, starts, strict=True)]
    return storage.map_files(lambda path, part: recordio_index(path, joint, part), paths, parts)
