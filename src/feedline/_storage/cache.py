"""Keeps what is worked out from a data file in the cache, so that the data may be read-only."""

import contextlib
import hashlib
import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from feedline import _storage as storage
from feedline._core.cache_folder import cache_root, publishing
from feedline._core.errors import PipelineError

_VERSION = 1
_CHUNK = 1 << 20
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


def _place(path: str, suffix: str) -> Path:
    """Return a name that changes whenever the file does."""
    facts = _VERSION, *storage.identity(path)
    return cache_root() / "data" / (hashlib.sha256(ascii(facts).encode()).hexdigest()[:32] + suffix)


@contextlib.contextmanager
def _one_at_a_time(place: Path) -> Iterator[None]:
    """Have ranks that start together wait for the first one's work, where locks can be had."""
    import filelock

    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError, NotImplementedError):
            held.enter_context(filelock.FileLock(place.with_suffix(".lock")))
        yield


def progress_bar(verb: str, path: str) -> Any:
    """Return a bar over a file's bytes, which shows only if the work takes a while."""
    from tqdm import tqdm

    title = f"feedline: {verb} {os.path.basename(path)}"
    size = storage.status(path).size
    return tqdm(desc=title, total=size, unit="B", unit_scale=True, delay=1, leave=False)


def cached_array(path: str, kind: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """Return `compute()`, which depends only on the file. It runs again if the cache fails."""
    place = _place(path, f".{kind}.npz")
    with _one_at_a_time(place):
        # A damaged zip file raises nearly anything. Its checksum guards the values.
        with contextlib.suppress(Exception), place.open("rb") as stored:
            return np.load(stored)["array"]
        array = compute()
        with contextlib.suppress(OSError), publishing(place) as file:
            np.savez(file, array=array)
    return array


def _inflated(path: str) -> Iterator[bytes]:
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    with storage.open_file(path) as file, progress_bar("unpacking", path) as bar:
        while data := inflater.unused_data or inflater.unconsumed_tail or file.read(_CHUNK):
            if inflater.eof:  # compressed files may be joined end to end
                inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
            yield inflater.decompress(data, 16 * _CHUNK)
            bar.update(file.tell() - bar.n)
    yield inflater.flush()
    if not inflater.eof:
        raise zlib.error("it is cut short")


def unpacked(path: str) -> str:
    """Return the name of an uncompressed copy of a gzip or zlib file."""
    place = _place(path, ".unpacked")
    with _one_at_a_time(place):
        try:
            if not place.exists():
                with publishing(place) as file:
                    file.writelines(_inflated(path))
        except zlib.error as error:
            raise PipelineError(f"cannot unpack {path}: {error}.") from None
        except OSError as error:
            raise PipelineError(
                f"cannot unpack {path} into {place.parent}: {error.strerror}. "
                "Set FEEDLINE_CACHE_DIR to a folder with room for it."
            ) from None
    return str(place)
