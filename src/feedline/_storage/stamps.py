"""A local file's stamp: its size and times, which change with any write or replacement."""

import ctypes
import functools
import os
import platform
import sys

import numpy as np

from feedline._storage.names import is_url

Stamp = tuple[int, ...]

STAMP_SIZE, STATUS_WORDS = 5, 32
NO_STAMP: Stamp = (-1,) * STAMP_SIZE

# Which 64-bit words of `struct stat` make a stamp.
_WORDS = {"linux": (6, 11, 12, 13, 14), "darwin": (12, 6, 7, 8, 9)}


def stamp_of(path: str) -> Stamp:
    """A URL has none: each answer is compared with the first one's version instead."""
    if is_url(path):
        return NO_STAMP
    status = os.stat(path)
    return status.st_size, *divmod(status.st_mtime_ns, 10**9), *divmod(status.st_ctime_ns, 10**9)


@functools.cache
def status_call() -> tuple[int, int, Stamp] | None:
    """Return how a kernel gets a stamp: a function, its first argument or -1, and the words.

    It is tried on this file, and None means that only Python can get stamps here.
    """
    if sys.platform not in _WORDS:
        return None
    library, words = ctypes.CDLL(None), _WORDS[sys.platform]
    version = int(platform.machine() == "x86_64")  # glibc has had a plain fstat only since 2.33
    for name, first in ("fstat$INODE64", []), ("fstat", []), ("__fxstat", [version]):
        if function := getattr(library, name, None):
            status = np.zeros(STATUS_WORDS, np.int64)
            with open(__file__, "rb") as file:
                function(*first, file.fileno(), ctypes.c_void_p(status.ctypes.data))
            if tuple(status[list(words)].tolist()) == stamp_of(__file__):
                address = ctypes.cast(function, ctypes.c_void_p).value or 0
                return address, first[0] if first else -1, words
    return None
