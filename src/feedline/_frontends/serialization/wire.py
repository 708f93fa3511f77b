"""The Protocol Buffers encoding."""

from feedline._core.wire import Message, WireError, encode

__all__ = ["Message", "WireError", "encode"]
