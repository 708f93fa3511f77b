"""The form in which each kind of output leaves a loader."""

import json

import numpy as np
import pytest
from records import write_recordio
from support import encode, photo, pipeline

from feedline import PipelineError, fn, types

torch = pytest.importorskip("torch")
from feedline.plugin.pytorch import Loader  # noqa: E402


def written(folder, contents):
    for number, content in enumerate(contents):
        (folder / f"{number}").write_bytes(content)
    return [folder / f"{number}" for number in range(len(contents))]


def test_labels_fit_cross_entropy(tmp_path):
    for name in ("dogs", "cats"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "0.png").write_bytes(encode(photo(4, 4, 0), "PNG"))
    records = write_recordio(tmp_path / "records", [(0, b"x"), (1, b"x")])

    def graph():
        labels, floats = fn.readers.file(file_root=tmp_path)[1], fn.readers.mxnet(**records)[1]
        forms = labels, labels[0], labels.gpu(), labels + 0, fn.cast(floats, dtype=types.INT32)
        return *forms, floats, fn.one_hot(labels, num_classes=2), fn.random.coin_flip(shape=[1])

    loader = Loader(pipeline(graph), train=False, sample_ids="number")
    ((*labels, floats, hot, coins, ids),) = loader
    assert (loader.classes, loader.batch_size, ids.tolist()) == (["cats", "dogs"], 2, [0, 1])
    for form in labels:
        assert (form.dtype, form.tolist()) == (torch.int64, [0, 1])
        assert torch.nn.functional.cross_entropy(20 * hot, form) < 1e-6
    assert (floats.tolist(), coins.shape, coins.dtype) == ([[0.0], [1.0]], (2, 1), torch.int32)


def test_an_output_that_was_ragged_stays_a_list(tmp_path):
    files = written(tmp_path, [b"a", b"b", b"c", "é".encode(), b"e"])

    def graph():
        content = fn.readers.file(files=files)[0]
        return content, content + 0, fn.decoders.text(content)

    batches = list(Loader(pipeline(graph), ["a", "b", "text"], train=False, ragged=["b"]))
    assert [type(batch["a"]) for batch in batches] == [torch.Tensor, list, list]
    assert [[len(sample) for sample in batch["b"]] for batch in batches] == [[1, 1], [1, 2], [1]]
    assert {type(batch["b"]) for batch in batches} == {list}
    assert [batch["text"] for batch in batches] == [["a", "b"], ["c", "é"], ["e"]]
    with pytest.raises(PipelineError, match=r"`ragged` takes some of \[0, 1, 2\]"):
        Loader(pipeline(graph), train=False, ragged="b")


def test_boxes_are_lists_even_if_their_counts_agree(tmp_path):
    written(tmp_path, [b"x", b"x"])
    images = [{"id": n, "file_name": str(n), "width": 9, "height": 9} for n in range(2)]
    objects = [{"id": n, "image_id": n, "category_id": 1, "bbox": [1, 1, 4, 4]} for n in range(2)]
    listed = {"images": images, "annotations": objects, "categories": [{"id": 1, "name": "a"}]}
    (tmp_path / "list.json").write_text(json.dumps(listed))

    def graph():
        source = {"file_root": tmp_path, "annotations_file": tmp_path / "list.json"}
        outputs = fn.readers.coco(**source, ratio=True, image_ids=True, partners=1)
        _, boxes, labels, ids, _, more_boxes, _, more_ids = outputs
        return fn.cat(fn.bb_flip(boxes), more_boxes), labels, fn.pad(labels), ids, more_ids

    ((boxes, labels, padded, ids, more_ids),) = Loader(pipeline(graph), train=False)
    assert (type(boxes), type(labels), padded.shape, ids.tolist()) == (list, list, (2, 1), [0, 1])
    assert ([box.shape for box in boxes], more_ids.shape) == ([(2, 4)] * 2, (2,))


def test_labels_of_mixed_datasets_fit_too():
    def graph():
        parts = [fn.readers.file(files=[__file__] * 2, labels=[n, n]) for n in (3, 5)]
        return fn.readers.mix(parts, weights=[1, 1])[1]

    ((labels,),) = Loader(pipeline(graph, 4), train=True)
    assert (labels.dtype, sorted(labels.tolist())) == (torch.int64, [3, 3, 5, 5])


def test_a_loop_goes_on_after_an_error_and_skips_no_empty_batch(tmp_path):
    files = written(tmp_path, [b"%d" % 10**n for n in range(12)])
    for number in (2, 3, 5, 11):
        files[number].unlink()

    def graph():
        content, labels = fn.readers.file(files=files)
        return labels, content, fn.decoders.text(content)

    loader, seen = Loader(pipeline(graph), train=False), []
    loop = iter(loader)
    for _ in range(len(loader)):
        try:
            seen.append(next(loop)[0].tolist())
        except PipelineError:
            seen.append(None)
    assert seen == [[0, 1], None, None, [6, 7], [8, 9], None]
    assert (list(loop), loader.epoch) == ([], 1)
    batches = list(Loader(pipeline(graph, on_error="skip"), train=False))
    assert [batch[0].tolist() for batch in batches] == [[0, 1], [4], [6, 7], [8, 9], [10]]
    for labels, contents, texts in batches:
        assert texts == [str(10**n) for n in labels.tolist()]
        assert texts == [np.asarray(content).tobytes().decode() for content in contents]
