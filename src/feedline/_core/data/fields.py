"""Takes apart what a user's source gives: one value, a tuple of them, or a dict."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from feedline._core.errors import PipelineError

_PLAIN = tuple, list, np.ndarray  # asking whether these are a Mapping would be slow


def _keys_of(item: Any) -> tuple[Any, ...] | None:
    if isinstance(item, Mapping):
        return tuple(item)
    return item.dtype.names if isinstance(item, np.void) else None


class Fields:
    def __init__(self, count: int | None, keys: Sequence[Any] | None) -> None:
        """With neither a count nor keys, an item is one value."""
        self._count, self._keys = count, keys
        self._first_keys: tuple[Any, ...] | None = None

    def of(self, item: Any) -> Sequence[Any]:
        """Return a value for each output."""
        keys = None if type(item) in _PLAIN else _keys_of(item)
        if self._keys is not None:
            if keys is None:
                raise PipelineError(f"with `keys`, the source must give dicts; got {item!r:.100}.")
            if missing := [key for key in self._keys if key not in keys]:
                raise PipelineError(f"the source gave no {missing[0]!r}, but {list(keys)}.")
            return [item[key] for key in self._keys]
        if keys is not None:
            self._first_keys = self._first_keys or keys
            if len(keys) != self._count or keys != self._first_keys:
                raise PipelineError(
                    f"the source gave a dict of {list(keys)}: name those that you want in `keys`."
                )
            return [item[key] for key in keys]
        if self._count is None:
            return (item,)
        if isinstance(item, str) or not hasattr(item, "__len__") or len(item) != self._count:
            raise PipelineError(f"the source must give {self._count} outputs at a time.")
        return item

    def of_batch(self, batch: Any) -> Sequence[Any]:
        """Return a batch for each output. A list of dicts has a dict for each sample."""
        first = batch[0] if isinstance(batch, list) and batch else ()
        if type(first) not in _PLAIN and isinstance(first, Mapping):
            return list(zip(*map(self.of, batch), strict=True))
        return self.of(batch)
