"""The native queue: every task is done once, whatever the threads, lanes and waiters."""

import ctypes
import threading

import numpy as np
import pytest

from feedline import PipelineError
from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import atomic_add, reinterpret
from feedline._core.data.buffers import BufferPool, address_of
from feedline._runtime import queue
from feedline._runtime.chain import FIRST_OUTPUT
from feedline._runtime.launch import Chain, Memory
from feedline._runtime.python_stage import add_python_stage
from feedline._runtime.threads import ThreadPool


@kernel(record(fails=np.int64))
def count_visit(job, _source, target, work):
    work[len(work) - 1] = 1
    if job.fails:
        return 1
    atomic_add(reinterpret(target, np.int64), 0, 1)
    return DONE


@pytest.fixture(params=[1, 2, 33])
def pool(request):
    pool = ThreadPool(request.param)
    yield pool
    pool.close(60)
    assert not any(thread.is_alive() for thread in pool._threads)


def counting_chain(count, start=0, base=0, fails=False, work_size=0):
    """Return a chain whose tasks each add one to a word of their own."""
    chain, jobs = Chain(np.full(count, 10**6)), count_visit.jobs(count, fails=fails)
    words = Memory(np.column_stack([start + 8 * np.arange(count), np.full(count, 8)]), base)
    mend = lambda tasks: jobs["fails"].put(tasks, 0)  # noqa: E731
    chain.add(count_visit.address(), jobs, words, words, work_size, mend)
    return chain


def test_runs_and_calls_from_several_threads_at_once(pool):
    def client(seed, faults):
        random = np.random.default_rng(seed)
        pool.offers.lane = queue.AHEAD if seed % 2 else queue.DUE
        for turn in range(60):
            visits = np.zeros((3, random.integers(1, 90)), np.int64)
            chains = [
                counting_chain(
                    len(row), address_of(row), 0, random.random(len(row)) < 0.02, 99 * turn
                )
                for row in visits
            ]
            runs = [chain.start(pool) for chain in chains]
            squares = pool.map(lambda x: x * x, range(turn % 5))
            for run in reversed(runs):
                run.finish() if turn % 3 else run.wait()
            if (visits != 1).any() or squares != [x * x for x in range(turn % 5)]:
                faults.append(turn)
        faults.append("ended")

    faults = []
    clients = [threading.Thread(target=client, args=(seed, faults)) for seed in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, clients))
    assert faults == ["ended"] * 4
    assert not pool.runs


def test_parts_of_a_chain_get_their_memory_when_they_start(pool):
    runs = counting_chain(9, base=FIRST_OUTPUT, fails=np.arange(9) == 4).cut(pool, np.r_[0, 3, 9])
    outputs = np.zeros((2, 9), np.int64)
    for run, output in zip(runs, outputs, strict=True):
        run.write_to([output])
        run.push()
    for run in runs:
        run.wait()
    assert outputs.tolist() == [[1] * 3 + [0] * 6, [0] * 3 + [1] * 6]


def test_a_batch_that_is_due_goes_before_planning_ahead():
    pool, done, entered, go_on = ThreadPool(1), [], threading.Event(), threading.Event()

    def noting(name):
        chain = Chain(np.full(4, 10**6))
        task = lambda *_: (entered.set(), go_on.wait(), done.append(name))  # noqa: E731
        add_python_stage(chain, task, Memory(np.zeros((4, 2), np.int64)))
        return chain.cut(pool, np.r_[0, 4])[0]

    ahead, due = noting("a"), noting("d")
    ahead.push(queue.AHEAD)
    entered.wait()
    due.push(queue.DUE)
    go_on.set()
    ahead.wait(), due.wait(), pool.close(60)
    assert "".join(done) == "addddaaa"


def test_a_run_on_a_closed_pool_is_an_error(pool):
    visits = np.zeros(5, np.int64)
    pool.close(60)
    with pytest.raises(PipelineError, match="closed"):
        counting_chain(5, address_of(visits)).start(pool).wait()
    assert not visits.any()


def test_a_block_is_lent_again_only_when_no_view_is_left():
    buffers = BufferPool()
    view = buffers.allocate(1 << 20)[64:].view(np.float32).reshape(-1, 4).T
    address = address_of(view) - 64
    exported = (ctypes.c_char * 4).from_buffer(view[0, :1])
    del view
    assert address_of(other := buffers.allocate(1 << 20)) != address
    del exported
    assert address_of(buffers.allocate(len(other))) == address
