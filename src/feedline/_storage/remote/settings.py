"""The environment variables that tune remote reading."""

import os

from feedline._core.errors import PipelineError


def _number(name: str, default: int) -> int:
    text = os.environ.get(name) or str(default)
    if not text.isdecimal() or not int(text):
        raise PipelineError(f"{name} takes a positive integer; got {text!r}.")
    return int(text)


def is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("true", "1", "yes", "on")


def connections() -> int:
    return _number("FEEDLINE_REMOTE_CONNECTIONS", 64)


def attempts() -> int:
    return _number("FEEDLINE_REMOTE_ATTEMPTS", 8)


def timeout() -> int:
    """Return the seconds of silence after which an attempt has failed."""
    return _number("FEEDLINE_REMOTE_TIMEOUT", 30)


def read_ahead_bytes() -> int:
    return _number("FEEDLINE_READ_AHEAD_BYTES", 1 << 29)
