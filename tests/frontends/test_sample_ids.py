"""Iterators that say which samples a step holds."""

import numpy as np
import pytest
from records import write_recordio
from support import pipeline

from feedline import PipelineError, fn
from feedline.plugin.base_iterator import LastBatchPolicy

pytorch = pytest.importorskip("feedline.plugin.pytorch")


def test_names_follow_their_samples_through_branches_and_a_partial_batch(tmp_path):
    for number in range(7):
        (tmp_path / f"{number}.jpg").write_bytes(bytes([number]))

    def graph():
        data, _ = fn.readers.file(file_root=str(tmp_path), random_shuffle=True, name="files")
        if fn.random.coin_flip():
            data = fn.copy(data)
        return fn.random.uniform(), data

    steps = pytorch.DALIGenericIterator(
        pipeline(graph, 3, enable_conditionals=True),
        ["noise", "data"],
        reader_name="files",
        last_batch_policy=LastBatchPolicy.PARTIAL,
        sample_ids="name",
    )
    pairs = [pair for (s,) in steps for pair in zip(s["sample_id"], s["data"], strict=True)]
    assert sorted((name, int(data)) for name, data in pairs) == [
        (str(tmp_path / f"{number}.jpg"), number) for number in range(7)
    ]


def test_numbers_are_those_of_the_whole_dataset_and_of_substitutes(tmp_path):
    files = write_recordio(tmp_path / "set", [(number, b"x") for number in range(8)])
    damaged = bytearray((tmp_path / "set.rec").read_bytes())
    damaged[len(damaged) // 8 * 5] = 0
    (tmp_path / "set.rec").write_bytes(damaged)

    def shard(number):
        options = {"shard_id": number, "num_shards": 2, "name": "records"}
        return pipeline(lambda: fn.readers.mxnet(**files, **options), 4, on_error="skip")

    steps = pytorch.DALIClassificationIterator(
        [shard(0), shard(1)], reader_name="records", sample_ids="number"
    )
    first, second = next(steps)
    assert first["sample_id"].tolist() == [0, 1, 2, 3]
    assert second["sample_id"].tolist() == second["label"].ravel().tolist() != [4, 5, 6, 7]


def test_refusals():
    pipe = pipeline(lambda: fn.external_source([np.int32([1, 2])], cycle=True))
    with pytest.raises(PipelineError, match="comes from a reader"):
        next(pytorch.DALIGenericIterator(pipe, ["data"], sample_ids="name"))
    with pytest.raises(PipelineError, match='"name" or "number"'):
        pytorch.DALIGenericIterator(pipe, ["data"], sample_ids=True)
    with pytest.raises(PipelineError, match="no output can be named"):
        pytorch.DALIGenericIterator(pipe, ["sample_id"], sample_ids="name")
