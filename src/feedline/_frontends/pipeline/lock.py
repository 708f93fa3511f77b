"""The lock by which threads take turns with a pipeline, an iterator or a loader."""

import _thread
import contextlib
import os
import weakref
from collections.abc import Iterator
from typing import Any

from feedline._runtime.forks import in_each_child
from feedline._runtime.threads import LONGEST_WAIT

# Its `with` runs no Python, so Ctrl-C cannot come between taking the lock and entering the block.
_RLock: Any = _thread.RLock


class SharingLock(_RLock):
    """Reentrant, since users' overrides call back in. It is free in a copy and after a fork."""

    def __init__(self) -> None:
        _locks.add(self)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return SharingLock, ()

    if os.name == "nt":  # where Ctrl-C does not end a wait that has no time limit

        def __enter__(self) -> None:
            while not self.acquire(timeout=LONGEST_WAIT):
                pass

    @contextlib.contextmanager
    def released(self) -> Iterator[None]:
        """Let other threads in, however many times this one holds the lock."""
        state = self._release_save()  # as `threading.Condition` does
        try:
            yield
        finally:
            self._acquire_restore(state)


_locks: weakref.WeakSet[SharingLock] = weakref.WeakSet()


@in_each_child
def _free_from_absent_threads() -> None:
    for lock in _locks:
        if not lock._is_owned():
            lock._at_fork_reinit()
