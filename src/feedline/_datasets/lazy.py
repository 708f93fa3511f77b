"""`lazy_init=True`: a reader that opens its dataset only when something is asked of it."""

import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from feedline._datasets.reader import Reader


class LazyMeta(Mapping[str, Any]):
    def __init__(self, reader: "LazyReader") -> None:
        self.reader = reader

    def __getitem__(self, key: str) -> Any:
        return self.reader.opened().meta[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.reader.opened().meta)

    def __len__(self) -> int:
        return len(self.reader.opened().meta)


class LazyReader(Reader):
    def __init__(self, open_reader: Callable[[], Reader]) -> None:
        self._open, self._lock = open_reader, threading.Lock()
        self._reader: Reader | None = None

    def opened(self) -> Reader:
        """If opening fails, it is tried again the next time."""
        with self._lock:
            self._reader = self._reader or self._open()
        return self._reader

    @property
    def is_open(self) -> bool:
        return self._reader is not None

    @property
    def meta(self) -> Mapping[str, Any]:
        return LazyMeta(self)

    def __getattr__(self, name: str) -> Any:
        """What a reader sets up as it opens: its source, its options and its order."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.opened(), name)

    def __call__(self, *arguments: Any) -> Any:
        return (self._reader or self.opened())(*arguments)
