"""What version 1 saved in mid-epoch resumes with no sample lost or repeated."""

import collections
import json
from pathlib import Path

import pytest

pytest.importorskip("torch")

import version_1 as old

from feedline._datasets.order.split import Place, Split, Tail
from feedline._frontends.loaders.runner import Runner

RUNS = json.loads((Path(__file__).parents[1] / "data" / "version-1-runs.json").read_text())
ALL = list(range(old.COUNT))


def named(kind):
    return pytest.mark.parametrize("name", [name for name in RUNS if name.startswith(kind)])


@pytest.fixture
def folder(tmp_path):
    old.write_data(tmp_path)
    return tmp_path


@named("pipeline")
def test_a_pipeline_finishes_its_epoch_and_the_ranks_change_order_together(folder, name):
    _, kind, reading = name.split()
    epochs = [[] for _ in range(5)]
    for rank, saved in enumerate(RUNS[name]):
        pipe = old.sharded(folder, kind, reading, rank, saved["state"])
        after = old.run(pipe, 1)
        again = old.sharded(folder, kind, reading, rank, pipe.checkpoint())
        after += old.run(again, 24)
        assert after[:14] == saved["after"][:14]  # the second epoch ends there at the soonest
        stream = saved["before"] + after
        for number, epoch in enumerate(epochs):
            size = 23 + (rank + number * (reading in ("shuffled", "weighted"))) % 2
            epoch += stream[:size]
            stream = stream[24 if reading == "padded" else size :]
    for epoch in epochs:
        if reading == "weighted":
            counts = collections.Counter(epoch)
            assert all(
                0 <= counts[n] - weight <= (weight > 0) for n, weight in enumerate(old.WEIGHTS)
            )
        else:
            assert sorted(epoch) == ALL


@named("iterator")
def test_an_iterator_finishes_its_epoch_and_then_has_whole_ones(folder, name):
    _, reading, policy = name.split()
    epochs = [[], []]
    for rank, saved in enumerate(RUNS[name]):

        def resumed(state, rank=rank):
            return old.iterator(old.sharded(folder, "file", reading, rank, state), policy)

        first = resumed(saved["state"])
        begun = old.steps(first, 1)
        second = resumed(first.checkpoints()[0])
        assert begun + old.steps(second) == saved["after"]
        for epoch in epochs:
            epoch += old.steps(second)
    for epoch in epochs:
        assert len(epoch) == {"FILL": 48, "PARTIAL": 47, "DROP": 40}[policy]
        assert len(set(epoch)) == min(len(epoch), old.COUNT)


@named("loader")
@pytest.mark.parametrize(("ranks", "batch_size"), [(2, 4), (3, 5)])
def test_the_rest_of_a_loaders_epoch_on_any_ranks(folder, name, ranks, batch_size):
    _, kind, loading = name.split()
    state, found = RUNS[name][0]["state"], []
    pipe = old.numbers(folder, kind, old.LOADING[loading] | {"initial_fill": 128}, batch_size)
    runner = Runner(pipe, state["pipeline_seed"])
    assert runner.dataset == state["dataset"]
    order = runner.rest_of_old_epoch(state)
    for rank in range(ranks):
        split, place = Split(rank, ranks, batch_size, Tail.SHORT), Place(1, 0)
        while place.epoch == 1:
            found += old.flat(output.as_array() for output in runner.batch(order, split, place)[0])
            place = split.after(order, place)
    shorter, longer = (saved["after"] for saved in RUNS[name])
    was_filled = loading in ("train", "weighted")
    assert sorted(found) == sorted(shorter[: len(shorter) - was_filled] + longer)
