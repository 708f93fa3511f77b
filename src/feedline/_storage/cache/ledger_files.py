"""Opens a ledger in the cache's folder or, where that cannot serve, in memory.

Kernels reach the file through system calls, as a mapped file that is cut short, or whose disk is
full, kills the process that touches it. Windows rules out both, so there it is mapped.
"""

import contextlib
import ctypes
import mmap
import os
import re
import shutil
import sys
import time
import weakref
from pathlib import Path

import numpy as np

from feedline._core import cache_folder
from feedline._core.data.buffers import address_of
from feedline._storage.cache import eviction
from feedline._storage.cache.entries import place_named
from feedline._storage.cache.ledger import HEAD, LARGEST, LEDGER, LINE, first_entry
from feedline._storage.file_kernels import encode_path, system_calls

LARGEST_MAPPING = 1 << 30
LEFT_FREE = 1 << 30  # of the disk
LOOKS_EVERY = 2.0  # seconds

_SHARE_OF_CACHE = 4
_BYTES_PER_BUCKET = 256 * LINE
_KEPT_WHEN_FULL = 24 * 3600  # seconds since it was made. Its entries may be of data long gone.
_NEARLY = 0.99
_NETWORKED = re.compile(
    r"nfs\d?|cifs|smb.*|9p|afs|ceph|lustre|gpfs|beegfs|wekafs|panfs|virtiofs|fuse(?!blk|.*overlay).*"
)


def _is_networked(folder: Path) -> bool:
    """Machines would take such a file from each other, and each read would wait for a server."""
    if sys.platform == "win32":
        return os.path.realpath(folder).startswith("\\\\")
    device = folder.stat().st_dev
    with contextlib.suppress(OSError):  # only Linux has the list
        mounts = Path("/proc/self/mountinfo").read_text(errors="replace")
        kind = rf"(?m)^\d+ \d+ {os.major(device)}:{os.minor(device)} .* - (\S+)"
        return any(map(_NETWORKED.fullmatch, re.findall(kind, mounts)))
    return False


class _Record(np.ndarray):
    """A LEDGER, which keeps alive what it points to."""

    pointed_to: np.ndarray


class Ledger:
    """Kernels may use the ledger for as long as its `record` lives."""

    def __init__(self, size: int) -> None:
        buckets = size // _BYTES_PER_BUCKET + 1
        self.record, self._table_end = np.zeros(1, LEDGER).view(_Record), first_entry(buckets)
        self.record["buckets"], self.record["limit"] = buckets, size

    def _map(self, file: int) -> None:
        mapping = mmap.mmap(file, int(self.record["limit"][0]))
        self.record.pointed_to = np.frombuffer(mapping, np.uint8)
        self.record["mapping"] = address_of(self.record.pointed_to)

    def is_current(self) -> bool:
        return True


class _InMemory(Ledger):
    def __init__(self, size: int) -> None:
        super().__init__(min(size, LARGEST_MAPPING))
        self._map(-1)  # which forked workers share


class _InFile(Ledger):
    def __init__(self, path: Path, size: int) -> None:
        super().__init__(size)
        self._path, self._most, self._looked = path, size, time.monotonic()
        self._is_current = True
        with contextlib.suppress(OSError):
            if self._is_spent():
                path.unlink()
        if not path.exists() and shutil.disk_usage(path.parent).free < LEFT_FREE + self._table_end:
            raise OSError(f"the disk of {path} is full")
        self._file = os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)
        weakref.finalize(self.record, os.close, self._file).atexit = False  # kernels may be at work
        if os.fstat(self._file).st_size == 0:
            # Unlike `ftruncate`, this cannot cut off what a quicker rank has appended.
            for at, data in (self._table_end - 1, b"\0"), (0, np.array((0, time.time()), HEAD)):
                os.lseek(self._file, at, os.SEEK_SET)
                os.write(self._file, bytes(data))
        if sys.platform == "win32":
            self._map(self._file)
        else:
            self._prepare_calls()
        self._size = os.fstat(self._file).st_size

    def _is_spent(self) -> bool:
        with self._path.open("rb") as file:
            head = np.frombuffer(file.read(HEAD.itemsize).ljust(HEAD.itemsize, b"\0"), HEAD)[0]
            size = file.seek(0, os.SEEK_END)
        if sys.platform == "win32" and size == self._most:
            size = self._table_end + int(head["appended"])
        is_old = abs(time.time() - head["made"]) > _KEPT_WHEN_FULL
        return 0 < size < self._table_end or (is_old and size > _NEARLY * self._most)

    def _prepare_calls(self) -> None:
        record, library = self.record, ctypes.CDLL(None)
        record.pointed_to = np.frombuffer(encode_path(str(self._path)), np.uint8)
        record["file"], record["path"] = self._file, address_of(record.pointed_to)
        record["system"] = system_calls()
        record["system"]["flags"] = os.O_WRONLY | os.O_APPEND | os.O_CLOEXEC
        for field, function in ("write", library.write), ("write_at", library.pwrite):
            record[field] = ctypes.cast(function, ctypes.c_void_p).value
        if hasattr(os, "posix_fadvise"):
            os.posix_fadvise(self._file, 0, 0, os.POSIX_FADV_RANDOM)
        self._leave_disk_free(os.fstat(self._file).st_size)

    def _leave_disk_free(self, size: int) -> None:
        room = shutil.disk_usage(self._path.parent).free - LEFT_FREE
        self.record["limit"] = min(self._most, size + room)

    def is_current(self) -> bool:
        """Return whether it is still the cache's file, and whole. Keep the cache to its bound."""
        if self._is_current and time.monotonic() - self._looked >= LOOKS_EVERY:
            self._looked, self._is_current = time.monotonic(), self._look()
        return self._is_current

    def _look(self) -> bool:
        try:
            status = self._path.stat()
            if not os.path.samestat(status, os.fstat(self._file)):
                return False
            os.utime(self._path)  # the cache evicts what was used longest ago
            if sys.platform != "win32":
                self._leave_disk_free(status.st_size)
            eviction.note_growth(self._path.parent, status.st_size - self._size)
        except OSError:
            return False
        self._size = status.st_size
        return status.st_size >= self._table_end


def open_ledger(name: object, size: int) -> Ledger | None:
    """Return the ledger of this name, of at most `size` bytes, unless that is too few for one."""
    if size < 64 * LINE:
        return None
    on_disk = min(size, eviction.bound() // _SHARE_OF_CACHE, LARGEST)
    if sys.platform == "win32":
        on_disk = min(on_disk, LARGEST_MAPPING)
    with contextlib.suppress(OSError):
        if on_disk >= 64 * LINE and not _is_networked(cache_folder.data_folder()):
            return _InFile(place_named("ledger", name, on_disk).with_suffix(".ledger"), on_disk)
    with contextlib.suppress(OSError):  # the address space may be limited
        return _InMemory(size)
    return None
