"""Opens the ledger of seek indexes, which all the decoders of a machine's user share."""

import mmap

import numpy as np

from feedline._codecs.images.jpeg.seeking.index import (
    REPORTED_COUNT,
    SHARED,
    SMALLEST_FILE,
    UNNUMBERED,
    VERSION,
)
from feedline._core.cache_folder import cache_root
from feedline._core.data.batch import Batch
from feedline._core.data.tables import largest
from feedline._core.environment import number_setting
from feedline._imaging.recipes.views import Tasks
from feedline._storage.cache.eviction import bound
from feedline._storage.cache.ledger_files import Ledger, open_ledger

BUDGET = number_setting("FEEDLINE_SEEK_INDEX_MB", 16384, least=0, unit=1 << 20)

_open: dict[object, Ledger | None] = {}  # the one for the latest settings


def _current_ledger() -> Ledger | None:
    settings = cache_root(), bound(), BUDGET
    found = _open.get(settings)
    if not (found and found.is_current()):
        _open.clear()
        found = _open[settings] = open_ledger(("seek indexes", VERSION), BUDGET)
    return found


class SeekIndexes:
    """A decoder's state."""

    def __init__(self) -> None:
        self._ledger: Ledger | None = None
        # Only the pages that are written take up memory.
        zeros = mmap.mmap(-1, 8 * REPORTED_COUNT, access=mmap.ACCESS_COPY)
        self._reported = np.frombuffer(zeros, np.int64)

    def attach(self, files: Batch, tasks: Tasks, jobs: np.ndarray) -> None:
        """Tell the jobs where to find their indexes, and to keep those that they make."""
        if largest(files.volumes) < SMALLEST_FILE:
            return
        ledger = self._ledger
        if not (ledger and ledger.is_current()):
            ledger = self._ledger = _current_ledger()
        if ledger:
            fields = tasks.keep(ledger.record), tasks.keep(self._reported)
            jobs["indexes"] = tasks.keep(np.array(fields, SHARED))
            jobs["number"] = tasks.rows(files.origins.numbers) if files.origins else UNNUMBERED
