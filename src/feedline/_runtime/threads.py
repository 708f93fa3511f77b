"""A pool of threads that join in on shared work, instead of taking one task each."""

import contextlib
import itertools
import os
import queue
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from feedline._core.data import buffers
from feedline._runtime.forks import THREAD_PREFIX, in_each_child

Item = TypeVar("Item")
Result = TypeVar("Result")

LONGEST_WAIT = 0.25  # seconds. On Windows, Ctrl-C does not end a wait that has no time limit.


class _Scratch(threading.local):
    held: tuple[np.ndarray | None, int, int] = None, 0, 0


_scratch = _Scratch()


def thread_scratch(size: int) -> tuple[np.ndarray | None, int, int]:
    """Return enough bytes that are the thread's own until it next asks, their address and size.

    Hold on to the bytes while a kernel uses them: at exit, Python clears every thread's locals.
    """
    if _scratch.held[2] < size:
        memory = buffers.allocate(size + size // 4)
        _scratch.held = memory, buffers.address_of(memory), len(memory)
    return _scratch.held


def wait_interruptibly(event: threading.Event) -> None:
    while not event.wait(LONGEST_WAIT):
        pass


def yield_to_wakers() -> None:
    """Have this thread not take the core of one that wakes it, where the system can arrange that.

    The waker is the coordinator, whose work is serial: every worker would soon be waiting for it.
    """
    if hasattr(os, "SCHED_BATCH"):
        with contextlib.suppress(OSError):
            if os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


class SharedWork:
    """A function that any number of threads may run at once. Each returns when no task is left."""

    blame: Callable[[BaseException], None] | None = None  # tells an error whose work this is

    def __init__(
        self, take_tasks: Callable[[], Any], finish: Callable[[], Any] | None = None
    ) -> None:
        self._steps: tuple[Callable[[], Any], Callable[[], Any] | None] | None = take_tasks, finish
        self._lock = threading.Lock()
        self._threads_inside = 0
        self._is_done, self._running = False, threading.Lock()  # far cheaper than an Event
        self._running.acquire()
        self._error: BaseException | None = None

    def join_in(self) -> None:
        """Take tasks. The last thread to leave also runs `finish`."""
        with self._lock:
            if self._steps is None:
                return
            take_tasks, finish = self._steps
            self._threads_inside += 1
        self._attempt(take_tasks)
        with self._lock:
            self._steps = None
            self._threads_inside -= 1
            if self._threads_inside:
                return
        if finish and self._error is None:
            self._attempt(finish)
        del take_tasks, finish  # their buffers go back to the pool before anyone asks for more
        self._is_done = True
        self._running.release()

    def _attempt(self, step: Callable[[], Any]) -> None:
        try:
            step()
        except BaseException as error:
            self._error = self._error or error

    def _wait_for_end(self) -> None:
        while not self._is_done:
            self.give_time(LONGEST_WAIT)

    def give_time(self, seconds: float) -> None:
        """Wait for the work to end, but no longer than this."""
        if not self._is_done and self._running.acquire(timeout=seconds):
            self._running.release()  # for the next thread that waits

    def run_after(self, previous: "SharedWork | None") -> None:
        """Do the work on this thread, in its turn. Errors wait for `wait`, but Ctrl-C does not."""
        if previous and not previous._is_done:
            previous._wait_for_end()
        self.join_in()
        if isinstance(self._error, KeyboardInterrupt):
            raise self._error

    def finish(self) -> None:
        """Help with the work, and then wait for it."""
        self.join_in()
        self.wait()

    def wait(self) -> None:
        """Wait for the work to end, and raise its error if it had one."""
        self._wait_for_end()
        if self._error is not None:
            if self.blame:
                self.blame(self._error)
            raise self._error


class _Offers(threading.local):
    span: Callable[[], Any] | None = None  # if set, it times the work that this thread offers


class ThreadPool:
    """Threads that start on first use. They never keep the process alive."""

    def __init__(
        self, size: int, name: str = "worker", on_start: Callable[[], None] | None = None
    ) -> None:
        self.size, self._name, self._on_start = size, name, on_start
        self.closed = np.zeros(1, np.int64)  # running chains watch it, and stop once it is set
        self.closed_address = buffers.address_of(self.closed)
        self.works_ahead = False  # whether the work of several batches comes at once
        self.offers = _Offers()
        self._forget_threads()
        _pools.add(self)

    def _forget_threads(self) -> None:
        self._queue: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._starting = threading.RLock()  # a finalizer may close the pool at any point

    def _serve(self) -> None:
        if self._on_start:
            self._on_start()
        while join_in := self._queue.get():
            join_in()
            del join_in

    def _start_threads(self) -> None:
        with self._starting:
            while len(self._threads) < self.size and not self.closed[0]:
                name = f"{THREAD_PREFIX}{self._name}-{len(self._threads)}"
                thread = threading.Thread(target=self._serve, name=name, daemon=True)
                thread.start()
                self._threads.append(thread)

    def offer(self, work: SharedWork, threads: int) -> None:
        """Have up to `threads` threads join in, once they have done what was offered before."""
        if self.closed[0]:
            work.join_in()
            return
        if len(self._threads) < self.size:
            self._start_threads()
        span = self.offers.span
        for _ in range(min(threads, self.size)):
            self._queue.put(span()(work.join_in) if span else work.join_in)

    def run(self, work: SharedWork, threads: int) -> None:
        """Do the work now, with the help of other threads as they come free."""
        if min(threads, self.size) > 1:
            self.offer(work, min(threads, self.size) - 1)
        work.finish()

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Call a function that releases the GIL on every item. The first item's error wins."""
        results: list[Any] = [None] * len(items)
        errors: dict[int, Exception] = {}
        dealer = itertools.count()

        def take_tasks() -> None:
            while not errors and (task := next(dealer)) < len(items):
                try:
                    results[task] = function(items[task])
                except Exception as error:
                    errors[task] = error

        self.run(SharedWork(take_tasks), len(items))
        if errors:
            raise errors[min(errors)]
        return results

    def close(self, seconds: float) -> None:
        """Let the threads end, and wait that long for them: one may be stuck on a dead disk."""
        with self._starting:
            self.closed[0] = 1
        for _ in self._threads:
            self._queue.put(None)
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            if thread is not threading.current_thread():
                thread.join(max(deadline - time.monotonic(), 0))


_pools: weakref.WeakSet[ThreadPool] = weakref.WeakSet()


@in_each_child
def _forget_parents_threads() -> None:
    for pool in _pools:
        pool._forget_threads()
