"""Tensors and batches: making them, reading them, and what later writes do not change."""

import copy
import io
import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from support import encode, photo, pipeline

from feedline import PipelineError, fn, types
from feedline.experimental import dynamic as ndd


def lists(batch):
    return [np.asarray(sample).tolist() for sample in batch]


def test_tensors_act_as_arrays_do():
    array = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
    tensor = ndd.tensor(array, layout="DHW")
    for index in (1, (..., -1), (slice(None), None, slice(None, None, -2)), (-1, 2, 3)):
        np.testing.assert_array_equal(np.asarray(tensor[index]), array[index], strict=True)
    assert [np.asarray(row).tolist() for row in tensor] == array.tolist()
    assert (len(tensor), int(tensor[1, 2, 3]), float(tensor[0, 0, 1] / 2)) == (2, 23, 0.5)
    assert [bool(tensor[0, 0, 0]), bool(tensor[0, 0, 1])] == [False, True]
    assert "abc"[tensor[0, 0, 2]] == "c"


def test_no_value_is_lost_in_conversion():
    assert lists(ndd.batch([1, 2.5])) == [1, 2.5]
    assert lists(ndd.batch([np.int8([-1]), np.uint8([255])])) == [[-1], [255]]
    assert np.asarray(ndd.tensor([1, 2**40])).tolist() == [1, 2**40]
    assert np.asarray(ndd.uint8([300.7, -2.5, 1.5])).tolist() == [255, 0, 2]
    assert np.asarray(ndd.as_tensor(np.arange(6, dtype=">i4")[::2])).tolist() == [0, 2, 4]


def test_choosing_samples():
    batch = ndd.batch([np.arange(size) for size in (1, 2, 3)])
    assert batch.select(slice(1, None)).shape == [(2,), (3,)]
    assert lists(batch.select([2, 0, 0]) + 1) == [[1, 2, 3], [1], [1]]
    assert batch.tensors[1:].as_batch().shape == [(2,), (3,)] and batch.select([]).shape == []
    with pytest.raises(IndexError):
        batch.select(3)
    with pytest.raises(TypeError, match="select"):
        batch[0]


MAKERS = {
    "copied": lambda array: (ndd.tensor(array), array),
    "viewed": lambda array: (ndd.as_tensor(array), array),
    "from torch": lambda array: (ndd.as_tensor(torch.from_numpy(array)), array),
    "bare": lambda array: (array, array),
    "exported early": lambda array: (own := ndd.tensor(array) + np.uint8(0), np.asarray(own)),
}


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("operator", [ndd.flip, ndd.copy])
def test_a_write_to_the_source_does_not_reach_a_result(make, operator):
    pixels = photo(6, 7)
    wanted = pixels[:, ::-1].copy() if operator is ndd.flip else pixels.copy()
    source, memory = MAKERS[make](pixels)
    result = operator(source)
    memory[:] = 0
    np.testing.assert_array_equal(np.asarray(result), wanted)


@pytest.mark.parametrize("export", [np.asarray, ndd.Tensor.torch, torch.from_dlpack])
def test_a_write_through_an_export_reaches_only_its_tensor(export):
    source = ndd.tensor([1, 2]) * 1
    early = ndd.reshape(source, shape=[2, 1]).evaluate()
    pending, twin, moved = source + 10, ndd.tensor(source), source.gpu()
    export(source)[0] = 7
    after = source + 10
    export(source)[1] = 8
    found = [np.ravel(x.cpu()).tolist() for x in (early, pending, twin, moved, after, source)]
    assert found == [[1, 2], [11, 12], [1, 2], [1, 2], [17, 12], [7, 8]]


def test_a_batch_and_its_samples_are_apart():
    batch = ndd.batch(np.int32([[1, 2], [3, 4]]))
    first, doubled = batch.select(0), batch * 2
    batch.torch()[:] = 0
    second = batch.select(1)
    batch.torch()[:] = 5
    assert [np.asarray(x).tolist() for x in (first, second)] == [[1, 2], [0, 0]]
    assert lists(doubled) == [[2, 4], [6, 8]]


def test_views_share_memory_and_copies_do_not():
    array = np.zeros((2, 3), np.float32)
    assert np.shares_memory(np.asarray(ndd.as_tensor(array, layout="HW")), array)
    assert np.shares_memory(ndd.as_batch(array).torch().numpy(), array)
    assert not np.shares_memory(ndd.as_batch(array).torch(copy=True).numpy(), array)
    assert not np.shares_memory(np.asarray(ndd.tensor(array)), array)
    result = ndd.batch(array) + 1
    assert result.torch().data_ptr() == ndd.as_tensor(result).torch().data_ptr()


@pytest.mark.parametrize("twin", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copying_a_pending_result(twin):
    batch = twin(ndd.batch([np.zeros(1), np.zeros(2)], layout="t") + 1)
    assert (lists(batch), batch.layout, batch.dtype) == ([[1], [1, 1]], "t", ndd.float64)
    assert twin(ndd.tensor(types.INTERP_CUBIC)).dtype == ndd.InterpType


def test_to_and_from_pipelines():
    batch = ndd.batch([np.int32([1]), np.int32([2, 3])], layout="t") * 2
    (output,) = pipeline(lambda: fn.external_source(lambda: batch) + 1).run()
    assert (lists(ndd.as_batch(output) + 1), ndd.copy(output).layout) == ([[4], [6, 8]], "t")


def test_calls_made_while_a_pipeline_is_defined_stay_out_of_it():
    def graph():
        return fn.zeros(shape=int(ndd.reductions.sum(ndd.ones(shape=3))))

    assert pipeline(graph).run()[0].shape() == [(3,), (3,)]


@pytest.mark.parametrize(
    ("call", "fault", "message"),
    [
        (lambda b: ndd.cat(b, ndd.batch([1])), ValueError, "different batch sizes"),
        (lambda b: ndd.copy(b, batch_size=3), ValueError, "different batch sizes"),
        (lambda b: ndd.reductions.sum(b, axes=b), TypeError, "not a batch"),
        (lambda b: ndd.random.uniform(b, seed=1), TypeError, "rng="),
        (lambda b: ndd.flip(b, horizonal=1), TypeError, "Did you mean `horizontal`"),
        (lambda b: b + None, TypeError, "got None"),
    ],
)
def test_a_wrong_call_fails_at_once_with_its_line(call, fault, message):
    with pytest.raises(fault, match=rf"test_dynamic_values.py:\d+: .*{message}"):
        call(ndd.batch([1, 2]))


def test_a_ragged_batch_is_no_tensor_unless_padded():
    batch = ndd.batch([np.int32([1]), np.int32([2, 3])])
    with pytest.raises(PipelineError, match=r"\(1,\) and \(2,\)"):
        batch.torch()
    assert batch.torch(pad=True).tolist() == [[1, 0], [2, 3]]


def shown(value):
    return np.asarray(Image.open(io.BytesIO(value._repr_png_())))


def test_a_notebook_shows_images():
    pixels = photo(40, 50)
    np.testing.assert_array_equal(shown(ndd.decoders.image(encode(pixels, "PNG"))), pixels)
    red = np.full((8, 8, 3), (200, 10, 10), np.uint8)
    normalized = ndd.crop_mirror_normalize(ndd.batch([red] * 6), mean=[90, 50, 30], std=[60.0])
    grid = shown(normalized)
    assert (grid == red[0, 0]).all(axis=2).sum() == 6 * 224 * 224
    assert ndd.tensor(np.zeros((20, 20)))._repr_png_() is ndd.batch([1])._repr_png_() is None


def test_the_text_of_a_large_batch_is_short():
    text = repr(ndd.zeros(shape=(100, 100), batch_size=500))
    assert "num_samples=500" in text and len(text) < 1000
