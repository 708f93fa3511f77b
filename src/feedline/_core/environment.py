"""Reads the environment variables that hold numbers."""

import os

from feedline._core.errors import PipelineError

_LARGEST = 1 << 62


def number_setting(name: str, default: float, least: float = 1, unit: int = 1) -> int:
    """Return a variable's value times `unit`. It is written as in Python, and may be "inf"."""
    text = os.environ.get(name, "").strip() or str(default)
    try:
        if float(text) >= least:
            return int(min(float(text) * unit, _LARGEST))
    except ValueError:
        pass
    raise PipelineError(
        f"{name} takes a number of at least {least}, such as {default} or 1e9; got {text!r}."
    )
