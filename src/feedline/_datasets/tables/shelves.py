"""Temporary files with no name, which stand in for memory. Each goes with its last user."""

import mmap
import shutil
import tempfile
import threading
import weakref
from pathlib import Path

import numpy as np

from feedline._core import cache_folder
from feedline._core.data.buffers import address_of
from feedline._core.errors import PipelineError
from feedline._storage.cache import eviction

_USUAL_SIZE = 1 << 29  # so that many groups take few descriptors; what is not written takes no room


def _folder() -> Path:
    """The system's own folder may be in memory, so it is only the second choice."""
    try:
        return cache_folder.data_folder()
    except OSError:
        return Path(tempfile.gettempdir())


def room_on_disk() -> int:
    return min(eviction.bound(), shutil.disk_usage(_folder()).free)


class Shelf:
    """It is written as a file, as a full disk would end a process that wrote to its mapping."""

    def __init__(self, size: int) -> None:
        self._file = tempfile.TemporaryFile(dir=_folder())  # noqa: SIM115
        weakref.finalize(self, self._file.raw.close)
        self._file.truncate(size)
        self._memory = mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_READ)
        self._next, self.room = address_of(np.frombuffer(self._memory, np.uint8)), size

    def put(self, elements: np.ndarray) -> int:
        address, size = self._next, elements.nbytes
        room, self.room = self.room, 0  # if writing fails, it is of no more use
        self._file.write(elements.data)
        self._file.flush()
        self._next, self.room = address + size, room - size
        return address

    def release_pages(self) -> None:
        """Stop what has been read from counting as this process's memory."""
        if hasattr(self._memory, "madvise"):
            self._memory.madvise(mmap.MADV_DONTNEED)


class Shelves:
    def __init__(self) -> None:
        self._latest: Shelf | None = None
        self._lock = threading.Lock()

    def put(self, elements: np.ndarray) -> tuple[Shelf, int]:
        """Copy an array, and return what keeps the copy alive and its address."""
        try:
            with self._lock:
                if self._latest is None or self._latest.room < elements.nbytes:
                    self._latest = Shelf(max(elements.nbytes, _USUAL_SIZE))
                return self._latest, self._latest.put(elements)
        except OSError as error:
            raise PipelineError(
                f"rows that do not fit in memory cannot be kept in {_folder()}: {error}. Set "
                "FEEDLINE_CACHE_DIR to a folder with room, or raise FEEDLINE_TABLE_BYTES."
            ) from None
