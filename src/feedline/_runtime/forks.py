"""Keeps a forked child from inheriting a lock whose holder is not forked with it."""

import importlib._bootstrap
import os
import threading
import time
from collections.abc import Callable

from feedline._compiler.loader import compiling

THREAD_PREFIX = "feedline-"

_LONGEST_IMPORT = 30  # seconds. The import may itself be waiting for the thread that forks.


def in_each_child(function: Callable[[], None]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=function)


class _Process:
    """`os.getpid()`, without a system call for each batch."""

    number = os.getpid()


process = _Process()
in_each_child(lambda: setattr(process, "number", os.getpid()))


def _is_importing() -> bool:
    """Return whether another thread of ours holds a module's lock, as codecs load on first use."""
    # Only importlib's own table says so. Walking those threads' stacks can crash CPython.
    references = list(getattr(importlib._bootstrap, "_module_locks", {}).values())
    holders = {getattr(reference(), "owner", None) for reference in references}
    return any(
        thread.ident in holders - {threading.get_ident(), None}
        for thread in threading.enumerate()
        if thread.name.startswith(THREAD_PREFIX)
    )


def _before_fork() -> None:
    compiling.acquire()  # Numba and LLVM have locks and half-made state of their own
    deadline = time.monotonic() + _LONGEST_IMPORT
    while _is_importing() and time.monotonic() < deadline:
        time.sleep(0.005)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=compiling.release, after_in_child=compiling.release
    )
