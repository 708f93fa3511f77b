"""`on_error="skip"`."""

import gc

import numpy as np
import pytest
from records import example, write_tfrecord
from support import assert_same, encode, photo, pipeline, samples

from feedline import PipelineError, fn, tfrecord
from feedline._imaging.recipes.views import Tasks

GOOD = encode(photo(64, 80), quality=90)
DAMAGE = {3: GOOD[:-300], 4: b"", 11: b"<html>", 17: None, 20: GOOD[:-900] + GOOD[-500:]}


def write_images(folder, count, damage):
    paths = [folder / f"{number}.jpg" for number in range(count)]
    for number, path in enumerate(paths):
        if (data := damage.get(number, GOOD)) is not None:
            path.write_bytes(data)
    return paths


def skipping(paths, batch_size, **settings):
    def graph():
        options = {"files": paths, "random_shuffle": True, "seed": 5}
        encoded, label = fn.readers.file(**options)
        _, twin = fn.readers.file(**options | {"files": [paths[0]] * len(paths)})
        return fn.resize(fn.decoders.image_random_crop(encoded), size=(8, 8)), label, twin

    return pipeline(graph, batch_size, on_error="skip", **settings)


@pytest.mark.parametrize("batch_size", [1, 6, 24])
def test_every_good_sample_comes_in_every_epoch(tmp_path, caplog, batch_size):
    pipe = skipping(write_images(tmp_path, 24, DAMAGE), batch_size)
    for _ in range(3):
        batches = [pipe.run() for _ in range(24 // batch_size)]
        labels, twins = (np.concatenate([b[i].as_array() for b in batches]) for i in (1, 2))
        assert len(labels) == 24
        assert set(labels.ravel()) == set(range(24)) - set(DAMAGE)
        assert (labels == twins).all(), "the readers stay in step"
    assert {entry.source for entry in pipe.skipped} == {str(tmp_path / f"{n}.jpg") for n in DAMAGE}
    assert all(entry.cause for entry in pipe.skipped)
    assert len(caplog.records) == len(DAMAGE)


def test_a_resumed_run_chooses_the_same_substitutes(tmp_path):
    paths = write_images(tmp_path, 24, DAMAGE)
    pipe = skipping(paths, 5, enable_checkpointing=True)
    history = [(pipe.checkpoint(), pipe.run()) for _ in range(14)]
    for checkpoint, wanted in history:
        resumed = skipping(paths, 5, checkpoint=checkpoint, num_threads=3).run()
        for one, other in zip(resumed, wanted, strict=True):
            assert_same(samples(one), samples(other))


def test_a_file_that_comes_back_is_read_again(tmp_path):
    paths = write_images(tmp_path, 4, {2: None})
    pipe = skipping(paths, 4, prefetch_queue_depth=1)
    assert 2 not in pipe.run()[1].as_array()
    paths[2].write_bytes(GOOD)
    assert 2 in pipe.run()[1].as_array()


@pytest.mark.parametrize(("count", "bad"), [(10, b"junk"), (10, None), (2000, b"junk")])
def test_a_mostly_bad_dataset_stops_the_run(tmp_path, count, bad):
    damage = {number: bad for number in range(count) if number % 5}
    pipe = skipping(write_images(tmp_path, count, damage), 8)
    with pytest.raises(PipelineError, match=r"Too much of the data is bad.*\d\.jpg"):
        for _ in range(20):
            pipe.run()


def test_damaged_records_and_wrong_features(tmp_path):
    bodies = [example({"id": [1.5] if n == 2 else [n], "pad": bytes(50)}) for n in range(8)]
    files = write_tfrecord(tmp_path / "set", bodies)
    with open(files["path"], "r+b") as file:
        file.seek(-20, 2)
        file.write(b"!")
    features = {"id": tfrecord.FixedLenFeature([], tfrecord.int64, -1)}
    pipe = pipeline(
        lambda: fn.readers.tfrecord(**files, features=features)["id"], 8, on_error="skip"
    )
    assert set(pipe.run()[0].as_array()) == {0, 1, 3, 4, 5, 6}
    causes = sorted(pipe.skipped)
    assert "record 2" in causes[0].source and "float32" in causes[0].cause
    assert "record 7" in causes[1].source and "checksum" in causes[1].cause


def test_fed_samples_are_replaced_from_their_own_batch():
    def graph():
        batches = [([GOOD, b"junk", GOOD], np.arange(3)), ([b"junk"] * 3, np.arange(3))]
        encoded, label = fn.external_source(batches, num_outputs=2)
        return fn.decoders.image(encoded), label

    pipe = pipeline(graph, 3, on_error="skip")
    assert pipe.run()[1].as_array().tolist() in ([0, 0, 2], [0, 2, 2])
    assert pipe.skipped[0].source.startswith("sample 1 of batch 0 from fn.external_source")
    with pytest.raises(PipelineError, match="Too much"):
        pipe.run()


def test_other_errors_are_still_raised(tmp_path):
    paths = write_images(tmp_path, 2, {})

    def graph():
        return fn.decoders.image_crop(fn.readers.file(files=paths)[0], crop=(99, 99))

    with pytest.raises(PipelineError, match="does not fit"):
        pipeline(graph, on_error="skip").run()


def test_a_batch_that_is_made_again_is_freed_without_the_collector(tmp_path):
    pipe = skipping(write_images(tmp_path, 24, DAMAGE), 24, prefetch_queue_depth=1, num_threads=1)
    gc.collect()
    gc.disable()
    try:
        before = sum(type(item) is Tasks for item in gc.get_objects())
        pipe.run()
        assert sum(type(item) is Tasks for item in gc.get_objects()) <= before
    finally:
        gc.enable()
