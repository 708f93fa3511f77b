"""Draws have their distributions, and those of nearby keys, epochs and seeds are independent."""

import numpy as np
import pytest
from scipy import stats
from support import run

from feedline import fn, types
from feedline._operators.context import Context
from feedline._operators.random import drawing

MANY = 200_000
UNLIKELY = 1e-4  # the tests are seeded, so this is no rate of failure


def many(draw, **options):
    return np.ravel(run(lambda: draw(shape=[MANY // 2], **options)))


def assert_counts_fit(values, distribution):
    edges = np.unique(distribution.ppf(np.linspace(0.0005, 0.9995, 60)))
    chances = np.diff([0, *distribution.cdf(edges), 1])
    counts = np.bincount(edges.searchsorted(values), minlength=len(chances))
    assert not counts[chances == 0].any()
    fit = stats.chisquare(counts[chances > 0], chances[chances > 0] * len(values))
    assert fit.pvalue > UNLIKELY


@pytest.mark.parametrize("dtype", [types.FLOAT, types.FLOAT64])
def test_uniform_and_normal(dtype):
    assert_counts_fit(many(fn.random.uniform, range=(-2, 5), dtype=dtype), stats.uniform(-2, 7))
    assert_counts_fit(many(fn.random.normal, mean=3.0, stddev=2.0, dtype=dtype), stats.norm(3, 2))


@pytest.mark.parametrize("ends", [(-3e38, 3e38), (-1e-44, 0), (-1.0000002, -1), (1, 1.0000002)])
def test_the_widest_and_narrowest_ranges_exclude_their_end(ends):
    values, (start, end) = many(fn.random.uniform, range=ends), np.float32(ends)
    assert start <= values.min() < values.max() < end


@pytest.mark.parametrize(
    "shapes", [(0.2, 0.2), (1, 1), (0.5, 0.9), (0.3, 4), (4, 0.6), (1, 2), (2, 5), (900, 3000)]
)
def test_beta(shapes):
    values = many(fn.random.beta, alpha=shapes[0], beta=shapes[1], dtype=types.FLOAT64)
    assert_counts_fit(np.minimum(values, 1 - 1e-9), _Capped(stats.beta(*shapes)))


class _Capped:
    """Floats are too coarse next to 1 to tell quantiles apart there."""

    def __init__(self, distribution):
        self.cdf = distribution.cdf
        self.ppf = lambda chances: np.minimum(distribution.ppf(chances), 1 - 1e-8)


def test_beta_with_tiny_shapes_is_a_coin():
    values = many(fn.random.beta, alpha=1e-30, beta=3e-30)
    assert set(values) == {0, 1}
    assert abs(values.mean() - 0.25) < 0.005


@pytest.mark.parametrize("mean", [0.05, 1, 9.9, 10, 13, 60, 5000, 9e8, 2e9, 1e15])
def test_shot_noise_is_poisson(mean):
    values = np.ravel(run(lambda x: fn.noise.shot(x, factor=1.0), [np.full(MANY, mean, float)]))
    assert_counts_fit(values, stats.poisson(mean) if mean < 1e10 else stats.norm(mean, mean**0.5))


def test_shot_noise_of_no_size_keeps_every_digit():
    values = np.int64([2**62 + 1, -5, 3])
    assert run(lambda x: fn.noise.shot(x, factor=0.0), [values])[0].tolist() == values.tolist()


@pytest.mark.parametrize("end", [1, 7, 2**24, 2**24 + 1, 3 * 2**61])
def test_choices_are_even_in_their_high_and_low_digits(end):
    values = np.ravel(run(lambda x: fn.random.choice(x, shape=[MANY]), [np.int64(end)]))
    assert 0 <= values.min() <= values.max() < end
    if end > 1:
        assert stats.chisquare(np.bincount(values % 7)).pvalue > UNLIKELY
    if end > 7:
        assert_counts_fit(values / end, stats.uniform())


def test_salt_is_as_likely_at_either_end_of_a_sample():
    inputs = [np.full((5, 1), 9, np.uint8)] * 20_000
    changed = np.array(run(lambda x: fn.noise.salt_and_pepper(x, prob=0.3), inputs)) != 9
    assert np.abs(changed.mean(axis=0) - 0.3).max() < 0.012
    assert_counts_fit(changed.sum(axis=(1, 2)), stats.binom(5, 0.3))


def drawn_at(kind, first=0, seed=5, use=0, element=0):
    """Return one element of the samples at consecutive positions."""
    context = Context("", None, None, 0, MANY, positions=first + np.arange(MANY))
    ends, volumes = (np.zeros(MANY), np.ones(MANY)), np.full(MANY, element + 1)
    return drawing.draw(kind, context.keys(seed, use), volumes, ends)[element :: element + 1]


@pytest.mark.parametrize("kind", [drawing.UNIFORM_32, drawing.UNIFORM], ids=["float32", "float64"])
@pytest.mark.parametrize(
    "change",
    [
        {"first": 1},
        {"first": 256},
        {"first": 1 << 32},
        {"first": 1 << 40},
        {"seed": 6},
        {"seed": 4, "first": 1},
        {"seed": 5 + 2**32},
        {"use": 1},
        {"element": 1},
        {"element": 1, "first": -1},
        {"element": 16},
    ],
    ids=str,
)
def test_neighbours_are_independent(kind, change):
    one, other = drawn_at(kind), drawn_at(kind, **change)
    for scale in (16, 2**24):  # the highest bits, and the lowest that a float32 has
        cells = [(values * scale).astype(int) % 16 for values in (one, other)]
        assert stats.chisquare(np.bincount(cells[0] * 16 + cells[1])).pvalue > UNLIKELY


def test_operators_and_the_parts_of_a_long_sample_are_independent():
    outputs = run(lambda: tuple(fn.random.normal(shape=[8, 1 << 15]) for _ in range(3)))
    rows = np.reshape(outputs, (-1, 1 << 15))
    assert np.abs(np.corrcoef(rows) - np.eye(len(rows))).max() < 0.025
