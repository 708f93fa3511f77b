"""Parallel external sources, on real processes."""

import gc
import multiprocessing
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from multiprocessing.connection import Connection
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from support import assert_same, pipeline, samples

from feedline import PipelineError, fn

# Python 3.12 warns of any fork in a process with threads, and JAX does once it has been used.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def parallel(source, batch_size=4, workers=2, settings=None, **arguments):
    def graph():
        return fn.external_source(source, **{"parallel": True, "batch": False, **arguments})

    return pipeline(graph, batch_size, py_num_workers=workers, **settings or {})


def step(pipe):
    return pipe.run()[0].as_array().tolist()


def ragged(info):
    """Sizes on both sides of what fits in a message, in an epoch that ends inside a batch."""
    if info.idx_in_epoch >= 23:
        raise StopIteration
    random = np.random.default_rng([info.epoch_idx, info.idx_in_epoch])
    rows = random.choice([0, 1, 40, 400 * (1 + info.iteration) ** 2])
    return random.random((rows, 3), np.float32), np.int8(info.idx_in_batch)


def epochs(pipe, count):
    got = []
    for _ in range(count):
        with pytest.raises(StopIteration):
            while True:
                got.append(pipe.run())
        pipe.reset()
    return [sample for outputs in got for batch in outputs for sample in samples(batch)]


@pytest.mark.parametrize(("workers", "depth"), [(1, None), (3, 1), (3, 4), (6, None)])
def test_workers_give_what_the_calling_process_would(workers, depth):
    wanted = epochs(parallel(ragged, 5, num_outputs=2, parallel=False), 3)
    pipe = parallel(ragged, 5, workers, num_outputs=2, prefetch_queue_depth=depth)
    assert_same(epochs(pipe, 3), wanted)
    assert len(wanted) == 3 * 23 * 2
    assert min(pipe.external_source_shm_statistics()["capacities"]) > 4096


@pytest.mark.parametrize("batch", [False, True])
def test_every_worker_takes_part(batch):
    pipe = parallel(lambda _: [os.getpid()] * 4, workers=3, batch=batch)
    processes = set(np.ravel([step(pipe) for _ in range(3)]))
    assert len(processes - {os.getpid()}) == 3


def test_an_iterator_keeps_its_place_when_another_source_ends_the_epoch():
    def two_batches(number):
        if number == 2:
            raise StopIteration
        return [number]

    def graph():
        counting = fn.external_source(iter(range(99)), parallel=True, batch=False)
        return counting, fn.external_source(two_batches, parallel=True)

    got = epochs(pipeline(graph, 1, py_num_workers=2), 3)
    assert (got[::2], got[1::2]) == ([0, 1, 2, 3, 4, 5], [0, 1] * 3)


def test_large_samples_before_an_exception_are_kept():
    items = iter([0, 1, None, 2, 3])

    def source():
        return np.full(5000, next(items) + 1)

    pipe = parallel(source)
    with pytest.raises(TypeError, match="NoneType"):
        pipe.run()
    assert step(pipe) == [[number] * 5000 for number in (1, 2, 3, 4)]


@needs_fork
def test_exceptions_keep_their_class_and_contents():
    class Offline(Exception):
        def __init__(self, host, *, retries):
            super().__init__(f"{host} is offline")
            self.retries, self.lock = retries, threading.Lock()

    faults = [
        Offline("store", retries=3),
        FileNotFoundError(2, "No such file", "7.jpg"),
        UnicodeDecodeError("utf-8", b"\xff", 0, 1, "invalid"),
        KeyError("label"),
    ]
    for fault in reversed(faults):

        def source(info, fault=fault):
            if info.idx_in_epoch == 7:
                raise fault
            return info.idx_in_epoch

        pipe = parallel(source)
        assert step(pipe) == [0, 1, 2, 3]
        with pytest.raises(type(fault)) as caught:
            pipe.run()
        assert str(caught.value) == str(fault)
        assert "in source" in str(caught.value.__cause__)
    assert caught.value.retries == 3


def test_pieces_from_different_workers_must_agree():
    pipe = parallel(lambda info: np.zeros(2, "u1" if info.idx_in_batch < 2 else "f4"))
    with pytest.raises(PipelineError, match=r"test_workers.py.*1-D float32, 1-D uint8"):
        pipe.run()


@needs_fork
@pytest.mark.parametrize(
    ("end", "message"),
    [(lambda: os.kill(os.getpid(), signal.SIGKILL), "signal 9"), (lambda: os._exit(3), "status 3")],
)
def test_a_dead_worker_is_an_error(end, message):
    pipe = parallel(lambda info: end() if info.idx_in_epoch == 19 else 0)
    for _ in range(2):
        with pytest.raises(PipelineError, match=f"test_workers.py.*worker process.*{message}"):
            for _ in range(6):
                pipe.run()


@pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="counts those segments in /proc")
def test_nothing_is_left_behind():
    def resources():
        gc.collect()
        segments = Path("/proc/self/maps").read_text().count("memfd:feedline")
        return len(os.listdir("/proc/self/fd")), segments, len(multiprocessing.active_children())

    def stalling(info):
        time.sleep(60 * (info.iteration > 1))
        return np.zeros(9000)

    before, pipe = resources(), parallel(stalling)
    pipe.run()
    assert all(np.greater(resources(), before))
    del pipe
    assert resources() == before


@pytest.mark.parametrize("pickler", [None, (cloudpickle, {"protocol": 4})])
def test_spawned_workers_take_closures_and_return_local_exceptions(pickler):
    class Done(Exception):
        pass

    offset = 40

    def source(number):
        if number:
            raise Done(number)
        return np.full((1, 2000), offset)

    settings = {"py_start_method": "spawn", "py_callback_pickler": pickler}
    pipe = parallel(source, workers=1, batch=True, settings=settings)
    assert step(pipe) == [[40] * 2000]
    with pytest.raises(Done, match="1"):
        pipe.run()


def test_settings_that_cannot_work():
    with pytest.raises(PipelineError, match="positive `py_num_workers`"):
        parallel(ragged, workers=0).build()
    settings = {"py_start_method": "spawn", "py_callback_pickler": pickle}
    with pytest.raises((pickle.PicklingError, AttributeError), match="must be pickled"):
        parallel(lambda info: 0, settings=settings).build()


SCRIPT = """
import os, signal, sys, threading, time
import feedline
from feedline import fn, pickling

LOCK = threading.Lock()  # which cannot be pickled

def by_name(info):
    with LOCK:
        time.sleep(60 * (info.iteration > 1))
        return os.getpid()

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it

    @pickling.pickle_by_value
    def by_value(info):
        return 7

    pipe = feedline.Pipeline(1, 1, py_start_method=sys.argv[1])
    options = {"batch": False, "parallel": True}
    pipe.set_outputs(*(fn.external_source(f, **options) for f in (by_value, by_name)))
    print(*(batch.as_array()[0] for batch in pipe.run()), flush=True)
    pipe.run()
"""


@needs_fork
@pytest.mark.parametrize(
    ("start_method", "stop"),
    [("spawn", lambda pid: os.killpg(pid, signal.SIGINT)), ("fork", lambda pid: os.kill(pid, 9))],
    ids=["ctrl-c", "parent-killed"],
)
def test_stalled_workers_end_with_their_parent(tmp_path, start_method, stop):
    (script := tmp_path / "train.py").write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, script, start_method]
    with subprocess.Popen(command, start_new_session=True, **pipes) as parent:
        value, worker = map(int, parent.stdout.readline().split())
        stop(parent.pid)
        _, errors = parent.communicate(timeout=30)  # the worker holds these pipes while it lives
    assert (value, worker == parent.pid) == (7, False)
    assert errors.count("Traceback") == (start_method == "spawn")


@needs_fork
def test_workers_draw_apart_from_the_global_generators_and_repeatably():
    torch = pytest.importorskip("torch")

    def draws():
        np.random.seed(0), torch.manual_seed(0)
        pipe = parallel(
            lambda i: [np.array([np.random.rand(), torch.rand(()).item()])], 1, 3, batch=True
        )
        return [step(pipe)[0] for _ in range(6)]

    first = draws()
    assert len(np.unique(first)) == 12
    assert draws() == first


@needs_fork
def test_a_worker_keeps_a_file_whose_number_an_old_pipeline_has_just_freed(monkeypatch):
    """The collector may close a pipeline on any thread, and so in the middle of a fork."""
    close, freed, may_return = Connection._close, queue.SimpleQueue(), threading.Event()

    def close_and_stall(connection):
        if threading.current_thread() is not closer or may_return.is_set():
            return close(connection)
        with open(__file__) as file:
            freed.put(os.dup2(file.fileno(), connection.fileno()))
        may_return.wait()

    old = [parallel(lambda info: np.int32(0), workers=1)]
    old[0].run()
    closer = threading.Thread(target=lambda: (old.clear(), gc.collect()))
    monkeypatch.setattr(Connection, "_close", close_and_stall)
    closer.start()
    try:
        with open(freed.get(timeout=60)) as file:
            number = file.fileno()
            pipe = parallel(lambda info: np.int64(os.fstat(number).st_ino), 1, 1)
            assert step(pipe) == [os.stat(__file__).st_ino]
    finally:
        may_return.set()
        closer.join()
