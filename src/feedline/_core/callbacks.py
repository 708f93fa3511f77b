"""Gets the exceptions of users' functions through the executor unchanged."""

from collections.abc import Callable
from typing import Any


class CallbackError(Exception):
    """Carries a user's exception, which the pipeline raises in its place."""

    def __init__(self, error: BaseException) -> None:
        super().__init__(error)
        self.error = error


def call_user(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except StopIteration as error:  # the caller would take it for the end of the epoch
        fault = RuntimeError("A Python function in the pipeline raised StopIteration.")
        fault.__cause__ = error
        raise CallbackError(fault) from None
    except BaseException as error:
        raise CallbackError(error) from None
