"""The default pickler of parallel external sources."""

from feedline._frontends.workers.transfer import CallbackPickler as DaliCallbackPickler

__all__ = ["DaliCallbackPickler"]
