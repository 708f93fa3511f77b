import numpy as np
import paddle
import pytest
from numbered import flat, numbers
from support import pipeline

from feedline import PipelineError, fn
from feedline.plugin import paddle as plugin
from feedline.tensors import TensorListCPU

RAGGED = [
    np.arange(12, dtype="f").reshape(2, 3, 2),
    np.ones((1, 2, 2), "f"),
    np.ones((1, 1, 2), "f"),
]


def test_partial_epochs_stay_intact_and_feed_paddle():
    def graph():
        labels = numbers(5, pad_last_batch=True)
        return (labels * 0.5).gpu(), labels

    iterator = plugin.DALIClassificationIterator(
        pipeline(graph), reader_name="Reader", last_batch_policy=plugin.LastBatchPolicy.PARTIAL
    )
    steps = [step for _ in range(2) for (step,) in iterator]
    assert [flat(np.array(step["label"])) for step in steps] == [[0, 1], [2, 3], [4]] * 2
    assert [float(paddle.to_tensor(step["data"]).sum()) for step in steps] == [0.5, 2.5, 2] * 2


def test_levels_of_detail():
    def first(levels):
        pipe = pipeline(lambda: fn.external_source(lambda: RAGGED), 3)
        policy = plugin.LastBatchPolicy.PARTIAL
        iterator = plugin.DALIGenericIterator(pipe, [("x", levels)], 2, last_batch_policy=policy)
        return next(iterator)[0]["x"]

    tensor = first(2)
    assert tensor.lod() == [[0, 2, 3], [0, 3, 6, 8]]
    np.testing.assert_array_equal(tensor, np.vstack([s.reshape(-1, 2) for s in RAGGED[:2]]))
    clipped = plugin.lod_tensor_clip(tensor, 1)
    assert (clipped.lod(), flat(np.array(clipped))) == ([[0, 2], [0, 3, 6]], list(range(12)))
    for levels, message in {0: "level of detail", 1: "must agree", 4: "no 4 levels"}.items():
        with pytest.raises(PipelineError, match=message):
            first(levels)


def test_helpers():
    batch = TensorListCPU(RAGGED)
    assert plugin.recursive_length(batch, 3) == [[3], [2, 1, 1], [3, 3, 2, 1]]
    assert plugin.recursive_length(batch[0], 2) == [[2], [3, 3]]
    tensor = paddle.framework.core.DenseTensor()
    tensor._set_dims([2, 3, 2])
    address = tensor._mutable_data(paddle.CPUPlace(), plugin.to_paddle_type(batch))
    plugin.feed_ndarray(batch[0], address)
    np.testing.assert_array_equal(tensor, RAGGED[0])
    with pytest.raises(PipelineError, match="UINT16"):
        plugin.to_paddle_type(TensorListCPU(np.zeros((1, 1), np.uint16)))


def test_sample_ids_of_a_partial_batch():
    iterator = plugin.DALIGenericIterator(
        pipeline(lambda: numbers(3)),
        ["n"],
        reader_name="Reader",
        last_batch_policy=plugin.LastBatchPolicy.PARTIAL,
        sample_ids="number",
    )
    assert [step["sample_id"].tolist() for (step,) in iterator] == [[0, 1], [2]]
