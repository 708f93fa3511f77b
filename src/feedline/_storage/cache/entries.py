"""Names the entries of the cache, and keeps the results of scans there."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from feedline import _storage as storage
from feedline._core import cache_folder
from feedline._storage.cache import eviction
from feedline._storage.stamps import stamp_of

_VERSION = 2

Scan = tuple[np.ndarray, str]  # what was found, and what is wrong with the file


def place_of(path: str, kind: str) -> Path:
    """Return a name, with no suffix, that changes whenever the file does."""
    facts = _VERSION, kind, storage.identity(path), stamp_of(path)
    return cache_folder.data_folder() / hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def progress_bar(verb: str, path: str) -> Any:
    """Return a bar over a file's bytes, which shows only if the work takes a while."""
    from tqdm import tqdm

    title = f"feedline: {verb} {os.path.basename(path)}"
    size = storage.status(path).size
    return tqdm(desc=title, total=size, unit="B", unit_scale=True, delay=1, leave=False)


def _load(place: Path) -> Scan:
    with cache_folder.open_trusted(place) as file, np.load(file) as stored:
        found = stored["array"], str(stored["note"])
    with contextlib.suppress(OSError):
        os.utime(place)
    return found


def cached_scan(path: str, kind: str, scan: Callable[[], Scan]) -> Scan:
    """Return `scan()`, which depends only on the file. It runs again if the cache fails."""
    try:
        place = place_of(path, kind).with_suffix(".npz")
    except OSError:
        return scan()
    with eviction.locked(place.with_suffix(".lock")):  # ranks that start together scan once
        # A damaged zip file raises nearly anything. Its checksums guard the values.
        with contextlib.suppress(Exception):
            return _load(place)
        array, note = scan()
        with contextlib.suppress(OSError):
            with cache_folder.publishing(place, eviction.PRIVATE) as file:
                np.savez(file, array=array, note=note)
            eviction.note_added(place)
    return array, note
