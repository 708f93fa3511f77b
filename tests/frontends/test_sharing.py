"""Threads that share a pipeline, an iterator or a loader get each batch once."""

import copy
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import pipeline

from feedline import Pipeline, PipelineError, fn

THREADS, EACH = 4, 50
TOTAL = THREADS * EACH


@pytest.fixture(autouse=True)
def switching_often():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def together(work):
    """Return what `work(thread_number)` gives on threads that start at one moment."""
    barrier = threading.Barrier(THREADS)
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(lambda n: (barrier.wait(), work(n))[1], range(THREADS)))


def gathered(take):
    return sorted(n for part in together(lambda _: [take() for _ in range(EACH)]) for n in part)


def number(outputs):
    return outputs[0].as_array().item()


def read_numbers():
    return fn.readers.file(files=[__file__] * TOTAL, name="Reader")[1]


class Counting(Pipeline):
    definitions = fed = 0

    def define_graph(self):
        self.definitions += 1
        return fn.external_source(name="x")

    def iter_setup(self):
        self.feed_input("x", [np.int32(self.fed)])
        self.fed += 1


MAKERS = {
    "reader": lambda: pipeline(read_numbers, 1),
    "source": lambda: pipeline(lambda: fn.external_source(lambda i: np.int32([i])), 1),
    "iter_setup": lambda: Counting(1, 1),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_run_from_the_first_build(kind):
    pipe = MAKERS[kind]()
    assert gathered(lambda: number(pipe.run())) == list(range(TOTAL))
    assert getattr(pipe, "definitions", 1) == 1


@pytest.mark.parametrize("kind", MAKERS)
def test_scheduling_by_hand(kind):
    pipe = MAKERS[kind]()
    assert gathered(lambda: (pipe.schedule_run(), number(pipe.outputs()))[1]) == list(range(TOTAL))


@pytest.mark.parametrize("kind", MAKERS)
def test_more_runs_may_be_scheduled_than_the_queue_holds(kind):
    pipe = MAKERS[kind]()
    with pytest.raises(PipelineError, match=r"`schedule_run`|`feed_input`"):
        pipe.share_outputs()
    for _ in range(9):
        pipe.schedule_run()
    assert [number(pipe.share_outputs()) for _ in range(9)] == list(range(9))


def test_each_request_gets_its_own_answer():
    pipe = pipeline(lambda: fn.external_source(name="a") + fn.external_source(name="b"), 1)

    def ask(thread):
        requests = np.arange(EACH).reshape(-1, 1) + 1000 * thread
        return all(number(pipe.run(a=n, b=n)) == 2 * n for n in requests)

    assert all(together(ask))


def test_threads_feed_and_schedule_while_others_wait():
    pipe = pipeline(lambda: fn.external_source(name="x", blocking=True), 1)

    def work(thread):
        if thread < 2:
            return [number(pipe.run()) for _ in range(EACH)]
        for value in range(thread - 2, 2 * EACH, 2):
            pipe.schedule_run()
            pipe.feed_input("x", np.int32([value]))
        return []

    assert sorted(n for part in together(work) for n in part) == list(range(2 * EACH))


def test_an_iterator_keeps_its_epochs():
    plugin = pytest.importorskip("feedline.plugin.pytorch")
    iterator = plugin.DALIGenericIterator(pipeline(read_numbers, 1), ["n"], reader_name="Reader")
    for _ in range(2):
        loop = iter(iterator)
        parts = together(lambda _, loop=loop: list(iter(loop.__next__, None)))
        assert sorted(step[0]["n"].item() for part in parts for step in part) == list(range(TOTAL))


def test_a_loaders_loop_may_be_shared_and_each_loop_is_an_epoch():
    plugin = pytest.importorskip("feedline.plugin.pytorch")
    loader = plugin.Loader(pipeline(read_numbers, 1), ["n"], train=True)
    loop = iter(loader)
    assert gathered(lambda: next(loop)["n"].item()) == list(range(TOTAL))
    orders = together(lambda _: tuple(batch["n"].item() for batch in loader))
    assert all(sorted(order) == list(range(TOTAL)) for order in orders)
    assert len(set(orders)) == THREADS
    assert loader.epoch == 1 + THREADS


@pytest.fixture
def held():
    """Return a pipeline whose `define_graph` another thread is stuck in."""
    entered, go_on = threading.Event(), threading.Event()

    class Slow(Pipeline):
        def define_graph(self):
            if not entered.is_set():
                entered.set()
                go_on.wait()
            return fn.external_source(lambda i: np.int32([7]))

    pipe = Slow(1, 1)
    (builder := threading.Thread(target=pipe.build)).start()
    entered.wait()
    yield pipe
    go_on.set()
    builder.join()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_does_not_wait_for_its_parents_threads(held):
    if not (child := os.fork()):
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(60)
            os._exit(number(held.run()))
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_ctrl_c_ends_the_wait_for_a_turn(held):
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            held.run()
    finally:
        signal.signal(signal.SIGINT, usual)


def test_an_unbuilt_pipeline_can_still_be_copied():
    assert number(copy.deepcopy(Counting(1, 1)).run()) == 0
