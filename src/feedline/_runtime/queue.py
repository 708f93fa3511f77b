"""The queue of runs, which a pool's threads serve and sleep on without the GIL.

One mutex guards it. A thread takes that once to join a run and once to leave; in between, tasks are
dealt by the run's own counter. Every result is written before its thread leaves, and read after the
waiter has had the mutex or been woken, so weakly ordered processors need no other fence.

The locks are CPython's own, which exist on every platform and need no GIL.
"""

import ctypes
import functools

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import (
    Record,
    Span,
    address_of,
    atomic_replace,
    call,
    inline,
    reinterpret,
    span_at,
    span_of,
)
from feedline._runtime.chain import RUN, STOPPED, word_at

DUE, AHEAD = range(2)
"""The lanes: batches that have been asked for, and what planning later ones is waiting for."""

ACTIVE, MENDING, ENDED, ABANDONED = range(4)
"""The states of a run. It is abandoned if the pool closes first."""

CALL, MORE_SCRATCH, CLOSED, TIMED_OUT = range(1, 5)
"""Why a kernel has returned. Any greater value is the address of a run that Python must mend."""

QUEUE = record(
    allocate_lock=np.int64,
    free_lock=np.int64,
    acquire=np.int64,
    release=np.int64,
    run_chain=np.int64,
    stop=np.int64,
    patience=np.int64,  # the microseconds after which a wait returns, so that Ctrl-C is seen
    mutex=np.int64,
    firsts=(np.int64, 2),  # of each lane's list of runs
    sleepers=np.int64,  # a stack, so that the thread with the warmest cache wakes first
    calls=np.int64,  # how many Python functions are waiting for a thread
    gap=(np.int64, 16),  # busy threads read the next field, which the others must not disturb
    arrivals=(np.int64, 2),
    end_gap=(np.int64, 16),
)

WORKER = record(
    queue=np.int64,
    lane=np.int64,  # that it serves first
    scratch_size=np.int64,  # that it last lacked
    alarm=np.int64,  # a lock that it holds, and sleeps by taking again
    next=np.int64,
)

NOTICE = record(queue=np.int64, calls=np.int64)

_QUEUE_SIZE, _WORKER_SIZE, _RUN_SIZE = QUEUE.itemsize, WORKER.itemsize, RUN.itemsize
_STATE, _NEXT = (8 * list(RUN.names or ()).index(name) for name in ("state", "next"))
_FOREVER = -1


@functools.cache
def lock_functions() -> tuple[int, ...]:
    """Return the first fields of QUEUE."""
    names = "allocate_lock", "free_lock", "acquire_lock_timed", "release_lock"
    functions = [getattr(ctypes.pythonapi, f"PyThread_{name}") for name in names]
    return tuple(ctypes.cast(function, ctypes.c_void_p).value or 0 for function in functions)


@inline
def _queue_at(address: int) -> Record:
    return reinterpret(span_at(address, _QUEUE_SIZE), QUEUE)[0]


@inline
def _run_at(address: int) -> Record:
    return reinterpret(span_at(address, _RUN_SIZE), RUN)[0]


@inline
def _take(queue: Record, lock: int, microseconds: int) -> bool:
    return np.int32(call(queue.acquire, lock, microseconds, 0)) == 1


@inline
def _lock(queue: Record) -> None:
    _take(queue, queue.mutex, _FOREVER)


@inline
def _unlock(queue: Record, wakes: int) -> None:
    """Then wake so many sleepers. Each wakes two more if work is left, which spreads the cost."""
    first, count = queue.sleepers, 0
    while count < wakes and queue.sleepers:
        queue.sleepers = reinterpret(span_at(queue.sleepers, _WORKER_SIZE), WORKER)[0].next
        count += 1
    call(queue.release, queue.mutex)
    for _ in range(count):
        sleeper = reinterpret(span_at(first, _WORKER_SIZE), WORKER)[0]
        first = sleeper.next
        call(queue.release, sleeper.alarm)


@inline
def _link_to(queue: Record, lane: int, wanted: int) -> Span:
    """Return the word in a lane's list that points to a run or, failing that, to nothing."""
    link = span_of(queue.firsts)[lane : lane + 1]
    while link[0] != wanted and link[0] != 0:
        link = word_at(link[0] + _NEXT)
    return link


@inline
def _open_run(queue: Record, lane: int) -> int:
    """Return the oldest run of a lane that has a seat and tasks, or 0."""
    found = span_of(queue.firsts)[lane]
    while found:
        run = _run_at(found)
        if run.inside < run.seats and run.dealt < run.task_count:
            break
        found = run.next
    return found


@inline
def _work_in(queue: Record, run: Record, bell: Span, scratch: Span, wakes: int) -> bool:
    """Join a run, and return whether to mend it. The mutex is held before and after."""
    run.inside += 1
    _unlock(queue, wakes)
    status = call(
        queue.run_chain,
        address_of(run),
        address_of(bell),
        8 * len(bell),
        0,
        0,
        address_of(scratch),
        len(scratch),
    )
    _lock(queue)
    run.inside -= 1
    is_stopped = status == STOPPED or word_at(queue.stop)[0] != 0
    if run.inside or (run.dealt < run.task_count and not is_stopped):
        return False
    link = _link_to(queue, run.lane, address_of(run))
    if link[0]:
        link[0] = run.next
    if run.has_failures and not is_stopped:
        run.state = MENDING
        return True
    waiter, run.waiter = run.waiter, 0  # Python may free the run as soon as it sees the new state
    atomic_replace(word_at(address_of(run) + _STATE), 0, ACTIVE, ABANDONED if is_stopped else ENDED)
    if waiter:  # it is slow to wake, and other threads should not wait for that
        _unlock(queue, 0)
        call(queue.release, waiter)
        _lock(queue)
    return False


@kernel(WORKER)
def serve(worker: Record, _source: Span, _target: Span, scratch: Span) -> int:
    """Work on runs, and sleep when there are none, until Python is needed."""
    queue, own, result = _queue_at(worker.queue), worker.lane, DONE
    _lock(queue)
    while result == DONE:
        found = _open_run(queue, own)
        if queue.calls and (own == AHEAD or not found):
            queue.calls -= 1
            result = CALL
            break
        found = found if found else _open_run(queue, 1 - own)
        if not found:
            if word_at(queue.stop)[0]:
                result = CLOSED
                break
            worker.next, queue.sleepers = queue.sleepers, address_of(worker)
            _unlock(queue, 0)
            _take(queue, worker.alarm, _FOREVER)
            _lock(queue)
            continue
        run = _run_at(found)
        if run.scratch_size > len(scratch):
            worker.scratch_size, result = run.scratch_size, MORE_SCRATCH
            break
        # In the other lane, it stays only until something arrives in its own.
        bell = span_of(queue.arrivals)[own : own + (run.lane != own)]
        wakes = min(run.seats - run.inside - 1, 2) + (_open_run(queue, 1 - run.lane) != 0)
        if _work_in(queue, run, bell, scratch, wakes + (run.next != 0) + (queue.calls != 0)):
            result = found
    has_more = queue.calls or _open_run(queue, DUE) or _open_run(queue, AHEAD)
    _unlock(queue, 2 if result == CLOSED else 1 if has_more else 0)
    return result


@kernel(RUN)
def push(run: Record, _source: Span, _target: Span, _work: Span) -> int:
    queue = _queue_at(run.queue)
    _lock(queue)
    if run.state == ACTIVE:  # or it has already been given up
        _link_to(queue, run.lane, 0)[0] = address_of(run)
    span_of(queue.arrivals)[run.lane] += 1
    _unlock(queue, min(run.seats, 2))
    return DONE


@kernel(NOTICE)
def announce(notice: Record, _source: Span, _target: Span, _work: Span) -> int:
    """Say that Python functions are waiting or, with none, that the pool has closed."""
    queue = _queue_at(notice.queue)
    _lock(queue)
    queue.calls += notice.calls
    span_of(queue.arrivals)[AHEAD] += 1
    _unlock(queue, max(notice.calls, 1))
    return DONE


@kernel(RUN)
def join(run: Record, _source: Span, _target: Span, scratch: Span) -> int:
    """Work on a run from outside the pool."""
    queue, result = _queue_at(run.queue), DONE
    _lock(queue)
    if run.state == ACTIVE and _work_in(queue, run, span_of(queue.arrivals)[:0], scratch, 0):
        result = address_of(run)
    _unlock(queue, 0)
    return result


@kernel(RUN)
def await_end(run: Record, _source: Span, _target: Span, _work: Span) -> int:
    """Sleep until a run ends, or for a while. Of several that wait, only one is woken."""
    queue = _queue_at(run.queue)
    _lock(queue)
    has_ended = run.state >= ENDED
    _unlock(queue, 0)
    if has_ended:
        return DONE
    alarm = call(queue.allocate_lock)
    _take(queue, alarm, 0)
    _lock(queue)
    has_ended = run.state >= ENDED
    will_ring = not (has_ended or run.waiter != 0)
    run.waiter = alarm if will_ring else run.waiter
    _unlock(queue, 0)
    has_ended = has_ended or _take(queue, alarm, queue.patience)
    if will_ring and not has_ended:
        _lock(queue)
        has_ended, run.waiter = run.waiter != alarm, 0
        _unlock(queue, 0)
        if has_ended:  # just now, so the alarm is about to ring, and cannot be freed before
            _take(queue, alarm, _FOREVER)
    call(queue.free_lock, alarm)
    return DONE if has_ended else TIMED_OUT
