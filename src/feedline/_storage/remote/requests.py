"""Runs blocking calls to storage on many threads, and repeats those that may yet succeed.

A request that nobody holds any more is dropped, so there is nothing to cancel or close. The
caller only ever waits for an event, which Ctrl-C ends at once.
"""

import itertools
import queue
import random
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from feedline._runtime.forks import in_each_child
from feedline._runtime.threads import wait_interruptibly
from feedline._storage.remote import settings
from feedline._storage.remote.faults import Fault, fault_of
from feedline._storage.remote.stores import forget_stores

Result = TypeVar("Result")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 10.0  # seconds
_LONGEST_WAIT = 900  # that a server may ask for
_IDLE_SECONDS = 10


class Request(Generic[Result]):
    """A call that starts at once or, if it is `ahead` of need, when no other is waiting."""

    def __init__(self, call: Callable[[], Result], ahead: bool = False, attempts: int = 0) -> None:
        self._call, self._attempts = call, attempts or settings.attempts()
        self._is_ahead, self._claim, self._done = ahead, threading.Lock(), threading.Event()
        self._result: Result
        self.fault: Fault | None = None
        _pool.add(self, ahead)

    def hurry(self) -> None:
        if self._is_ahead and not self._claim.locked():
            self._is_ahead = False
            _pool.add(self, False)

    def result(self) -> Result:
        """Wait for the answer, or raise a `Fault`."""
        if not self._done.is_set():
            self.hurry()
            wait_interruptibly(self._done)
        if self.fault:
            raise fault_of(self.fault)
        return self._result

    def _attempt(self, number: int) -> float | None:
        """Return the least pause before the next attempt, or None if that was the last."""
        try:
            self._result = self._call()
        except BaseException as error:  # a panic in obstore is no Exception
            fault = fault_of(error)
            if fault.may_pass and number < self._attempts and fault.wait <= _LONGEST_WAIT:
                return fault.wait
            if fault.status != 404:
                forget_stores()
            tried = f", and asks for a wait of {fault.wait:.0f} s" * (fault.wait >= 1)
            tried += f" (tried {number} times)" * (number > 1)
            self.fault = Fault(f"{fault}{tried}", fault.may_pass, fault.status)
        self._done.set()
        return None


def _serve(wanted: weakref.ref[Request[Any]]) -> None:
    if not ((request := wanted()) and request._claim.acquire(blocking=False)):
        return
    number, pause = 1, _FIRST_PAUSE
    while request and (wait := request._attempt(number)) is not None:
        del request
        time.sleep(wait + pause * _jitter.uniform(0.5, 1.5))
        number, pause, request = number + 1, min(2 * pause, _LONGEST_PAUSE), wanted()


class _Pool:
    """Threads that start when there is work for them, and end when there has been none."""

    def __init__(self) -> None:
        self._queue: queue.PriorityQueue[tuple[bool, int, Any]] = queue.PriorityQueue()
        self._order, self._lock = itertools.count(), threading.Lock()
        self._threads = self._unfinished = 0

    def add(self, request: Request[Any], ahead: bool) -> None:
        with self._lock:
            if self._threads <= self._unfinished and self._threads < settings.connections():
                threading.Thread(target=self._work, name="feedline-remote", daemon=True).start()
                self._threads += 1
            self._unfinished += 1
            self._queue.put((ahead, next(self._order), weakref.ref(request)))

    def _work(self) -> None:
        while True:
            try:
                _serve(self._queue.get(timeout=_IDLE_SECONDS)[-1])
                with self._lock:
                    self._unfinished -= 1
            except queue.Empty:
                with self._lock:
                    if self._threads > self._unfinished:
                        self._threads -= 1
                        return


_pool, _jitter = _Pool(), random.SystemRandom()  # the user's own random numbers are left alone

in_each_child(lambda: _Pool.__init__(_pool))
