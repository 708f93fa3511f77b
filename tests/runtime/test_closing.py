"""The collector may close a pipeline on any of its threads, at any point of their work.

A finalizer that never returned would also stop every later collection in the process.
"""

import threading

from feedline._core.data.buffers import BufferPool
from feedline._runtime.threads import ThreadPool


def returns(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()), daemon=True)
    thread.start()
    thread.join(30)
    return bool(results)


def test_buffers_are_closed_in_the_middle_of_a_loan():
    class ClosedInside(BufferPool):
        def _others_that_fit(self, size, most):
            self.close()
            return super()._others_that_fit(size, most)

    assert returns(lambda: ClosedInside().lend(1 << 20))


def test_threads_are_closed_by_one_that_has_not_finished_starting(monkeypatch):
    pool, start = ThreadPool(2), threading.Thread.start

    def start_and_collect(thread):
        if "worker" in thread.name:
            assert returns(lambda: pool.close(0))
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start_and_collect)
    pool.open()
    (thread,) = pool._threads
    thread.join(30)
    assert not pool.is_open and not thread.is_alive()
