"""What is computed when, and that the results do not depend on it."""

import contextlib
import sys
import threading
import tracemalloc
import weakref

import numpy as np
import pytest
from PIL import Image
from support import encode, photo

from feedline import PipelineError
from feedline._frontends.dynamic import evaluation, programs, uses
from feedline.experimental import dynamic as ndd


@pytest.fixture
def started(monkeypatch):
    """The operators of each job that is started."""
    jobs, start = [], programs.start

    def noting(job):
        jobs.append([use.node.schema.name for use, _ in job.structure.calls])
        return start(job)

    monkeypatch.setattr(programs, "start", noting)
    return jobs


@contextlib.contextmanager
def memory_below(size):
    programs._Memory.buffers.close()  # its idle blocks would hide a request
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < size
    finally:
        tracemalloc.stop()


def test_a_shape_costs_no_pixels_and_a_crop_only_its_own(tmp_path):
    Image.new("RGB", (3000, 2000), (10, 200, 30)).save(path := tmp_path / "large.jpg")

    def corner():
        image = ndd.imread(path)
        assert (image.shape, image.dtype, image.layout) == ((2000, 3000, 3), ndd.uint8, "HWC")
        return np.asarray(ndd.flip(image)[:16, :16])

    corner()  # kernels are loaded
    with memory_below(3000 * 2000):
        found = corner()
    np.testing.assert_array_equal(found, np.asarray(Image.open(path))[:16, :-17:-1])


def test_a_loop_is_planned_once(monkeypatch):
    plans, make_plan = [], programs.make_plan
    monkeypatch.setattr(programs, "make_plan", lambda *a: plans.append(a) or make_plan(*a))
    for height in range(5, 10):
        pixels = photo(height, 8)
        np.testing.assert_array_equal(np.asarray(ndd.flip(pixels) + 1), pixels[:, ::-1] + 1.0)
    assert len(plans) == 1
    vector = ndd.tensor(np.arange(100))
    assert [int(vector[index] * index) for index in range(100)] == [n * n for n in range(100)]
    assert len(plans) < 2 * uses.FEW_USES


def test_constants_that_compare_equal_are_told_apart():
    found = [np.asarray(ndd.tensor(np.uint8([1])) * value) for value in (1, 1.0, True, 0.0, -0.0)]
    assert [each.dtype.name for each in found[:3]] == ["int32", "float32", "uint8"]
    assert np.signbit(found[3:]).ravel().tolist() == [False, True]


def test_results_that_share_work_are_computed_together(started):
    def views():
        image = ndd.decoders.image(encode(photo(20, 20)))
        return ndd.flip(image), ndd.resize(image, size=5)

    for view in views():
        view.evaluate()
    assert started == [["decoders.image", "flip", "resize"]]
    with ndd.EvalMode.deferred:
        views()[0].evaluate()
    assert started[1:] == [["decoders.image", "flip"]]
    with ndd.EvalMode.sync_cpu:
        views()
    assert started[2:] == [["decoders.image"], ["flip"], ["resize"]]


def test_a_value_that_was_fused_away_is_stored_the_second_time(started):
    image = ndd.decoders.image(encode(pixels := photo(20, 20), "PNG"))
    for top in range(4):
        np.testing.assert_array_equal(np.asarray(image[top:]), pixels[top:])
    assert sum("decoders.image" in job for job in started) == 2


def test_draws_do_not_depend_on_the_mode_or_on_the_order_of_reading():
    def outputs(mode, order):
        with mode:
            rng, images = ndd.random.RNG(3), ndd.batch([photo(30, 40, n) for n in range(3)])
            crops = ndd.random_resized_crop(images, size=8, rng=rng)
            coins = ndd.random.coin_flip(batch_size=3, rng=rng)
            results = [crops, coins, ndd.noise.gaussian(ndd.flip(crops, horizontal=coins), rng=rng)]
            return {number: np.asarray(results[number]).tolist() for number in order}

    wanted = outputs(ndd.EvalMode.sync_full, [0, 1, 2])
    assert outputs(ndd.EvalMode.eager, [2, 1, 0]) == wanted
    assert outputs(ndd.EvalMode.deferred, [2, 0, 1]) == wanted


def test_an_error_names_its_own_line_and_spares_other_results():
    image = ndd.decoders.image(encode(photo(20, 20)))
    wrong, line = ndd.crop(image, crop=(50, 50)), sys._getframe().f_lineno
    assert ndd.flip(image).evaluate().shape == (20, 20, 3)
    for _ in range(2):
        with pytest.raises(PipelineError, match=rf"^dynamic.crop at \S+laziness.py:{line}: "):
            np.asarray(wrong + 1)


def test_a_file_is_read_at_the_call(tmp_path):
    (path := tmp_path / "a.png").write_bytes(encode(pixels := photo(5, 6), "PNG"))
    images = ndd.imread([path, str(path)])
    path.unlink()
    np.testing.assert_array_equal(np.asarray(images), [pixels, pixels])


def test_unread_results_do_not_pile_up_their_inputs():
    total, sums, buffers = ndd.tensor(0), [], []
    for number in range(1500):
        data = ndd.tensor([number, 1])
        buffers.append(weakref.ref(data._value))
        sums.append(ndd.reductions.sum(data))
        total = total + 1
    assert sum(buffer() is not None for buffer in buffers) <= evaluation.LONGEST_WAIT
    assert (int(total), [int(each) for each in sums]) == (1500, list(range(1, 1501)))


def test_a_context_evaluates_what_it_has_pending(started):
    with ndd.EvalContext(num_threads=3) as context, ndd.EvalMode.deferred:
        kept = [ndd.ones() for _ in range(evaluation.LONGEST_WAIT + 9)]
        assert ndd.EvalContext.current().num_threads == 3
    assert not started
    context.evaluate_all()
    assert len(started) == sum(map(int, kept)) == len(kept)


def test_threads_read_one_result_and_make_their_own():
    pixels = photo(60, 70)
    shared, found = [ndd.flip(ndd.flip(pixels)) for _ in range(30)], []

    def work():
        found.extend([np.array(ndd.flip(each)) for each in shared])

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    np.testing.assert_array_equal(found, [pixels[:, ::-1]] * 120)


def test_a_python_function_runs_at_the_call_and_may_call_operators():
    def countdown(value):
        return np.asarray(step(value - 1)) + 1 if value else value

    def step(value):
        return ndd.python_function(value, function=countdown)

    assert int(step(3)) == 3
    with pytest.raises(ZeroDivisionError):
        ndd.python_function(1, function=lambda _: 1 / 0)
