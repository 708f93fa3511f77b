"""`readers.dataset`, and the strings and dicts that any source may give."""

import gc
import multiprocessing
import os

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from support import assert_same, photo, pipeline, samples

from feedline import PipelineError, fn, types
from feedline._core.data.text import texts_of
from feedline.plugin.pytorch import Loader

EITHER_WAY = pytest.mark.parametrize("parallel", [False, True])


class Made:
    def __init__(self, make, count=10):
        self.make, self.count = make, count

    def __len__(self):
        return self.count

    def __getitem__(self, number):
        assert type(number) is int
        return self.make(number)


def reading(dataset, batch_size=4, settings=(), **options):
    def graph():
        nodes = fn.readers.dataset(dataset, **options)
        return tuple(nodes.values()) if isinstance(nodes, dict) else nodes

    return pipeline(graph, batch_size, py_num_workers=3, **dict(settings))


def values(pipe):
    return [texts_of(batch._batch) or samples(batch) for batch in pipe.run()]


@EITHER_WAY
def test_every_kind_of_value(parallel):
    def item(n):
        grey = Image.fromarray(photo(50 + n, 60)).convert("L")
        return {"unused": None, "t": torch.full((2,), n), "i": grey, "s": "é" * n, "b": b"x" * n}

    pipe = reading(Made(item), keys=["s", "b", "t", "i"], parallel=parallel)
    texts, data, tensors, images = values(pipe)
    assert texts == ["", "é", "éé", "ééé"]
    assert_same(data, [np.full(n, ord("x"), np.uint8) for n in range(4)])
    assert_same(tensors, [np.full(2, n) for n in range(4)])
    assert_same(images, [np.asarray(item(n)["i"])[..., None] for n in range(4)])
    assert pipe.run()[3].layout() == "HWC"


def test_arrays_lists_and_tables():
    assert_same(values(reading(np.eye(4)))[0], list(np.eye(4)))
    assert values(reading([{"a": 1, "b": "x"}], 1, num_outputs=2)) == [[1], ["x"]]
    table = pd.DataFrame({"n": [7, 8], "x": [0.5, 1.5], "name": ["a", "b"]}, index=[1, 0])
    numbers, names = values(reading(table, 2, keys=["n", "name"]))
    assert_same(numbers, [7, 8])
    assert names == ["a", "b"] and values(reading(table["x"], 2)) == [[0.5, 1.5]]


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_give_the_same_shuffled_shards_and_resume(start):
    dataset = Made(lambda n: (np.full(3000, n), os.getpid()), 23)
    options = {"num_outputs": 2, "random_shuffle": True, "shard_id": 1, "num_shards": 2}
    plain = reading(dataset, **options)
    settings = {"py_start_method": start, "enable_checkpointing": True}
    pipe = reading(dataset, 4, settings, parallel=True, **options)
    for step in range(12):
        if step == 5:
            settings["checkpoint"] = pipe.checkpoint()
            pipe = reading(dataset, 4, settings, parallel=True, **options)
        arrays, processes = values(pipe)
        assert_same(arrays, values(plain)[0])
        assert len(set(map(int, processes)) - {os.getpid()}) == 3


def test_a_parallel_part_of_a_mix():
    def graph():
        parts = [fn.readers.dataset(Made(lambda _: os.getpid()), parallel=p) for p in (True, False)]
        return fn.readers.mix(parts)

    processes = np.array(values(pipeline(graph, 20))[0])
    assert (processes == os.getpid()).sum() == 10


def test_the_classes_of_a_hugging_face_dataset():
    datasets = pytest.importorskip("datasets")
    features = datasets.Features(kind=datasets.ClassLabel(names=["common", "rare"]))
    data = datasets.Dataset.from_dict({"kind": [0] * 18 + [1] * 2}, features)
    loader = Loader(reading(data, 20, keys="kind", weights="balanced"), train=True)
    assert loader.classes == ["common", "rare"] and [kinds.sum() for (kinds,) in loader] == [10]


@EITHER_WAY
def test_a_bad_item_is_named_or_skipped(parallel):
    dataset = Made(lambda n: None if n == 7 else n + 0 // (n - 2))
    with pytest.raises(PipelineError, match="item 2 of Made: ZeroDivisionError") as caught:
        reading(dataset, parallel=parallel).run()
    assert "division" in str(caught.value.__cause__)
    pipe = reading(dataset, 5, {"on_error": "skip"}, parallel=parallel)
    for _ in range(3):
        seen = values(pipe)[0] + values(pipe)[0]
        assert [n for place, n in enumerate(seen) if n == place] == [0, 1, 3, 4, 5, 6, 8, 9]
    assert [each.source for each in pipe.skipped] == ["item 2 of Made", "item 7 of Made"]


def test_workers_end_with_their_pipeline_and_a_dead_one_is_reported():
    before = set(multiprocessing.active_children())
    pipe = reading(Made(lambda n: os._exit(3) if n == 5 else n), parallel=True)
    with pytest.raises(PipelineError, match="exited with status 3"):
        pipe.run(), pipe.run()
    pipe = reading(range(10), 4, {"on_error": "skip"}, parallel=True)
    pipe.run()
    workers = set(multiprocessing.active_children()) - before
    del pipe
    gc.collect()
    assert workers and not workers & set(multiprocessing.active_children())


@pytest.mark.parametrize(
    ("dataset", "options", "message"),
    [
        (iter([1]), {}, "a length and indexing"),
        ([], {}, "has no items"),
        ([(1, 2)], {}, "num_outputs=2"),
        ([(1, 2)], {"num_outputs": 3}, "must give 3 outputs"),
        ([{"a": 1}], {}, r"\['a'\]: name those that you want in `keys`"),
        ([{"a": 1}], {"keys": "b"}, "gave no 'b'"),
        ([{"a": 1, "b": 2}, {"b": 2, "a": 1}], {"num_outputs": 2}, "at item 1, .* `keys`"),
        ([1, 0.5], {}, "at item 1, a batch needs samples of one type"),
        (["a", b"a"], {}, "both strings and other samples"),
    ],
)
def test_mistakes_are_not_skipped(dataset, options, message):
    with pytest.raises(PipelineError, match=rf"readers\.dataset at .*{message}"):
        reading(dataset, 2, {"on_error": "skip"}, **options).run()


ROWS = [{"text": "é" * n, "n": np.int32(n), "more": None} for n in range(4)]
COLUMNS = {"n": np.arange(4, dtype=np.int32), "text": np.array([row["text"] for row in ROWS])}


@EITHER_WAY
@pytest.mark.parametrize(
    ("source", "batch"),
    [(ROWS, False), (lambda i: ROWS[i.idx_in_batch], False), ([ROWS], True), ([COLUMNS], True)],
)
def test_external_sources_of_dicts_and_strings(source, batch, parallel):
    def graph():
        options = {"batch": batch, "parallel": parallel, "dtype": {"n": types.INT32}}
        row = fn.external_source(source, keys=["text", "n"], **options)
        return row["text"], row["n"]

    assert values(pipeline(graph, 4, py_num_workers=2)) == [["", "é", "éé", "ééé"], [0, 1, 2, 3]]


def test_fed_strings_name_files_and_pass_through_branches():
    def graph():
        names = fn.external_source(name="names")
        if fn.external_source(name="keeps"):
            chosen = names
        else:
            chosen = fn.decoders.text(fn.io.file.read(names))
        return chosen, fn.pad(names), names[:9000]

    pipe = pipeline(graph, 2, enable_conditionals=True)
    chosen, padded, cut = pipe.run(names=[__file__] * 2, keeps=np.array([False, True]))
    assert [text[:20] for text in texts_of(chosen._batch)] == ['"""' + __doc__[:17], __file__[:20]]
    assert not (padded._batch.is_text or cut._batch.is_text)
