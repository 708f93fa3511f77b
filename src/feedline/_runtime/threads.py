"""A pool of threads that join in on shared work, instead of taking one task each."""

import array
import collections
import contextlib
import ctypes
import functools
import itertools
import os
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from feedline._compiler.kernel import Kernel
from feedline._core.data import buffers
from feedline._runtime import queue
from feedline._runtime.chain import run_chain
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


@functools.cache
def entry_of(kernel: Kernel, releases_gil: bool) -> Callable[..., int]:
    """Return a kernel as a function of its job's address, and the address and size of each span."""
    prototype = ctypes.CFUNCTYPE if releases_gil else ctypes.PYFUNCTYPE
    return prototype(ctypes.c_int64, *[ctypes.c_int64] * 7)(kernel.address())


def _new_lock(is_held: bool) -> int:
    allocate, _, acquire, _ = queue.lock_functions()
    lock = ctypes.PYFUNCTYPE(ctypes.c_int64)(allocate)()
    if is_held:
        ctypes.PYFUNCTYPE(ctypes.c_int, *[ctypes.c_int64] * 3)(acquire)(lock, 0, 0)
    return lock


def _free_lock(lock: int) -> None:
    ctypes.PYFUNCTYPE(None, ctypes.c_int64)(queue.lock_functions()[1])(lock)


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

    def __init__(self, take_tasks: Callable[[], Any]) -> None:
        self._take_tasks: Callable[[], Any] | None = take_tasks
        self._lock = threading.Lock()
        self._threads_inside = 0
        self.is_done, self._running = False, threading.Lock()  # far cheaper than an Event
        self._running.acquire()
        self._error: BaseException | None = None

    def join_in(self) -> None:
        with self._lock:
            if (take_tasks := self._take_tasks) is None:
                return
            self._threads_inside += 1
        try:
            take_tasks()
        except BaseException as error:
            self._error = self._error or error
        with self._lock:
            self._take_tasks = None
            self._threads_inside -= 1
            if self._threads_inside:
                return
        del take_tasks  # its buffers go back to the pool before anyone asks for more
        self.is_done = True
        self._running.release()

    def _wait_for_end(self) -> None:
        while not self.is_done:
            self.give_time(LONGEST_WAIT)

    def give_time(self, seconds: float) -> None:
        """Wait for the work to end, but no longer than this."""
        if not self.is_done and self._running.acquire(timeout=seconds):
            self._running.release()  # for the next thread that waits

    def run_after(self, previous: "SharedWork | None") -> None:
        """Do the work on this thread, in its turn. Errors wait for `wait`, but Ctrl-C does not."""
        if previous and not previous.is_done:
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
        if not self.is_done:
            self._wait_for_end()
        if self._error is not None:
            raise self._error


class Queued(Protocol):
    """What the pool knows of a run."""

    address: int

    @property
    def has_ended(self) -> bool: ...

    def mend(self) -> None:
        """Deal with the tasks that failed, and end the run."""

    def give_up_if_it_needs(self, scratch_size: int, error: MemoryError) -> None:
        """End the run with this error, if it has tasks left and needs that much scratch memory."""


class _Offers(threading.local):
    span: Callable[[], Any] | None = None  # if set, it times the work that this thread offers
    lane = queue.DUE  # of the chains that it starts


class ThreadPool:
    """Threads that serve one queue. They start on first use, and never keep the process alive."""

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
        self.queue_address, self.is_open = 0, False
        self.runs: dict[int, Queued] = {}  # by address; this keeps what threads use alive
        self._calls: collections.deque[Callable[[], None]] = collections.deque()
        self._threads: list[threading.Thread] = []
        self._starting = threading.RLock()  # a finalizer may close the pool at any point

    def _serve(self, lane: int) -> None:
        if self._on_start:
            self._on_start()
        alarm, serve = _new_lock(is_held=True), entry_of(queue.serve, True)
        worker = queue.serve.jobs(1, queue=self.queue_address, lane=lane, alarm=alarm)
        address, wanted = buffers.address_of(worker), worker["scratch_size"]
        while True:
            try:
                _held, *scratch = thread_scratch(wanted.item())
            except MemoryError as error:
                for run in list(self.runs.values()):
                    run.give_up_if_it_needs(wanted.item(), error)
                wanted[0] = 0
                continue
            reason = serve(address, 0, 0, 0, 0, *scratch)
            if reason == queue.CALL:
                self._calls.popleft()()
            elif reason == queue.CLOSED:
                break
            elif reason != queue.MORE_SCRATCH:
                self.runs[reason].mend()
        _free_lock(alarm)

    def _make_queue(self) -> None:
        self._announce, self.push = entry_of(queue.announce, False), entry_of(queue.push, False)
        self.await_end = entry_of(queue.await_end, False), entry_of(queue.await_end, True)
        for kernel in queue.serve, queue.join:
            kernel.address()  # here, where a failure to compile reaches the user
        self._queue = np.zeros(1, queue.QUEUE)
        mutex = _new_lock(is_held=False)
        fields = *queue.lock_functions(), run_chain.address(), self.closed_address
        fields += round(LONGEST_WAIT * 1e6), mutex
        self._queue.view(np.int64)[: len(fields)] = fields
        self.queue_address = buffers.address_of(self._queue)
        weakref.finalize(self, _free_lock, mutex).atexit = False

    def open(self) -> None:
        """Make the queue, and start the threads."""
        with self._starting:
            if not self.queue_address:
                self._make_queue()
            while (number := len(self._threads)) < self.size and not self.closed[0]:
                # Half put each lane first, so that neither can starve the other.
                thread = threading.Thread(
                    target=self._serve,
                    args=[queue.AHEAD if number % 2 else queue.DUE],
                    name=f"{THREAD_PREFIX}{self._name}-{number}",
                    daemon=True,
                )
                thread.start()
                self._threads.append(thread)
            self.is_open = not self.closed[0]

    def let_go(self) -> None:
        """Forget the runs that have ended with nobody waiting for them."""
        for run in list(self.runs.values()):
            if run.has_ended:
                self.runs.pop(run.address, None)

    def _notify(self, calls: int) -> None:
        notice = array.array("q", (self.queue_address, calls))
        self._announce(notice.buffer_info()[0], 0, 0, 0, 0, 0, 0)

    def call(self, function: Callable[[], None], threads: int) -> None:
        """Have up to `threads` threads call a function that raises nothing, as they come free."""
        if self.closed[0]:
            function()
            return
        if not self.is_open:
            self.open()
        span, threads = self.offers.span, min(threads, self.size)
        self._calls.extend([span()(function) if span else function for _ in range(threads)])
        self._notify(threads)

    def offer(self, work: SharedWork, threads: int) -> None:
        """Have up to `threads` threads join in, once they have done what was offered before."""
        self.call(work.join_in, threads)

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
        self.closed[0] = 1
        # `open` may be waiting for this very thread to start, if the collector runs on it.
        if self._starting.acquire(timeout=LONGEST_WAIT):
            self._starting.release()
        self.is_open = False
        if self.queue_address:
            self._notify(0)
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            if thread is not threading.current_thread():
                thread.join(max(deadline - time.monotonic(), 0))
        if not any(thread.is_alive() for thread in self._threads):
            self.runs.clear()


_pools: weakref.WeakSet[ThreadPool] = weakref.WeakSet()


@in_each_child
def _forget_parents_threads() -> None:
    for pool in _pools:
        pool._forget_threads()
