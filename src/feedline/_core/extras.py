"""Imports the libraries that only some operators need."""

import importlib
from typing import Any

from feedline._core.errors import PipelineError


class MissingExtra(PipelineError):
    """A library is not installed. That is no fault of the sample that needs it."""


def import_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"this needs {module}: install feedline with its [{extra}] extra."
        ) from error
