"""How parallel external sources reach worker processes that are not forked."""

from feedline._frontends.workers.transfer import pickle_by_value

__all__ = ["pickle_by_value"]
