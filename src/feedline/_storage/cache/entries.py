"""Names the entries of the cache, and keeps the results of scans there."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from feedline import _storage as storage
from feedline._core import cache_folder
from feedline._storage.cache import eviction
from feedline._storage.stamps import stamp_of

_VERSION = 2
_MOST_REMEMBERED = 1 << 20

Scan = tuple[np.ndarray, str]  # what was found, and what is wrong with the file


def place_named(*facts: object) -> Path:
    key = hashlib.sha256(ascii((_VERSION, *facts)).encode()).hexdigest()[:32]
    return cache_folder.data_folder() / key


def place_of(path: str, kind: str) -> Path:
    """Return a name, with no suffix, that changes whenever the file does."""
    return place_named(kind, storage.identity(path), stamp_of(path))


def _bar(title: str, total: int, unit: str, **options: Any) -> Any:
    """Return a bar that shows only if the work takes a while."""
    from tqdm import tqdm

    title = f"feedline: {title}"
    return tqdm(
        desc=title, total=total, unit=unit, unit_scale=True, delay=1, leave=False, **options
    )


def progress_bar(verb: str, path: str) -> Any:
    return _bar(f"{verb} {os.path.basename(path)}", storage.status(path).size, "B")


def counting_bar(shards: int) -> Any:
    """Every rank counts at every start, so this one is kept out of logs."""
    title = "counting samples, which `feedline index` would save"
    return _bar(title, shards, " shards", disable=None)


def _load(place: Path) -> Scan:
    with cache_folder.open_trusted(place) as file, np.load(file) as stored:
        found = stored["array"], str(stored["note"])
    with contextlib.suppress(OSError):
        os.utime(place)
    return found


def _store(place: Path, array: np.ndarray, note: str) -> None:
    with contextlib.suppress(OSError):
        with cache_folder.publishing(place, eviction.PRIVATE) as file:
            np.savez(file, array=array, note=note)
        eviction.note_added(place)


def _loaded_or_made(place: Path, scan: Callable[[], Scan]) -> Scan:
    # A damaged zip file raises nearly anything. Its checksums guard the values.
    with contextlib.suppress(Exception):
        return _load(place)
    array, note = scan()
    _store(place, array, note)
    return array, note


def cached_scan(path: str, kind: str, scan: Callable[[], Scan], waits: bool = True) -> Scan:
    """Return `scan()`, which depends only on the file. It runs again if the cache fails.

    If it `waits`, ranks that start together scan once. A quick scan is not worth that lock.
    """
    try:
        place = place_of(path, kind).with_suffix(".npz")
    except OSError:
        return scan()
    with eviction.locked(place.with_suffix(".lock")) if waits else contextlib.nullcontext():
        return _loaded_or_made(place, scan)


def cached_scan_of_bytes(data: bytes, kind: str, scan: Callable[[], Scan]) -> Scan:
    """As `cached_scan`, for a file that is known only by its contents."""
    try:
        place = place_named(kind, hashlib.sha256(data).hexdigest()).with_suffix(".npz")
    except OSError:
        return scan()
    return _loaded_or_made(place, scan)


@contextlib.contextmanager
def remembered(name: object) -> Iterator[dict[int, int]]:
    """Lend a table of 64-bit integers, and keep what is added to it, even before an error."""
    table: dict[int, int] = {}
    try:
        place = place_named("table", name).with_suffix(".npz")
    except OSError:
        yield table
        return
    with eviction.locked(place.with_suffix(".lock")):  # ranks that start together fill it once
        with contextlib.suppress(Exception):
            table.update(zip(*_load(place)[0].T.tolist(), strict=True))
        before = len(table)
        try:
            yield table
        finally:
            if len(table) > before:
                _store(place, np.array(list(table.items())[-_MOST_REMEMBERED:], np.int64), "")
