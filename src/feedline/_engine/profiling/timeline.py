"""Records which thread worked on which node, and when. Nothing here runs unless it is asked to."""

import contextlib
import threading
import time
from collections.abc import Container, Iterator
from typing import Any, NamedTuple


class Event(NamedTuple):
    subject: Any  # a node, or a word for what the consumer was doing
    thread: str
    start: float  # seconds, by `time.perf_counter`
    elapsed: float
    busy: float  # the thread's CPU time
    queued: float = 0  # for which it was ready to run, and had no core


def _time_queued() -> float:
    """Return the seconds that this thread has waited for a core, where the system tells."""
    try:
        with open("/proc/thread-self/schedstat", "rb", buffering=0) as file:
            return int(file.read(128).split()[1]) * 1e-9
    except (OSError, IndexError, ValueError):
        return 0


class Timeline:
    def __init__(self, readers: Container[Any] = ()) -> None:
        """For the `readers`, a wait for a core is told from one for storage."""
        self.events: list[Event] = []
        self._readers = readers

    @contextlib.contextmanager
    def span(self, subject: Any) -> Iterator[None]:
        time_queued = _time_queued if subject in self._readers else float
        queued, start, used = time_queued(), time.perf_counter(), time.thread_time()
        try:
            yield
        finally:
            elapsed, busy = time.perf_counter() - start, time.thread_time() - used
            name, queued = threading.current_thread().name, min(time_queued() - queued, elapsed)
            self.events.append(Event(subject, name, start, elapsed, busy, queued))
