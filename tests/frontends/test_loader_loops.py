"""Which epoch a loader's loop gets, on which rank, and what its state resumes."""

import collections
import itertools
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import version_1
from support import pipeline

from feedline import PipelineError, fn

torch = pytest.importorskip("torch")
from torch.utils import data  # noqa: E402

from feedline.plugin.pytorch import Loader  # noqa: E402

STORED = Path(__file__).parents[1] / "data"


def make(count, batch_size, pipeline_seed=None, **arguments):
    def graph():
        return fn.readers.file(files=[__file__] * count)[1], fn.random.uniform()

    return Loader(pipeline(graph, batch_size, seed=pipeline_seed), **{"train": True, **arguments})


def ranks(count, batch_size, world, **arguments):
    return [make(count, batch_size, rank=r, world_size=world, **arguments) for r in range(world)]


def pairs(batches, count=None):
    taken = itertools.islice(batches, count)
    return [list(zip(n.tolist(), draws.tolist(), strict=True)) for n, draws in taken]


def numbers(batches):
    return [batch[0].tolist() for batch in batches]


def flat(lists):
    return list(itertools.chain(*lists))


def steps(loaders, count=None):
    """Return each step's samples and draws, over all ranks."""
    parts = itertools.zip_longest(*(pairs(loader, count) for loader in loaders), fillvalue=[])
    return [sorted(flat(step)) for step in parts]


def test_a_look_changes_nothing():
    looking, steady = make(30, 4), make(30, 4)
    for _ in range(3):
        kept = iter(looking)
        next(kept)
        assert pairs(looking) == pairs(steady)
    for _ in zip(looking, steady, strict=True):
        if looking.epoch == 3:  # in mid-epoch
            next(iter(looking))
        assert looking.state_dict() == steady.state_dict()
    assert pairs(looking) == pairs(steady)


def test_a_look_at_the_only_step_that_is_left():
    looking, steady = make(12, 4), make(12, 4)
    pairs(steady, 2)
    state = steady.state_dict()
    for loader in (looking, steady):
        loader.load_state_dict(state)
    next(iter(looking))
    assert [pairs(looking), pairs(looking)] == [pairs(steady), pairs(steady)]
    assert looking.epoch == 2


@pytest.mark.parametrize("looks", [2, 3, 8])
def test_looks_in_a_row_move_on_and_lose_nothing(looks):
    looking, steady = make(32, 4), make(32, 4)
    epoch = pairs(steady)
    assert flat(pairs(looking, 1) for _ in range(looks)) == [epoch[0], *epoch[: looks - 1]]
    assert sorted(pairs(looking)) == sorted(epoch)
    assert pairs(looking) == pairs(steady)


def test_nothing_but_looks_goes_through_every_epoch():
    looking, steady = make(12, 4), make(12, 4)
    seen = flat(pairs(looking, 1) for _ in range(8))
    assert [batch for batch, _ in itertools.groupby(seen)] == pairs(steady) + pairs(steady)


def test_loops_side_by_side_are_different_epochs():
    loader, steady = make(12, 4), make(12, 4)
    first, second = zip(*zip(loader, loader, strict=True), strict=True)
    assert [pairs(first), pairs(second), pairs(loader)] == [pairs(steady) for _ in range(3)]


def test_set_epoch():
    loader, steady = make(20, 4), make(20, 4)
    epochs = [pairs(steady) for _ in range(4)]
    loop = iter(loader)
    loader.sampler.set_epoch(2)
    assert pairs(loop, 2) == epochs[2][:2]
    state = loader.state_dict()
    loader.set_epoch(np.int64(2))
    assert [pairs(loader), pairs(loader)] == epochs[2:]
    for epoch, wanted in [(2, epochs[2][2:]), (3, epochs[3])]:
        loader.load_state_dict(state)
        next(iter(loader))
        loader.set_epoch(epoch)
        assert pairs(loader) == wanted
    with pytest.raises(PipelineError, match="`epoch` takes an integer"):
        loader.set_epoch(-1)


@pytest.mark.parametrize(
    "variables",
    ["WORLD_SIZE=2", "SLURM_NTASKS=2 SLURM_PROCID=0", "OMPI_COMM_WORLD_SIZE=2", "PMI_SIZE=2"],
)
def test_under_a_launcher_the_rank_is_not_guessed(monkeypatch, variables):
    wanted = pairs(make(8, 2, rank=1, world_size=2))
    for pair in variables.split():
        monkeypatch.setenv(*pair.split("="))
    loader = make(8, 2)
    assert loader.samples == 8
    for use in (len, lambda loader: next(iter(loader))):
        with pytest.raises(PipelineError, match=f"{variables.split()[0]}.*init_process_group"):
            use(loader)
    for name, value in {"is_initialized": True, "get_rank": 1, "get_world_size": 2}.items():
        monkeypatch.setattr(torch.distributed, name, lambda value=value: value)
    assert (len(loader), loader.rank, pairs(loader)) == (2, 1, wanted)


@pytest.mark.parametrize("variables", ["SLURM_NTASKS=1 SLURM_PROCID=0", "SLURM_NTASKS=4"])
def test_an_allocations_shell_is_an_ordinary_process(monkeypatch, variables):
    for pair in variables.split():
        monkeypatch.setenv(*pair.split("="))
    assert sorted(flat(numbers(make(8, 2)))) == list(range(8))


def test_a_loader_can_be_sent_to_a_spawned_process():
    loader = make(20, 4)
    pairs(loader, 2)
    copy = pickle.loads(pickle.dumps(loader))
    assert (len(copy), pairs(copy)) == (5, pairs(loader))


def test_ranks_with_seeds_of_their_own_keep_them():
    def seeded():
        return [make(24, 2, 7 + rank, rank=rank, world_size=2) for rank in (0, 1)]

    first, second = seeded(), seeded()
    steps(first, 2)
    for loader in second:
        loader.load_state_dict(first[0].state_dict())
    assert steps(second) == steps(seeded())[2:]


def orders(count, random):
    """Return ways to make the arguments of a loader, given its rank, world and batch size."""
    lengths, kinds = random.integers(1, 1000, count), random.permutation(count) < 20

    def generated():
        return data.RandomSampler(range(count), generator=torch.Generator().manual_seed(3))

    def sharded(rank, world):
        return data.DistributedSampler(range(count), world, rank)

    return {
        "shuffled": lambda *_: {},
        "evaluation": lambda *_: {"train": False},
        "lengths": lambda *_: {"bucket_by": lengths},
        "kinds": lambda *_: {"bucket_by": kinds, "train": False},
        "sampler": lambda *_: {"sampler": data.RandomSampler(range(count))},
        "generator": lambda *_: {"sampler": generated()},
        "sharded": lambda r, w, _: {"sampler": sharded(r, w)},
        "batched": lambda r, w, b: {"batch_sampler": data.BatchSampler(generated(), b, False)},
        "both": lambda r, w, b: {"batch_sampler": data.BatchSampler(sharded(r, w), b, False)},
    }


@pytest.mark.parametrize("name", orders(1, np.random.default_rng(0)))
@pytest.mark.parametrize("trial", range(2))
def test_any_ranks_run_and_resume_the_same_steps(name, trial):
    random = np.random.default_rng([trial, len(name)])
    count = 4 * int(random.integers(10, 16))
    arguments = orders(count, random)[name]

    def world(size, step_size=8):
        batch = step_size // size
        return [
            make(count, batch, rank=rank, world_size=size, **arguments(rank, size, batch))
            for rank in range(size)
        ]

    one, other = random.choice([1, 2, 4], 2, replace=False).tolist()
    alone, before = world(1), world(one)
    epochs, taken = [steps(alone) for _ in range(3)], int(random.integers(1, 4))
    assert {n for n, _ in flat(epochs[1])} == set(range(count))
    assert (steps(before), steps(before, taken)) == (epochs[0], epochs[1][:taken])
    state = json.loads(json.dumps(before[0].state_dict()))
    after, finer = world(other), world(other, 4)
    for loader in after + finer:
        loader.load_state_dict(state)
    assert [steps(after), steps(after)] == [epochs[1][taken:], epochs[2]]
    seen = [n for n, _ in flat(epochs[1][:taken] + steps(finer))]
    assert set(seen) == set(range(count))
    assert len(seen) <= len(flat(epochs[1]))


def test_samplers_give_what_they_give_in_pytorch():
    def seeded():
        return data.WeightedRandomSampler(range(9), 7, generator=torch.Generator().manual_seed(1))

    loader, twin, before = make(9, 3, sampler=seeded()), seeded(), torch.get_rng_state()
    for _ in range(3):
        next(iter(loader))
        assert (len(loader), numbers(loader)) == (3, list(data.BatchSampler(twin, 3, False)))
    assert torch.get_rng_state().equal(before)
    sharded, twin = (data.DistributedSampler(range(9), 2, 1) for _ in range(2))
    loader = make(9, 3, sampler=sharded)
    for epoch, setter in [(0, None), (1, None), (5, loader), (3, sharded), (4, None)]:
        twin.set_epoch(epoch)
        if setter:
            setter.set_epoch(epoch)
        assert flat(numbers(loader)) == list(twin)


def test_ranks_take_a_batch_samplers_batches_in_turn():
    batches = [[3, 3, 1], [9], [0, 2], [4, 5, 6], [7]]
    loaders = ranks(10, 3, 2, batch_sampler=batches, train=False)
    assert list(map(numbers, loaders)) == [batches[::2], batches[1::2]]
    assert list(map(len, loaders)) == [3, 2]
    loaders = ranks(10, 3, 2, batch_sampler=batches)
    assert [len(numbers(loader)) for loader in loaders] == list(map(len, loaders)) == [3, 3]
    steps(loaders, 1)
    alone = make(10, 3, batch_sampler=batches)
    alone.load_state_dict(loaders[0].state_dict())
    assert numbers(alone) == batches[2:]
    changed = make(10, 3, batch_sampler=batches[::-1])
    changed.load_state_dict(loaders[0].state_dict())
    with pytest.raises(PipelineError, match="`batch_sampler` gave another order"):
        list(changed)


def test_a_sharded_batch_sampler_resumes_from_rank_zero():
    class Sharded(list):
        num_replicas = 2

    def loader(rank):
        batches = Sharded([[[0], [1], [2, 3]], [[4, 5, 6], [7, 8], [9]]][rank])
        batches.rank = rank
        return make(10, 3, batch_sampler=batches)

    first, second = loader(0), loader(1)
    pairs(first, 2)
    second.load_state_dict(first.state_dict())
    assert numbers(second) == [[9]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sampler": itertools.count()}, "must have a length"),
        ({"sampler": [0], "bucket_by": [0] * 5}, "exclude each other"),
        ({"sampler": [5]}, "`sampler`"),
        ({"sampler": [0.5, None]}, "`sampler`"),
        ({"batch_sampler": [0, 1]}, "lists of"),
        ({"batch_sampler": [[0, 1, 2, 3]]}, "batch of 4"),
        ({"batch_sampler": data.BatchSampler(range(5), 4, False)}, "batches of 4"),
        ({"bucket_by": [1, 2]}, "`bucket_by`"),
        ({"bucket_by": [[1], [1, 2]]}, "`bucket_by`"),
    ],
)
def test_bad_orders(arguments, message):
    with pytest.raises(PipelineError, match=message):
        list(make(5, 3, **arguments))


def stored_runs():
    """Each was saved by the first of two ranks, and lists what they read before and after."""
    unversioned = json.loads((STORED / "version-1-runs.json").read_text())
    runs = {name: run for name, run in unversioned.items() if name.startswith("loader")}
    later = json.loads((STORED / "loader-states-1.json").read_text())
    return [pytest.param(name, run, id=name) for name, run in [*runs.items(), *later.items()]]


@pytest.mark.parametrize(("name", "run"), stored_runs())
def test_stored_states_resume(tmp_path, name, run):
    version_1.write_data(tmp_path)
    _, kind, loading = name.split()

    def resumed(state, batch_size, **options):
        reading = version_1.LOADING[loading] | {"initial_fill": 128}
        pipe = version_1.numbers(tmp_path, kind, reading, batch_size)
        loader = Loader(pipe, train=state["train"], drop_last=loading == "drop_last", **options)
        loader.load_state_dict(json.loads(json.dumps(state)))
        return loader

    def read(batches):
        return version_1.flat(batch for (batch,) in batches)

    pair = [resumed(run[0]["state"], 4, rank=rank, world_size=2) for rank in (0, 1)]
    seen = flat(read(itertools.islice(loader, 2)) for loader in pair)
    alone = resumed(pair[0].state_dict(), 8 if loading == "drop_last" else 1)
    seen += read(alone)
    rest = collections.Counter(run[0]["after"] + run[1]["after"])
    filling = loading in ("train", "weighted")
    assert collections.Counter(seen) <= rest and len(seen) == rest.total() - filling
    assert (alone.epoch, len(read(alone))) == (2, 40 if loading == "drop_last" else 47)
