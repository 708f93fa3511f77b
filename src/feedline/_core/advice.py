"""Warns of a program that is valid, but most likely not what its author meant."""

import functools
import logging


@functools.cache  # it may be found again at each batch
def advise(place: str, message: str) -> None:
    """Log a message once. `place` is the operator and the user's line."""
    logging.getLogger("feedline").warning("feedline: %s: %s", place, message)
