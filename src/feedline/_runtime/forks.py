"""Keeps a forked child from inheriting a lock whose holder is not forked with it."""

import os
import sys
import threading
import time
import traceback
from collections.abc import Callable

from feedline._compiler.loader import compiling

THREAD_PREFIX = "feedline-"

_LONGEST_IMPORT = 30  # seconds. The import may itself be waiting for the thread that forks.


def in_each_child(function: Callable[[], None]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=function)


def _is_importing() -> bool:
    """Return whether another thread of ours holds a module's lock, as codecs load on first use."""
    stacks = sys._current_frames()
    return any(
        frame.f_code.co_filename == "<frozen importlib._bootstrap>"
        for thread in threading.enumerate()
        if thread.name.startswith(THREAD_PREFIX) and thread is not threading.current_thread()
        if thread.ident in stacks
        for frame, _ in traceback.walk_stack(stacks[thread.ident])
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
