"""Which pipeline, and which branch of its conditions, new nodes belong to."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any


class _Scopes(threading.local):
    def __init__(self) -> None:
        self.stack: list[Any] = []
        self.branch: Any = None


_scopes = _Scopes()


def push(pipeline: Any) -> None:
    _scopes.stack.append(pipeline)


def pop() -> None:
    _scopes.stack.pop()


def current() -> Any:
    return _scopes.stack[-1] if _scopes.stack else None


def is_eager() -> bool:
    """Return whether nodes run as they are made."""
    return hasattr(current(), "_with_nodes")


def branch() -> Any:
    """Return the innermost `Branch`, or None outside every condition."""
    return _scopes.branch


@contextlib.contextmanager
def inside(branch: Any) -> Iterator[None]:
    outer, _scopes.branch = _scopes.branch, branch
    try:
        yield
    finally:
        _scopes.branch = outer


@contextlib.contextmanager
def apart() -> Iterator[None]:
    """Make nodes that belong to no pipeline, even while one is being defined."""
    push(None)
    try:
        with inside(None):
            yield
    finally:
        pop()
