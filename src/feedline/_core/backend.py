"""What the engine asks of the code that drives a GPU. `_cuda/backend.py` is the one there is."""

from collections.abc import Sequence
from typing import Any, Protocol

from feedline._core.data.batch import Batch


class RunAgain(Exception):
    """The GPU met data that only the CPU's code can judge."""


class Work(Protocol):
    def wait(self) -> object:
        """Return once it has ended, or raise what went wrong."""


class Backend(Protocol):
    """One pipeline's use of a GPU. It knows no operator: device forms queue their work on it."""

    def begin(self, is_repeat: bool = False) -> None:
        """Start an iteration, which may be the repeat of one that ended in `RunAgain`."""

    def finish(self) -> Work:
        """Return the work that the iteration has queued."""

    def room(self) -> float:
        """Return how many times the memory that the iteration took a pass may take."""

    def copies(self, parts: Sequence[tuple[Any, int, int]]) -> tuple[list[Any], Work]:
        """Return a new buffer for each buffer, start and size, and the work that fills them."""

    def copy_in(self, data: Any, stream: Any) -> Batch | None:
        """Return a copy of a user's arrays, or None unless they are all on this GPU."""

    def close(self) -> None:
        """Wait for the queued work, and free the memory that no batch holds."""
