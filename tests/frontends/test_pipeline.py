"""Defining, running and ending pipelines, and the tensors that they return."""

import ctypes
import gc
import json
import multiprocessing
import threading
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, encode, photo, pipeline, run, samples

import feedline
from feedline import PipelineError, fn, ops, types
from feedline.tensors import TensorCPU, TensorListCPU


@pytest.fixture
def paths(tmp_path):
    for number in range(10):
        (tmp_path / f"{number}.jpg").write_bytes(encode(photo(200, 210, number)))
    return sorted(tmp_path.iterdir())


def training(paths, **settings):
    def graph():
        encoded, label = fn.readers.file(files=paths, random_shuffle=True, name="reader")
        image = fn.resize(fn.decoders.image_random_crop(encoded), size=(120, 120))
        return fn.crop_mirror_normalize(image, mirror=fn.random.coin_flip()), label

    return pipeline(graph, 4, **settings)


def drawing(paths, **settings):
    def graph():
        label = fn.readers.file(files=paths, random_shuffle=True)[1]
        return label, fn.random.uniform(range=(0, 1000), dtype=types.INT32)

    return pipeline(graph, 4, **settings)


def arrays(pipe, steps):
    return [batch.as_array() for _ in range(steps) for batch in pipe.run()]


def test_the_three_ways_to_define_a_graph_agree():
    def graph():
        return fn.random.uniform(shape=3) * 2

    class Subclass(feedline.Pipeline):
        def define_graph(self):
            return ops.random.Uniform(shape=3)() * 2

    with feedline.Pipeline(2, seed=1) as scoped:
        scoped.set_outputs(graph())
    first, *others = (arrays(p, 2) for p in (pipeline(graph), Subclass(2, seed=1), scoped))
    assert not np.array_equal(*first)
    for other in others:
        assert_same(other, first)


@pytest.mark.parametrize(
    "settings",
    [
        {"num_threads": 7},
        {"prefetch_queue_depth": 5},
        {"exec_async": False, "exec_pipelined": False},
    ],
)
def test_held_batches_depend_on_the_seed_alone(paths, settings):
    held = arrays(training(paths, **settings), 12)
    pipe = training(paths)
    assert_same(held, [batch.as_array().copy() for _ in range(12) for batch in pipe.run()])


def test_the_batch_after_an_error_is_intact(paths):
    wanted = arrays(training(paths, prefetch_queue_depth=1), 5)
    paths[wanted[1][0, 0]].write_bytes(b"junk")
    pipe = training(paths)
    with pytest.raises(
        PipelineError, match=r"random_crop at .*test_pipeline.py:\d+: cannot decode"
    ):
        pipe.run()
    assert_same(arrays(pipe, 1), wanted[2:4])


def test_threads_end_with_their_pipeline(paths):
    gc.collect()
    before = set(threading.enumerate())
    pipe = training(paths)
    batch = pipe.run()[0]
    started, wanted = set(threading.enumerate()) - before, batch.as_array().copy()
    del pipe
    for thread in started:
        thread.join(30)
    assert started and not any(thread.is_alive() for thread in started)
    assert_same([batch.as_array()], [wanted])


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_forked_children(paths):
    used, unused = training(paths), training(paths)
    wanted = arrays(used, 1)
    unused.build()

    def child():
        assert_same(arrays(unused, 1), wanted)
        with pytest.raises(PipelineError, match="parent process"):
            used.run()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(60)
    assert process.exitcode == 0


def test_checkpoints_resume_at_any_step(paths):
    pipe = training(paths, enable_checkpointing=True, seed=None)
    history = [(pipe.checkpoint(), arrays(pipe, 1)) for _ in range(7)]
    for checkpoint, wanted in history:
        assert_same(arrays(training(paths, checkpoint=checkpoint, num_threads=1), 1), wanted)


@pytest.mark.parametrize(
    ("version", "samples"), [(1, [[3, 4, 1, 0], [8, 9, 7, 6]]), (2, [[3, 0, 7, 5], [4, 2, 9, 8]])]
)
def test_a_checkpoint_stored_by_each_version(paths, version, samples):
    """It was taken after three batches. The expected samples are those that came next."""
    stored = (Path(__file__).parents[1] / "data" / f"checkpoint-{version}.json").read_bytes()
    resumed = arrays(drawing(paths, checkpoint=stored, seed=None), 2)
    assert [labels.ravel().tolist() for labels in resumed[::2]] == samples
    # Draws may change between releases, but they go on from the stored seed and place.
    assert_same(resumed[1::2], arrays(drawing(paths, seed=77), 5)[7::2])


def test_checkpoints_of_something_else_are_refused(paths):
    stored = training(paths, enable_checkpointing=True).checkpoint()
    newer = json.dumps(json.loads(stored) | {"version": 99})
    for other, message in (
        (training(paths[1:], checkpoint=stored), "is for the datasets"),
        (training(paths[::-1], checkpoint=stored), "is for the datasets"),
        (pipeline(fn.random.coin_flip, 4, checkpoint=stored), "is for the operators"),
        (
            training(paths, checkpoint=stored.replace(b'"iteration": 0', b'"iteration": 8')),
            "damaged",
        ),
        (training(paths, checkpoint=stored[:-9]), "damaged"),
        (training(paths, checkpoint=newer), "not 99"),
    ):
        with pytest.raises(PipelineError, match=message):
            other.build()


@pytest.mark.parametrize(
    ("define", "error", "message"),
    [
        (lambda x: fn.flip(x, horizontl=1), TypeError, "Did you mean `horizontal`"),
        (lambda x: fn.flip(x, horizontal="x"), TypeError, "`horizontal` takes an int, or a Data"),
        (lambda x: fn.cast(x), TypeError, "`dtype` is required"),
        (lambda x: fn.flip(x, x), PipelineError, "takes 1 inputs; got 2"),
        (lambda x: fn.flip(x, device="tpu"), PipelineError, "'tpu'"),
        (lambda x: x["a"], TypeError, "an index is an int"),
    ],
)
def test_bad_arguments_name_the_users_line(define, error, message):
    with pytest.raises(error, match=rf" at .*test_pipeline.py:\d+: .*{message}"):
        define(fn.external_source(name="input"))


def test_compose_and_old_spellings():
    steps = ops.Compose(
        [ops.nvJPEGDecoder(device="mixed"), ops.CropMirrorNormalize(output_dtype=types.INT16)]
    )
    picture = photo(5, 6)
    assert_same(run(steps, [encode(picture, "PNG")]), [np.int16(picture.transpose(2, 0, 1))])


def test_outputs_are_shared_without_a_copy(paths):
    batch = training(paths).run()[0]
    views = batch.as_array(), np.from_dlpack(batch), np.asarray(batch.as_tensor()), batch.at(0)
    assert {view.ctypes.data for view in views} == {batch.data_ptr()}
    assert batch.data_ptr() % 64 == 0
    assert (batch[0].layout(), batch.as_tensor().layout()) == ("CHW", "NCHW")
    assert Path(batch[0].get_property("source_info")) in paths


def test_tensor_methods():
    values = np.float32([[[1.5], [-2]]])
    tensor = TensorCPU(values, "ABC")
    assert [tensor.squeeze(1), tensor.squeeze(-1), tensor.layout()] == [False, True, "AB"]
    assert [tensor.squeeze(), tensor.squeeze(), tensor.shape()] == [True, False, [2]]
    batch = TensorListCPU.from_dlpack_list([values[0], values[0, :1]], "HW")
    copied = np.zeros(3, np.float32)
    batch.copy_to_external(ctypes.c_void_p(copied.ctypes.data))
    assert copied.tolist() == [1.5, -2, 1.5]
    batch.reinterpret(types.INT32)
    assert_same(samples(batch)[:1], values.view(np.int32))
    with pytest.raises(PipelineError, match="size is different"):
        batch.reinterpret(types.UINT8)
    batch.reset()
    assert len(batch) == 0
