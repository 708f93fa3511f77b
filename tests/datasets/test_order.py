"""Orders alone: the permutation, the quality of shuffles, how ranks' reads lie, and their scale."""

import collections
import itertools
import tracemalloc

import numpy as np
import pytest

from feedline._datasets.order.buckets import Bucketed
from feedline._datasets.order.courses import Share
from feedline._datasets.order.orders import Given, Packing, Stored
from feedline._datasets.order.permutation import hashed, key_of, permuted
from feedline._datasets.order.shuffling import shuffled
from feedline._datasets.order.split import Place, Split, Tail

PACKINGS = {
    "separate files": None,
    "blocks": Packing(16),
    "dwelling": Packing(16, 64),
    "whole files": Packing(1, 16),
}


def stored(count, files, packing):
    return Stored(count, np.arange(files + 1) * count // files, PACKINGS[packing])


def epoch_of(order, epoch=0):
    return order.at(epoch, np.arange(order.size(epoch)))


def is_uniform(counts):
    """A chi-squared test, at five standard deviations."""
    counts = np.ravel(counts)
    statistic, freedom = ((counts - counts.mean()) ** 2 / counts.mean()).sum(), len(counts) - 1
    return statistic < freedom + 5 * np.sqrt(2 * freedom)


def test_the_permutation_never_changes():
    """Saved places depend on these numbers."""
    assert key_of(0) == 0xE220A8397B1DCDAF  # the first output of SplitMix64
    assert permuted(np.arange(6), 6, key_of(1, 2)).tolist() == [3, 4, 2, 0, 1, 5]
    assert permuted(np.arange(3), 400_000_000, key_of(1, 2)).tolist() == [
        78302211,
        173358677,
        234108918,
    ]
    orders = [shuffled(stored(100_003, 99, packing), 7, 256) for packing in PACKINGS]
    assert [order.at(3, np.array([5, 100_001])).tolist() for order in orders] == [
        [84830, 1878],
        [743, 50177],
        [6689, 98092],
        [85146, 68962],
    ]


@pytest.mark.parametrize("size", [1, 2, 3, 15, 16, 17, 4097, 65_536, 100_003])
def test_a_permutation_has_every_position_once(size):
    for sizes in (size, np.full(size, size)):
        assert np.array_equal(np.sort(permuted(np.arange(size), sizes, 12345)), np.arange(size))


@pytest.mark.parametrize("size", [3, 7, 30, 5000, 400_000_000])
def test_neighbours_land_anywhere_and_independently(size):
    keys, bins = hashed(np.arange(100_000 if size > 30 else 10_000), 0), 20
    one, other = (permuted(np.full(len(keys), p), size, keys) for p in (0, 1))
    if size > 30:
        assert is_uniform(np.bincount(one * bins // size * bins + other * bins // size))
        assert is_uniform(np.bincount((other - one) % size % 1000))
    else:
        assert is_uniform(np.bincount(one * (size - 1) + (other - one - 1) % size))


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("seed", range(12))
def test_a_shuffle_has_every_record_once(packing, seed):
    random = np.random.default_rng(seed)
    count, step = int(10 ** random.uniform(0, 4.6)), int(10 ** random.uniform(0, 3.5))
    starts = np.sort([0, count, *random.integers(0, count + 1, random.integers(0, 200))])
    order = shuffled(Stored(count, starts, PACKINGS[packing]), seed, step)
    assert np.array_equal(np.sort(epoch_of(order, seed)), np.arange(count))


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_record_comes_at_any_time_of_the_epoch(packing):
    order = shuffled(stored(2003, 100, packing), 1, 32)
    times = np.array([epoch_of(order, epoch).argsort() for epoch in range(400)]) * 8 // 2003
    for record in (0, 1000, 2002):
        assert is_uniform(np.bincount(times[:, record], minlength=8))


@pytest.mark.parametrize("packing", ["separate files", "blocks", "dwelling"])
@pytest.mark.parametrize("step", [8, 64, 256, 2048])
def test_a_sorted_dataset_is_mixed_in_every_step(packing, step):
    """A class is a file of 500 records. A perfect shuffle gives a step of 256 about 190 of them."""
    classes = epoch_of(shuffled(stored(200_000, 400, packing), 3, step)) // 500
    steps = np.sort(classes[: len(classes) // step * step].reshape(-1, step), axis=1)
    distinct = np.count_nonzero(np.diff(steps), axis=1) + 1
    assert distinct.mean() > 0.85 * min(step, 64)
    assert abs(np.corrcoef(classes, np.arange(len(classes)))[0, 1]) < 0.15


@pytest.mark.parametrize("packing", ["blocks", "dwelling"])
@pytest.mark.parametrize(("ranks", "batch_size"), [(1, 256), (8, 32), (8, 256), (64, 16), (3, 50)])
def test_each_rank_reads_runs_of_neighbours_within_a_few_steps(packing, ranks, batch_size):
    order = shuffled(stored(1_000_003, 1000, packing), 0, ranks * batch_size)
    share = Share(order, Split(ranks // 2, ranks, batch_size, Tail.FILL), Place(0, 0))
    numbers = np.sort(np.concatenate([share.batch(step) for step in range(64)]))
    assert len(numbers) / (np.count_nonzero(np.diff(numbers) != 1) + 1) > 9


@pytest.mark.parametrize("position", [0, 1000 * 1024 * 256])
def test_400_million_samples_on_1024_ranks_take_megabytes_and_few_files(position):
    tracemalloc.start()
    try:
        order = shuffled(stored(400_000_000, 40_000, "dwelling"), 0, 1024 * 256)
        share = Share(order, Split(700, 1024, 256, Tail.FILL), Place(2, position))
        files = np.array([share.batch(step) for step in range(100)]) // 10_000
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()
    assert len(np.unique(files[0])) <= 10 and len(np.unique(files)) <= 20


def test_whole_files_are_each_read_by_one_rank_or_two():
    order, readers = shuffled(stored(100_000, 1000, "whole files"), 0, 256), collections.Counter()
    for rank in range(4):
        share = Share(order, Split(rank, 4, 64, Tail.DROP), Place(0, 0))
        batches = [share.batch(step) // 100 for step in range(100_000 // 256)]
        assert max(len(np.unique(batch)) for batch in batches) <= 8
        readers.update(set(itertools.chain(*batches)))
    assert sum(readers.values()) < 1010


@pytest.mark.parametrize("tail", Tail)
@pytest.mark.parametrize("kind", ["plain", "sampler", "batch sampler", "buckets"])
def test_the_ranks_parts_of_the_steps_make_up_the_rest_of_the_epoch(kind, tail):
    random = np.random.default_rng(0)
    for _ in range(100):
        ranks, batch_size = random.integers(1, 5, 2).tolist()
        sizes = random.integers(1, batch_size + 1, random.integers(1, 20))
        count, step_size = int(sizes.sum()), int(random.integers(1, 9))
        order = {
            "plain": Stored(count),
            "sampler": Given(Stored(count), np.arange(count)),
            "batch sampler": Given(Stored(count), np.arange(count), sizes),
            "buckets": Bucketed(Stored(count), np.arange(count) % 3, False, step_size, 0, False),
        }[kind]
        start = Place(0, int(sizes[: random.integers(len(sizes))].sum()))
        splits = [Split(rank, ranks, batch_size, tail) for rank in range(ranks)]
        steps, place, read = splits[0].steps(order, start), start, []
        for _ in range(steps):
            assert place.epoch == 0
            place = splits[0].after(order, place)
        assert place == (1, 0) or not steps
        for split in splits:
            batches = list(map(Share(order, split, start).batch, range(steps)))
            assert np.count_nonzero(list(map(len, batches))) == split.batches(order, start)
            assert max(map(len, batches), default=0) <= batch_size
            read += itertools.chain(*batches)
        rest = epoch_of(order)[start.position :].tolist()
        if tail is Tail.FILL:
            assert set(read) >= set(rest)
        elif (kind, tail) == ("buckets", Tail.DROP):  # whose short steps may be repeated for a rank
            assert set(read) == set(rest[: len(set(read))])
        else:
            assert sorted(read) == sorted(rest[: len(read)])
            assert len(rest) - len(read) < (ranks * batch_size if tail is Tail.DROP else 1)


def test_buckets_that_were_made_for_a_larger_step_repeat_nothing():
    order = Bucketed(Stored(160), np.arange(160), True, 16, 0, False)
    splits = [Split(rank, 5, 3, Tail.FILL) for rank in range(5)]
    read = [split.read(order, Place(0, 0), 0, 20)[0] for split in splits]
    assert sorted(np.concatenate(read)) == list(range(160))
