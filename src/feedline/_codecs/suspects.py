"""Reports the files that decode, but may not be what their owner thinks."""

import logging
import weakref
import zlib

from feedline._core.data.batch import Batch, Dataset

_MOST_UNNAMED = 1 << 16  # a server sees new files for ever

_logged: weakref.WeakKeyDictionary[Dataset, dict[int, object]] = weakref.WeakKeyDictionary()


class Suspects:
    """A decoder's state, which logs each file once, however many decoders and epochs meet it."""

    def __init__(self) -> None:
        self.collected: dict[int, str] | None = None
        """If a survey sets this, it gets the causes by sample number, and nothing is logged."""
        self._unnamed: dict[int, object] = {}  # by checksum, as no reader has numbered them

    def note(self, files: Batch, sample: int, cause: str) -> None:
        """`cause` is worded to follow the file's name."""
        origins = files.origins
        key = int(origins.numbers[sample]) if origins else zlib.crc32(files.sample(sample).data)
        if self.collected is not None:
            self.collected[key] = cause
            return
        if len(self._unnamed) >= _MOST_UNNAMED:
            self._unnamed.clear()
        logged = _logged.setdefault(origins.dataset, {}) if origins else self._unnamed
        if logged.setdefault(key, mine := object()) is mine:  # one step, as threads may race
            message = "feedline: %s is decoded, but suspect: %s."
            logging.getLogger("feedline").warning(message, files.name_of(sample), cause)
