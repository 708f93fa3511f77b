"""The environment variables that tune remote reading."""

import os

from feedline._core.environment import number_setting


def is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("true", "1", "yes", "on")


def connections() -> int:
    return number_setting("FEEDLINE_REMOTE_CONNECTIONS", 64)


def attempts() -> int:
    return number_setting("FEEDLINE_REMOTE_ATTEMPTS", 8)


def timeout() -> int:
    """Return the seconds of silence after which an attempt has failed."""
    return number_setting("FEEDLINE_REMOTE_TIMEOUT", 30)


def read_ahead_bytes() -> int:
    return number_setting("FEEDLINE_READ_AHEAD_BYTES", 1 << 29)
