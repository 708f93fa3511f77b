"""The plain loader's epochs are whole, on every rank and whatever interrupts them."""

import functools
import itertools
import json

import numpy as np
import pytest
from records import write_recordio
from support import pipeline

from feedline import PipelineError, fn

torch = pytest.importorskip("torch")
from feedline.plugin.pytorch import Loader  # noqa: E402


@pytest.fixture(params=["file", "mxnet"])
def make(request, tmp_path):
    """Return a function that makes a loader of the samples' numbers and of a random draw each."""
    (tmp_path / "file").write_bytes(b"x")

    @functools.cache  # an earlier loader may still be reading it
    def written(count):
        return write_recordio(tmp_path / str(count), [(number, b"x") for number in range(count)])

    def make_loader(count, batch_size, reading=(), pipeline_seed=1, **arguments):
        if request.param == "file":
            read, source = fn.readers.file, {"files": [tmp_path / "file"] * count}
        else:
            read, source = fn.readers.mxnet, {**written(count), "initial_fill": 128}

        def graph():
            return read(**source, **dict(reading))[1], fn.random.uniform()

        pipe = pipeline(graph, batch_size, seed=pipeline_seed)
        return Loader(pipe, ["number", "draw"], **arguments)

    return make_loader


def numbers(batches):
    return [batch["number"].ravel().int().tolist() for batch in batches]


def contents(batches):
    return [{name: tensor.tolist() for name, tensor in batch.items()} for batch in batches]


def flat(lists):
    return list(itertools.chain(*lists))


SIZES = [(17, 4, 2), (16, 4, 2), (3, 8, 3), (29, 3, 4), (7, 1, 1)]


@pytest.mark.parametrize(("count", "batch_size", "world"), SIZES)
def test_evaluation_gives_each_sample_once(make, count, batch_size, world):
    ranks = [
        make(count, batch_size, {"random_shuffle": True}, train=False, rank=r, world_size=world)
        for r in range(world)
    ]
    for _ in range(3):
        epochs = [numbers(loader) for loader in ranks]
        in_turn = flat(itertools.zip_longest(*epochs, fillvalue=[]))
        assert flat(in_turn) == list(range(count))
        assert list(map(len, epochs)) == list(map(len, ranks))
        assert all(flat(epochs))


@pytest.mark.parametrize(("count", "batch_size", "world"), SIZES)
def test_training_covers_the_data_in_equal_steps(make, count, batch_size, world):
    ranks = [
        make(count, batch_size, pipeline_seed=r, train=True, rank=r, world_size=world)
        for r in range(world)
    ]
    steps = -(-count // (batch_size * world))
    assert set(map(len, ranks)) == {steps}
    for _ in range(3):
        epochs = np.array([numbers(loader) for loader in ranks])
        assert epochs.shape == (world, steps, batch_size)
        assert np.unique(epochs).tolist() == list(range(count))


def test_drop_last_repeats_nothing_and_ranks_trade_samples(make):
    ranks = [make(47, 4, train=True, drop_last=True, rank=r, world_size=2) for r in range(2)]
    epochs = np.array([[numbers(loader) for loader in ranks] for _ in range(12)])
    assert epochs.shape == (12, 2, len(ranks[0]), 4)
    assert [len(np.unique(epoch)) for epoch in epochs] == [40] * 12
    assert len(np.unique(epochs[:, 0])) == 47
    first, second = (next(iter(loader))["draw"] for loader in ranks)
    assert not torch.equal(first, second)
    assert numbers(make(47, 4, train=True)) != numbers(make(47, 4, train=True, seed=1))


@pytest.mark.parametrize("train", [False, True])
def test_a_loop_after_a_break_is_the_whole_next_epoch(make, train):
    steady, broken = make(30, 4, train=train), make(30, 4, train=train)
    for stop in (2, 7, 8, 3):
        assert contents(itertools.islice(broken, stop)) == contents(steady)[:stop]
    assert contents(broken) == contents(steady)
    assert broken.epoch == 5


@pytest.mark.parametrize("taken", [0, 2, 4, 5])
def test_every_rank_resumes_from_the_state_of_rank_zero(make, taken):
    def endless(loader):
        return itertools.chain.from_iterable(itertools.repeat(loader))

    def ranks(**arguments):
        reading = {"weights": np.arange(23)}
        return [make(23, 3, reading, train=True, rank=r, world_size=2, **arguments) for r in (0, 1)]

    first = ranks(seed=5)
    streams = list(map(endless, first))
    for stream in streams:
        list(itertools.islice(stream, taken))
    state = json.loads(json.dumps(first[0].state_dict()))
    for loader, stream in zip(ranks(pipeline_seed=None), streams, strict=True):
        next(iter(loader))
        loader.load_state_dict(state)
        assert loader.epoch == taken // 4
        resumed = contents(itertools.islice(endless(loader), 9))
        assert resumed == contents(itertools.islice(stream, 9))
        assert [0] not in flat(batch["number"] for batch in resumed)


def test_only_a_state_between_epochs_fits_another_dataset(make):
    loader, other = make(21, 4, train=True), make(20, 5, train=True)
    list(loader)
    other.load_state_dict(loader.state_dict())
    assert (other.epoch, sorted(flat(numbers(other)))) == (1, list(range(20)))
    next(iter(loader))
    state = loader.state_dict()
    for target, message in [(other, "dataset="), (make(21, 4, train=False), "train=True")]:
        with pytest.raises(PipelineError, match=message):
            target.load_state_dict(state)
    for change in ({"epoch": "1"}, {"position": -1}, {"old_state": "{}"}, {"version": 2}):
        with pytest.raises(PipelineError, match="state"):
            loader.load_state_dict(state | change)
    with pytest.raises(PipelineError, match="not the state"):
        loader.load_state_dict({})


def test_readers_stay_in_step_and_evaluation_repeats_nothing_for_a_bad_file(tmp_path):
    (tmp_path / "file").write_bytes(b"x")
    files = [tmp_path / ("gone" if number == 5 else "file") for number in range(11)]
    records = write_recordio(tmp_path / "records", [(number, b"x") for number in range(11)])

    def graph():
        return fn.readers.file(files=files)[1], fn.readers.mxnet(**records)[1]

    for train in (True, False):
        pipe = pipeline(graph, 4, on_error="skip")
        loader = Loader(pipe, ["number", "twin"], train=train, sample_ids="number")
        batches = list(loader)
        assert all(torch.equal(batch["number"], batch["twin"].ravel().long()) for batch in batches)
        assert [batch["sample_id"].tolist() for batch in batches] == numbers(batches)
        assert [skipped.source for skipped in loader.skipped] == [str(files[5])]
    assert numbers(batches) == [[0, 1, 2, 3], [4, 6, 7], [8, 9, 10]]


@pytest.mark.parametrize(
    ("reading", "arguments", "message"),
    [
        ({"num_shards": 2}, {}, "does the sharding"),
        ({"weights": [1] * 5}, {"train": False}, "cannot use `weights`"),
        ({}, {"train": False, "drop_last": True}, "cannot use `drop_last`"),
        ({}, {"drop_last": True, "rank": 0, "world_size": 2}, "leave no batch"),
        ({}, {"rank": 1}, "`rank` below a `world_size`"),
    ],
)
def test_faults(make, reading, arguments, message):
    with pytest.raises(PipelineError, match=message):
        make(5, 3, reading, **{"train": True, **arguments})


def test_pipelines_that_a_loader_cannot_take():
    files = [__file__]
    with pytest.raises(PipelineError, match="a different name for each of 2"):
        Loader(pipeline(lambda: fn.readers.file(files=files)), ["data"], train=False)
    with pytest.raises(PipelineError, match="a reader and no external source"):
        Loader(pipeline(lambda: fn.external_source(name="fed")), ["data"], train=False)
