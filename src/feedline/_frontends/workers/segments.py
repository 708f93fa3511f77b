"""Shared memory with no name in any file system, so that it cannot outlive its processes.

Unlike `multiprocessing.shared_memory`, it is not limited by the size of /dev/shm, which is 64 MB
in a default container, and it needs no tracker process.
"""

import mmap
import os
import secrets
import socket
import sys
import tempfile
from typing import Any

import numpy as np


def _unnamed_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("feedline")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def _socket_of(connection: Any) -> socket.socket:
    channel = socket.socket(fileno=os.dup(connection.fileno()))
    channel.setblocking(True)  # whatever default timeout the user has set
    return channel


class Segment:
    """Bytes that one process makes and can pass to one other. They go with their last view."""

    _key: Any = None  # its name on Windows, and its open file elsewhere

    def __init__(self, size: int) -> None:
        if sys.platform == "win32":
            self._key = f"feedline-{secrets.token_hex(16)}"
            memory = mmap.mmap(-1, size, self._key)
        else:
            self._key = os.fdopen(_unnamed_file(), "r+b", 0)
            self._key.truncate(size)
            memory = mmap.mmap(self._key.fileno(), size)
        self.bytes = np.frombuffer(memory, np.uint8)
        self.is_sent = False

    def send(self, connection: Any) -> None:
        if sys.platform == "win32":
            connection.send(self._key)
        else:
            with _socket_of(connection) as channel:
                socket.send_fds(channel, [b"."], [self._key.fileno()])
        self.is_sent = True

    def __del__(self) -> None:
        if hasattr(self._key, "close"):
            self._key.close()


def receive_segment(connection: Any, size: int) -> np.ndarray:
    """Return the bytes of the segment that is next on a connection."""
    if sys.platform == "win32":
        return np.frombuffer(mmap.mmap(-1, size, connection.recv()), np.uint8)
    with _socket_of(connection) as channel:
        marker, descriptors, *_ = socket.recv_fds(channel, 1, 1)
    if not marker:
        raise EOFError
    if not descriptors:
        raise OSError("this process may open no more files")
    with os.fdopen(descriptors[0], "rb", 0) as file:
        return np.frombuffer(mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ), np.uint8)
