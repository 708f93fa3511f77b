"""Records which thread worked on which node, and when. Nothing here runs unless it is asked to."""

import contextlib
import threading
import time
from collections.abc import Iterator
from typing import Any, NamedTuple


class Event(NamedTuple):
    subject: Any  # a node, or a word for what the consumer was doing
    thread: str
    start: float  # seconds, by `time.perf_counter`
    elapsed: float
    busy: float  # the thread's CPU time


class Timeline:
    def __init__(self) -> None:
        self.events: list[Event] = []

    @contextlib.contextmanager
    def span(self, subject: Any) -> Iterator[None]:
        start, used = time.perf_counter(), time.thread_time()
        try:
            yield
        finally:
            elapsed, busy = time.perf_counter() - start, time.thread_time() - used
            self.events.append(
                Event(subject, threading.current_thread().name, start, elapsed, busy)
            )
