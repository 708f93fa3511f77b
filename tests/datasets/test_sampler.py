"""Shards, epochs and shuffling lose no sample and repeat none."""

import functools
import itertools

import numpy as np
import pytest
from records import write_recordio
from support import pipeline

from feedline import PipelineError, fn


@pytest.fixture(params=["file", "mxnet"])
def reader(request, tmp_path):
    """Return a function from a count and options to the node of the samples' numbers."""
    (tmp_path / "file").write_bytes(b"x")

    @functools.cache  # an earlier pipeline may still be reading them
    def written(count):
        parts = np.array_split(np.arange(count), min(count, 3))
        files = [
            write_recordio(tmp_path / f"{count}-{part[0]}", [(n, b"x") for n in part.tolist()])
            for part in parts
        ]
        return {key: [file[key] for file in files] for key in files[0]}

    def read(count, **options):
        if request.param == "file":
            return fn.readers.file(files=[tmp_path / "file"] * count, **options)[1]
        return fn.readers.mxnet(**written(count), **options)[1]

    return read


def stream(graph, batch_size, count, **settings):
    pipe = pipeline(graph, batch_size, **settings)
    batches = [pipe.run()[0].as_array() for _ in range(-(-count // batch_size))]
    return np.concatenate(batches).ravel().astype(int).tolist()


@pytest.mark.parametrize("seed", range(24))
def test_the_shards_of_each_epoch_cover_the_dataset_once(reader, seed):
    random = np.random.default_rng(seed)
    shards, batch_size = random.integers(1, 6, 2).tolist()
    count, pads = int(random.integers(shards, 60)), seed % 2 == 0
    options = [
        {},
        {"random_shuffle": True, "initial_fill": 8},
        {"random_shuffle": True, "stick_to_shard": True},
        {"shuffle_after_epoch": True},
    ][seed // 2 % 4]
    sizes = np.diff(np.arange(shards + 1) * count // shards).tolist()
    rotates = not options.keys() & {"stick_to_shard", "shuffle_after_epoch"}
    padded, epochs = -(-max(sizes) // batch_size) * batch_size, [[] for _ in range(4)]
    for shard in range(shards):

        def graph(shard=shard):
            return reader(count, shard_id=shard, num_shards=shards, pad_last_batch=pads, **options)

        numbers = iter(stream(graph, batch_size, 4 * padded, seed=shard))
        for number, epoch in enumerate(epochs):
            size = sizes[(shard + number * rotates) % shards]
            epoch += itertools.islice(numbers, size)
            if pads:
                assert set(itertools.islice(numbers, padded - size)) <= {epoch[-1]}
    assert [sorted(epoch) for epoch in epochs] == [list(range(count))] * 4


def test_shuffling_is_seeded_and_mixes_the_whole_dataset(reader):
    def order(**settings):
        return stream(lambda: reader(4000, random_shuffle=True), 500, 8000, **settings)

    first = order(seed=1)
    assert first == order(seed=1, num_threads=5) != order(seed=2)
    assert first[:4000] != first[4000:]
    assert np.histogram(first[:500], 4, (0, 4000))[0].min() > 40


def test_epoch_sizes_and_impossible_shards(reader):
    pipe = pipeline(lambda: reader(10, num_shards=4, pad_last_batch=True, name="reader"))
    assert pipe.epoch_size() == {"reader": 12}
    assert pipe.reader_meta("reader")["epoch_size"] == 10
    with pytest.raises(PipelineError, match="3 samples are too few for 4 shards"):
        pipeline(lambda: reader(3, num_shards=4)).build()
    with pytest.raises(PipelineError, match=r"test_sampler.py:\d+: `shard_id` must be below"):
        pipeline(lambda: reader(9, num_shards=2, shard_id=2))


@pytest.mark.parametrize("options", [{}, {"random_shuffle": True}, {"shuffle_after_epoch": True}])
def test_the_shards_of_a_weighted_epoch_hold_each_sample_its_share_of_times(reader, options):
    weights = np.random.default_rng(0).random(90) ** 3 * (np.arange(90) % 5 > 0)
    expected, epochs = weights * 90 / weights.sum(), 300

    def shard(number):
        def graph():
            return reader(90, weights=weights, shard_id=number, num_shards=3, **options)

        return np.reshape(stream(graph, 300, 30 * epochs, seed=number), (epochs, 30))

    counts = np.array([np.bincount(e, minlength=90) for e in np.hstack([*map(shard, range(3))])])
    assert ((counts == np.floor(expected)) | (counts == np.ceil(expected))).all()
    np.testing.assert_allclose(counts.mean(axis=0), expected, atol=0.11)


def test_weighted_epochs_are_shuffled_and_follow_their_seeds(reader):
    def order(seed=1, **options):
        return stream(lambda: reader(60, weights=[1] * 60, **options), 20, 120, seed=seed)

    first = order()
    assert sorted(first[:60]) == sorted(first[60:]) == list(range(60)) != first[:60] != first[60:]
    assert first == order(seed=2) != order(shuffle_after_epoch_seed=3)
    assert order(random_shuffle=True) != order(seed=2, random_shuffle=True)


def test_weighted_runs_resume_but_not_with_other_weights(reader):
    def make(weights, **settings):
        return pipeline(
            lambda: reader(11, weights=weights, random_shuffle=True),
            4,
            enable_checkpointing=True,
            **settings,
        )

    first = make(np.arange(11))
    for _ in range(5):
        first.run()
    saved = first.checkpoint()
    second = make(np.arange(11), checkpoint=saved, seed=9)
    for _ in range(6):
        np.testing.assert_array_equal(second.run()[0].as_array(), first.run()[0].as_array())
    with pytest.raises(PipelineError, match=r"The checkpoint is for.*weights"):
        make(np.arange(11) + 1, checkpoint=saved).build()


def test_balanced_classes_and_substitutes_that_respect_the_weights(tmp_path):
    (tmp_path / "file").write_bytes(b"x")
    files, labels = [tmp_path / "file"] * 90, [-4] * 80 + [7] * 7 + [1000] * 3

    def balanced():
        return fn.readers.file(files=files, labels=labels, weights="balanced")[1]

    classes, counts = np.unique(stream(balanced, 90, 900), return_counts=True)
    assert classes.tolist() == [-4, 7, 1000]
    np.testing.assert_allclose(counts, 300, atol=15)

    def damaged():
        return fn.readers.file(files=["gone", *files], weights=[1] * 4 + [0] * 87)[1]

    assert set(stream(damaged, 13, 182, on_error="skip")) == {1, 2, 3}


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("balance", 'or "balanced"; got'),
        (np.ones((3, 1)), "a number for each sample"),
        ([1, [2], 3], "a number for each sample"),
        ([1, -2, 3], "number 1 is -2"),
        ([1, 2, np.nan], "number 2 is nan"),
        ([0, 0, 0], "above zero"),
        ([1, 2], "has 2 numbers, for 3 samples"),
    ],
)
def test_bad_weights(reader, weights, message):
    with pytest.raises(PipelineError, match=message):
        pipeline(lambda: reader(3, weights=weights)).build()


def test_balanced_videos_count_clips(tmp_path):
    from videos import write

    for name, frames in (("long.mp4", 14), ("short.mp4", 2)):
        write(tmp_path / name, frames)
    listed = {"filenames": [tmp_path / "long.mp4", tmp_path / "short.mp4"], "labels": [0, 1]}

    def graph():
        return fn.readers.video(**listed, sequence_length=2, weights="balanced")[1]

    assert sorted(stream(graph, 8, 8)) == [0] * 4 + [1] * 4


def test_balancing_needs_labels_that_are_known_in_advance(tmp_path):
    records = write_recordio(tmp_path / "records", [(0, b"x"), (1, b"y")])
    with pytest.raises(PipelineError, match="needs one integer label for each sample"):
        pipeline(lambda: fn.readers.mxnet(**records, weights="balanced")).build()


@pytest.mark.parametrize("weights", ["balanced", np.ones(2)])
def test_serializing_refuses_what_dali_would_ignore(weights):
    pipe = pipeline(lambda: fn.readers.file(files=["a", "b"], weights=weights))
    with pytest.raises(PipelineError, match=r"cannot be serialized.*`weights`"):
        pipe.serialize()
