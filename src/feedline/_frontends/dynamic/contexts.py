"""When operators run, and on which threads."""

import enum
import numbers
import os
import threading
import weakref
from typing import Any, Self

from feedline._frontends.dynamic import devices
from feedline._frontends.dynamic.checkpoints import Checkpoint
from feedline._frontends.dynamic.devices import Device, Stream
from feedline._frontends.dynamic.evaluation import Backlog
from feedline._frontends.dynamic.lookahead import PATIENCE_AT_CLOSE
from feedline._runtime import threads
from feedline._runtime.cores import usable_cores

_MOST_THREADS_PER_CORE = 100


class EvalMode(enum.Enum):
    """When a call's result is computed. Use a member in a `with` statement.

    `eager`, the default: when it or a result that it shares work with is read.
    `deferred`: only if it is needed for a result that is read.
    `sync_cpu` and `sync_full`: before the call returns, so that nothing is fused.
    """

    deferred = 1
    eager = 2
    sync_cpu = 3
    sync_full = 4
    default = 2

    def __enter__(self) -> Self:
        current.modes.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        current.modes.pop()

    @staticmethod
    def current() -> "EvalMode":
        return current.modes[-1]


def _thread_count(count: Any) -> int:
    if not isinstance(count, numbers.Integral):
        raise TypeError(f"The number of threads must be an int; got {count!r:.100}.")
    most = _MOST_THREADS_PER_CORE * (os.cpu_count() or 1)
    if not 0 < int(count) <= most:
        raise ValueError(f"The number of threads must be from 1 to {most}; got {count}.")
    return int(count)


class ThreadPool:
    """Worker threads, which several contexts may share. `device_id` is a hint without effect."""

    def __init__(self, num_threads: int | None = None, *, device_id: int | None = -1) -> None:
        self.num_threads = get_num_threads() if num_threads is None else _thread_count(num_threads)
        self.device_id = Device.current().device_id if device_id == -1 else device_id
        self._workers = threads.ThreadPool(self.num_threads, on_start=threads.yield_to_wakers)
        weakref.finalize(self, self._workers.close, PATIENCE_AT_CLOSE)


class _Defaults:
    count: int | None = None
    pool: ThreadPool | None = None


def get_num_threads() -> int:
    """Return what `set_num_threads` set, or else DALI_NUM_THREADS, or else the usable cores."""
    written = os.environ.get("DALI_NUM_THREADS")
    return _Defaults.count or (_thread_count(int(written)) if written else usable_cores())


def set_num_threads(n: int | None) -> None:
    """Set the number of threads for the contexts that have none of their own. None clears it."""
    _Defaults.count, _Defaults.pool = None if n is None else _thread_count(n), None


class EvalContext:
    """The threads and the GPU for the operators that are called inside its `with` block.

    A result is complete when it is read, so `cuda_stream` is only kept for others to ask for.
    """

    def __init__(
        self,
        *,
        num_threads: int | None = None,
        device_id: int | None = None,
        cuda_stream: Any = None,
        thread_pool: ThreadPool | None = None,
    ) -> None:
        if num_threads is not None:
            if thread_pool is not None:
                raise ValueError("Give `num_threads` or `thread_pool`, not both.")
            thread_pool = ThreadPool(num_threads, device_id=device_id)
        self._pool, self._checkpoint = thread_pool, Checkpoint()
        self._device = None if device_id is None else Device("gpu", device_id)
        self._stream = devices.stream(stream=cuda_stream, device_id=device_id)
        self._backlog = Backlog()

    def __enter__(self) -> Self:
        current.contexts.append(self)
        if self._device:
            self._device.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        current.contexts.pop()
        if self._device:
            self._device.__exit__()

    @staticmethod
    def current() -> "EvalContext":
        """Return the innermost `with` block's context, or else the thread's default one."""
        return current.contexts[-1]

    @staticmethod
    def default() -> "EvalContext":
        """Return this thread's default context."""
        return current.contexts[0]

    @property
    def thread_pool(self) -> ThreadPool:
        if pool := self._pool or _Defaults.pool:
            return pool
        pool = _Defaults.pool = ThreadPool(device_id=None)
        return pool

    @property
    def num_threads(self) -> int:
        return self.thread_pool.num_threads

    @property
    def device_id(self) -> int | None:
        return (self._device or Device.current()).device_id

    @property
    def cuda_stream(self) -> Stream | None:
        return self._stream or devices.get_current_stream()

    @property
    def checkpoint(self) -> Checkpoint:
        """The checkpoint that `checkpoint.current()` gives inside this context."""
        return self._checkpoint

    def evaluate_all(self) -> None:
        """Compute the results of this context's calls that are still held and not yet used."""
        self._backlog.evaluate_all()

    def cache_results(self, invocation: Any, results: Any) -> None:
        """Do nothing: DALI only reserves this name."""

    def cached_results(self, invocation: Any) -> None:
        """Return None: DALI only reserves this name."""


class _Current(threading.local):
    def __init__(self) -> None:
        self.modes = [EvalMode.default]
        self.contexts = [EvalContext()]


current = _Current()


def current_checkpoint() -> Checkpoint:
    """Return the checkpoint of the current `EvalContext`."""
    return EvalContext.current().checkpoint
