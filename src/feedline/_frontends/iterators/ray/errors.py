"""Errors that can cross from one of Ray's processes to another."""

import contextlib
from collections.abc import Iterator

from feedline._core.errors import PipelineError


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """Ray pickles an error, and ours may refer to a whole dataset."""
    try:
        yield
    except PipelineError as error:
        raise PipelineError(str(error)) from None
