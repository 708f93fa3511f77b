"""Keeps plain copies of compressed files, so that their records can be read in any order.

A copy counts only while its seal has the copy's own stamp, which any later write changes.
"""

import contextlib
import json
import os
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from feedline import _storage as storage
from feedline._core import cache_folder
from feedline._core.errors import PipelineError
from feedline._storage.cache import eviction
from feedline._storage.cache.entries import place_of, progress_bar
from feedline._storage.stamps import stamp_of

_CHUNK = 1 << 20
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_LEFT_FREE = 1 << 30  # on the disk, or as much as the copy has if that is less


class Copy(str):
    """The path of a plain copy, which is not evicted while this object lives."""

    fault: str  # why it has only the start of the file's contents, if it does


def _inflated(path: str) -> Iterator[tuple[bytes, bool]]:
    """Yield pieces, and whether a stream's checksum ends each. Streams may be joined."""
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    with storage.open_file(path) as file, progress_bar("unpacking", path) as bar:
        data = b""
        while data := data or file.read(_CHUNK):
            if inflater.eof:
                if not (data := data.lstrip(b"\0")):  # tapes and some uploads pad a file
                    continue
                inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
            yield inflater.decompress(data, 16 * _CHUNK), inflater.eof
            data = inflater.unused_data or inflater.unconsumed_tail
            bar.update(file.tell() - bar.n)
    yield inflater.flush(), inflater.eof


def _require_room(path: str, folder: Path, written: int, more: int) -> None:
    if written + more > (bound := eviction.bound()):
        raise PipelineError(
            f"{path} unpacks to over {bound} bytes, which is the bound of the cache. "
            f"Unpack it yourself, or raise {eviction.BOUND_VARIABLE}."
        )
    wanted = more + min(written, _LEFT_FREE)
    if shutil.disk_usage(folder).free < wanted:
        eviction.trim(folder, 0)
        if shutil.disk_usage(folder).free < wanted:
            raise OSError(f"it has over {written} bytes, and would fill the disk")


def _write(path: str, folder: Path, copy: BinaryIO) -> str:
    """Write all that can be trusted of a file's contents. Return its fault, if it has one."""
    verified, fault = 0, ""
    try:
        for piece, ends_stream in _inflated(path):
            _require_room(path, folder, copy.tell(), len(piece))
            copy.write(piece)
            verified, fault = (copy.tell(), "") if ends_stream else (verified, "it is cut short")
    except zlib.error as error:  # the damage may lie anywhere in this stream
        copy.truncate(verified)
        fault = str(error)
    copy.flush()
    os.fsync(copy.fileno())
    return fault


def _sealed_fault(copy: str, seal: Path) -> str | None:
    """Return what was found wrong when the copy was made, or None if there is no good copy."""
    try:
        with cache_folder.open_trusted(seal) as file:
            stamp, fault = json.load(file)
        if tuple(stamp) != stamp_of(copy):
            return None
    except (OSError, ValueError, TypeError):
        return None
    with contextlib.suppress(OSError):
        os.utime(seal)
    return fault


def _unpacked(path: str) -> Copy:
    place = place_of(path, "copy")
    copy, seal = Copy(place.with_suffix(".unpacked")), place.with_suffix(".seal")
    eviction.hold(place, copy)
    with eviction.locked(place.with_suffix(".lock")):  # ranks that start together unpack once
        if (fault := _sealed_fault(copy, seal)) is None:
            with cache_folder.publishing(Path(copy), eviction.PRIVATE) as file:
                fault = _write(path, place.parent, file)
            with cache_folder.publishing(seal, eviction.PRIVATE) as file:
                file.write(json.dumps([stamp_of(copy), fault]).encode())
            eviction.note_added(Path(copy))
    copy.fault = fault
    return copy


def unpacked(path: str) -> Copy:
    """Return a plain copy of a gzip or zlib file."""
    try:
        return _unpacked(path)
    except OSError as error:
        raise PipelineError(
            f"cannot unpack {path} into {cache_folder.cache_root()}: {error.strerror or error}. "
            "Set FEEDLINE_CACHE_DIR to a folder of your own with room for it."
        ) from None
