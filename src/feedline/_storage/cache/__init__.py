"""Keeps what is worked out from a data file, so that the data itself may be read-only.

- `entries` names an entry after its file, and keeps the arrays that scans and counts give.
- `unpacking` keeps plain copies of compressed files.
- `ledger` is a file of small entries that kernels read and add to; `ledger_files` opens one.
- `eviction` holds the folder to its bound, and knows which copies are in use.
"""

from feedline._storage.cache.entries import (
    cached_scan,
    cached_scan_of_bytes,
    counting_bar,
    progress_bar,
    remembered,
)
from feedline._storage.cache.unpacking import unpacked

__all__ = [
    "cached_scan",
    "cached_scan_of_bytes",
    "counting_bar",
    "progress_bar",
    "remembered",
    "unpacked",
]
