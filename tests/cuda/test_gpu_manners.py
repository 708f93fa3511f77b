"""What the back end must leave alone: the user's streams, other GPUs, and graph captures."""

import gc
from concurrent.futures import ThreadPoolExecutor

import cupy
import numpy as np
import pytest
from cupy import cuda
from support import pipeline, samples
from test_gpu_streams import by_array_interface, by_copy, by_dlpack, flipping, values, wanted

from feedline import fn
from feedline._cuda import driver


def on_a_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@pytest.mark.parametrize("way", ["default stream", "use", "with"])
def test_a_cupy_array_is_copied_after_the_current_stream_has_written_it(way):
    def feed():
        pipe = pipeline(lambda: fn.external_source(name="x", device="gpu") + 0, exec_async=False)
        stream = cuda.Stream.null if way == "default stream" else cuda.Stream()
        stream.__enter__() if way == "with" else stream.use()
        pipe.feed_input("x", cupy.Native(values(0)))
        np.testing.assert_array_equal(samples(pipe.run()[0]), values(0))
        assert cuda.get_current_stream() is stream

    on_a_new_thread(feed)


@pytest.mark.parametrize("in_background", [False, True])
def test_a_rank_makes_a_context_only_on_its_own_gpu(counts, in_background):
    def rank():
        pipe = flipping(device_id=1, exec_async=in_background)
        for step in range(8):
            np.testing.assert_array_equal(samples(pipe.run()[0]), wanted(step))
        del pipe
        gc.collect()  # finalizers call CUDA too
        return cuda.current.context

    assert on_a_new_thread(rank) is None
    assert counts["selections of GPU 1"] and not counts["selections of GPU 0"]


def test_the_default_gpu_is_the_current_one(counts):
    with cuda.Device(1):
        assert flipping(exec_async=True).run()[0].device_id() == 1
        assert cuda.runtime.getDevice() == 1
    assert not counts["selections of GPU 0"]


def calls_that_break_a_capture(read):
    """The pipeline works ahead on another thread while the user captures on their stream."""
    pipe, stream, broken_by, copies = flipping(), cuda.Stream(), [], []
    for _ in range(12):
        with cuda.capturing(stream) as calls:
            on_a_new_thread(pipe.schedule_run)
        broken_by += calls
        copies.append(read(pipe.share_outputs()[0], stream))
        pipe.release_outputs()
    stream.synchronize()
    np.testing.assert_array_equal(copies, [wanted(step) for step in range(12)])
    return broken_by


@pytest.mark.parametrize("read", [by_copy, by_dlpack, by_array_interface])
def test_working_ahead_does_not_break_a_graph_capture(read):
    assert calls_that_break_a_capture(read) == []


def test_the_stand_in_notices_a_thread_that_is_not_relaxed(monkeypatch):
    monkeypatch.setattr(driver, "_RELAXED", 0)
    assert {"eventQuery", "malloc"} <= set(calls_that_break_a_capture(by_copy))
