"""Whole epochs under DALI's iterators, and a property test of every way to order and resume."""

import collections
import itertools
import json

import numpy as np
import pytest
from records import write_recordio
from support import pipeline

from feedline import fn, types

plugin = pytest.importorskip("feedline.plugin.pytorch")


def read(count=10, **options):
    return fn.readers.file(files=[__file__] * count, name="R", **options)[1]


def iterator(pipe, names=("n",), policy="PARTIAL"):
    policy = plugin.LastBatchPolicy[policy]
    return plugin.DALIGenericIterator(pipe, names, reader_name="R", last_batch_policy=policy)


def numbers(steps, name="n"):
    return [n for step in steps for batch in step for n in batch[name].ravel().tolist()]


def test_a_look_at_the_pipeline_or_at_another_iterator_costs_no_sample():
    pipe = pipeline(lambda: read(num_shards=2), 2)
    pipe.run()
    next(iterator(pipe))
    assert [numbers(iterator(pipe)) for _ in range(3)] == [
        [0, 1, 2, 3, 4],
        [5, 6, 7, 8, 9],
        [0, 1, 2, 3, 4],
    ]
    assert numbers(itertools.islice(iterator(pipe), 2)) == [5, 6, 7, 8]
    assert numbers(iterator(pipe)) == [0, 1, 2, 3, 4]


def test_an_abandoned_epoch_and_set_epoch_keep_a_sources_batches_and_other_readers_streams():
    def graph():
        fed = fn.external_source(lambda step: np.full((3, 1), step))
        return read(num_shards=2), fn.readers.file(files=[__file__] * 100)[1], fed

    steps = iterator(pipeline(graph, 3), ["n", "other", "fed"], "FILL")
    taken = [next(steps)]
    steps._counter = steps._size
    taken += [*steps, next(iter(steps))]
    steps.sampler.set_epoch(0)
    taken += steps
    assert numbers(taken) == [0, 1, 2, 5, 6, 7, 8, 9, 0, 0, 1, 2, 0, 1, 2, 3, 4, 5]
    assert numbers(taken, "other") == list(range(18))
    assert numbers(taken, "fed")[::3] == list(range(6))


@pytest.mark.parametrize("batches", range(1, 8))
def test_an_iterator_finishes_the_epoch_of_a_pipelines_own_checkpoint(batches):
    first = pipeline(read, 3, enable_checkpointing=True)
    for _ in range(batches):
        first.run()
    steps = iterator(pipeline(read, 3, checkpoint=first.checkpoint()))
    steps.sampler.set_epoch(0)
    assert [numbers(steps), numbers(steps)] == [list(range(batches * 3 % 10, 10)), list(range(10))]


class Case:
    """A random dataset and its arguments. `expected` is how often an epoch has each number."""

    def __init__(self, folder, seed):
        self.random = random = np.random.default_rng(seed)
        self.parts, self.expected = [], np.zeros(2000)
        for first in (0, 1000)[: 1 + (seed % 4 == 3)]:
            self._add_part(folder, first, int(random.integers(40, 300)))
        self.is_weighted = any("weights" in options for _, options in self.parts)
        self.size = round(self.expected.sum())
        self.shares = None
        if len(self.parts) > 1 and not self.is_weighted:
            share = int(random.integers(1, self.size))
            self.shares, self.is_weighted = [share, self.size - share], True
            for part, share in zip(self.expected.reshape(2, -1), self.shares, strict=True):
                part *= share / part.sum()

    def _add_part(self, folder, first, count):
        random, chosen = self.random, np.arange(count)
        if random.random() < 0.4:
            kind = "file"
            options = {"files": [__file__] * count, "labels": (first + chosen).tolist()}
        else:
            files = [
                write_recordio(folder / str(part[0]), [(n, b"x") for n in part.tolist()])
                for part in np.array_split(first + chosen, random.integers(1, 30))
            ]
            kind, options = "mxnet", {key: [file[key] for file in files] for key in files[0]}
            options["initial_fill"] = int(random.choice([1, 130, 260]))
        if random.random() < 0.4:
            chosen = random.permutation(count)[: random.integers(30, count)]
            options["subset"] = chosen if random.random() < 0.5 else np.isin(range(count), chosen)
        weights = np.ones(count)
        if random.random() < 0.25:
            weights = options["weights"] = random.integers(0, 4, count)
        self.expected[first + chosen] = weights[chosen] * len(chosen) / weights[chosen].sum()
        self.parts.append((kind, options))

    def pipeline(self, batch_size, options=(), **settings):
        def graph():
            labels = []
            for kind, own in self.parts:
                reading = own if labels else own | dict(options, name="R")
                label = getattr(fn.readers, kind)(**reading)[1]
                labels.append(fn.cast(label[0], dtype=types.INT32))
            number = fn.readers.mix(labels, self.shares) if len(labels) > 1 else labels[0]
            return number, fn.random.uniform()

        return pipeline(graph, batch_size, num_threads=1, **settings)

    def check(self, epoch, missing=0, extra=0):
        counts = np.bincount(epoch, minlength=2000)
        assert not counts[self.expected == 0].any()
        assert np.maximum(np.floor(self.expected + 1e-9) - counts, 0).sum() <= missing
        assert np.maximum(counts - np.ceil(self.expected - 1e-9), 0).sum() <= extra
        assert self.size - missing <= len(epoch) <= self.size + extra


@pytest.fixture(params=range(40))
def case(request, tmp_path, monkeypatch):
    if request.param % 3 == 0:  # so that ranks dwell on files
        monkeypatch.setattr("feedline._datasets.reader._MOST_FILES_MIXED", 3)
    return Case(tmp_path, request.param)


def test_iterators_on_any_shards_have_whole_epochs_and_resume_anywhere(case):
    shards, batch_size = case.random.integers(1, 5, 2).tolist()
    policy, pads = case.random.choice(["FILL", "PARTIAL", "DROP"]), case.random.random() < 0.5
    names = ["stick_to_shard", "shuffle_after_epoch", "pad_last_batch"]
    options = {case.random.choice(names).item(): True, "num_shards": shards}
    options |= {"pad_last_batch": pads, "random_shuffle": case.random.random() < 0.7}

    def made(checkpoints):
        pipes = [
            case.pipeline(
                batch_size, options | {"shard_id": s}, enable_checkpointing=True, checkpoint=saved
            )
            for s, saved in enumerate(checkpoints)
        ]
        return iterator(pipes, ["n", "draw"], policy)

    steps = made([None] * shards)
    for _ in range(3):
        epoch = list(itertools.islice(steps, int(case.random.integers(len(steps)))))
        resumed, rest = made(steps.checkpoints()), list(steps)
        again = list(resumed)
        assert all(numbers(again, name) == numbers(rest, name) for name in ("n", "draw"))
        assert len(epoch + rest) == len(steps)
        slack = shards * batch_size
        case.check(numbers(epoch + rest), slack * (policy == "DROP"), slack * (policy == "FILL"))
        steps = resumed
        steps.reset()


def test_loaders_give_one_run_on_any_ranks_and_resume_on_any_others(case):
    random, options = case.random, {"train": case.is_weighted or case.random.random() < 0.8}
    options["drop_last"] = options["train"] and random.random() < 0.3
    if random.random() < 0.3:
        options["bucket_by"] = random.integers(0, random.choice([2, 500]), case.size)

    def ranks(count, batch_size, state=None):
        pipe = case.pipeline(batch_size)
        loaders = [plugin.Loader(pipe, rank=r, world_size=count, **options) for r in range(count)]
        for loader in loaders if state else ():
            loader.load_state_dict(json.loads(state))
        return loaders

    def steps(loaders):
        for batches in itertools.zip_longest(*loaders):
            assert all(batches) or not options["train"]
            pairs = (zip(*(column.tolist() for column in b), strict=True) for b in batches if b)
            yield sorted(set(itertools.chain(*pairs)))  # a step of one is repeated for each rank

    one, several = ranks(1, 12), ranks(*[(2, 6), (3, 4), (4, 3)][random.integers(3)])
    for epoch in range(2):
        whole, running = list(steps(one)), steps(several)
        begun = list(itertools.islice(running, int(random.integers(1, len(whole) or 2))))
        state = json.dumps(several[0].state_dict())
        if not ("bucket_by" in options and not options["train"]):  # where ranks skip empty steps
            assert begun + list(running) == whole
        drops = 24 * options["drop_last"]
        fills = 20 * (options["train"] and not drops)
        case.check([n for step in whole for n, _ in step], drops, fills)
        others = ranks(*random.integers(1, 5, 2).tolist(), state)
        assert others[0].epoch == epoch
        both = collections.Counter(itertools.chain(*begun, *steps(others)))
        assert max(both.values()) == 1
        case.check([n for n, _ in both], 2 * drops, fills)
        case.check([n for step in steps(others) for n, _ in step], 2 * drops, fills)
        list(running)
