"""Notices that a transform has been changed, quickly enough to ask at every call."""

import copy
import enum
from typing import Any

_LIBRARIES = frozenset({"torch", "torchvision", "timm", "albumentations"})


def _is_library_object(value: object) -> bool:
    """Other objects are the user's own steps, which are run and not read."""
    is_stateful = hasattr(value, "__dict__") and not isinstance(value, type | enum.Enum)
    return is_stateful and type(value).__module__.partition(".")[0] in _LIBRARIES


class Snapshot:
    """Every list and dict that a transform holds, beside a copy. Comparing them is one C call."""

    def __init__(self, transform: object) -> None:
        found: dict[int, Any] = {}
        waiting: list[Any] = [transform]
        while waiting:
            value = waiting.pop()
            if _is_library_object(value):
                value = vars(value)
            if isinstance(value, list | tuple | dict) and value and id(value) not in found:
                found[id(value)] = value
                waiting += value.values() if isinstance(value, dict) else value
        self._live = [each for each in found.values() if not isinstance(each, tuple)]
        self._saved = list(map(copy.copy, self._live))

    def is_current(self) -> bool:
        try:
            return self._live == self._saved
        except (RuntimeError, ValueError):  # an array has been replaced
            return False
