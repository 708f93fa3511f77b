"""Calls users' functions, and gets their exceptions through the executor unchanged."""

import threading
from collections.abc import Callable
from typing import Any


class CallbackError(Exception):
    """Carries a user's exception, which the pipeline raises in its place."""

    def __init__(self, error: BaseException) -> None:
        super().__init__(error)
        self.error = error


class _Calling(threading.local):
    pipeline: Callable[[], Any] | None = None


calling = _Calling()
"""A weak reference to the pipeline for which this thread is in a function operator."""


def call_user(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except StopIteration as error:  # the caller would take it for the end of the epoch
        fault = RuntimeError("A Python function in the pipeline raised StopIteration.")
        fault.__cause__ = error
        raise CallbackError(fault) from None
    except BaseException as error:
        raise CallbackError(error) from None
