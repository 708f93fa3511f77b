"""Arithmetic, reductions, normalization and random draws, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import stats
from support import assert_same, run

from feedline import fn, types
from feedline._core.errors import PipelineError

RAGGED = [(40, 37, 3), (2, 1, 3), (0, 5, 3), (19, 70, 3)]
LARGE = [(300, 310, 3), (290, 333, 3)]
AXES = [(0, 1, 2), (0,), (1,), (2,), (0, 1), (1, 2), (0, 2)]


def arrays(shapes, dtype):
    random = np.random.default_rng(0)
    return [(random.random(shape) * 255).astype(dtype) for shape in shapes]


def assert_close(got, wanted, tolerance=1e-5):
    for one, other in zip(got, wanted, strict=True):
        assert one.shape == np.shape(other)
        np.testing.assert_allclose(one, other, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("shapes", [RAGGED, LARGE])
@pytest.mark.parametrize("layout", [None, "HWC"])
def test_arithmetic_broadcasts(shapes, layout):
    data, factors = arrays(shapes, "u1"), np.float32([3, 0.5, 2, 7])[: len(shapes)]
    three = np.uint8([1, 200, 7])
    got = run(
        lambda x, f: (x + three, x / f, x[1:] * x[1:, :, :1], (x - 99) // 7, x > 100, x < 300),
        data,
        factors,
        layout=layout,
    )
    wanted = [
        (
            x + three,
            x / f,
            x[1:] * x[1:, :, :1],
            np.trunc((x - 99.0) / 7).astype("i4"),
            x > 100,
            x >= 0,
        )
        for x, f in zip(data, factors, strict=True)
    ]
    for samples, expected in zip(got, zip(*wanted, strict=True), strict=True):
        assert_same(samples, expected)


@pytest.mark.parametrize("dtype", ["u1", "i4"])
@pytest.mark.parametrize("size", [9, 40_001])
@pytest.mark.parametrize("extreme", [300, 1e10])
def test_cast_rounds_away_and_saturates(dtype, size, extreme):
    values = np.resize(
        np.float32([-2.5, -0.5, 0.49999997, 0.5, 1.5, 254.5, extreme, -extreme]), size
    )
    wanted = np.resize([-3, -1, 0, 1, 2, 255, extreme, -extreme], size)
    limits = np.iinfo(dtype)
    got = run(lambda x: fn.cast_like(x, np.zeros(1, dtype)), [values])
    assert_same(got, [wanted.clip(limits.min, limits.max).astype(dtype)])


@pytest.mark.parametrize("axes", AXES)
@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_reductions(axes, dtype):
    data, reductions = arrays(RAGGED, dtype), fn.reductions

    def graph(x):
        mean = reductions.mean(x, axes=axes)
        others = [f(x, axes=axes) for f in (reductions.sum, reductions.min, reductions.max)]
        return *others, mean, reductions.rms(x, axes=axes), reductions.std_dev(x, mean, axes=axes)

    sums, least, greatest, *averages = run(graph, data)
    low, high = (0, 255) if dtype == "u1" else (-np.inf, np.inf)
    assert_close(sums, [x.sum(axes, np.float64) for x in data])
    assert_same(least, [x.min(axes, initial=high) for x in data])
    assert_same(greatest, [x.max(axes, initial=low) for x in data])
    filled = [x.astype(np.float64) for x in data if x.size]
    means, roots, deviations = (samples[:2] + samples[3:] for samples in averages)
    assert_close(means, [x.mean(axes) for x in filled])
    assert_close(roots, [np.sqrt((x * x).mean(axes)) for x in filled])
    assert_close(deviations, [x.std(axes) for x in filled])


@pytest.mark.parametrize("count", [1, 2, 5, 15])
def test_reductions_along_a_short_last_axis(count):
    data = arrays([(70, count), (3, count)], "i2")

    def graph(x):
        mean = fn.reductions.mean(x, axes=[1])
        return fn.reductions.max(x, axes=[1]), fn.reductions.variance(x, mean, axes=[1])

    greatest, variances = run(graph, data)
    assert_same(greatest, [x.max(1) for x in data])
    assert_close(variances, [x.var(1) for x in data])


def test_floats_are_compared_with_integers_exactly():
    values = np.float32([99.5, 100, 100.5, 2**24, 2**24 + 2])
    got = run(lambda x: (x > 100, x >= 2**24 + 1), [values])
    assert_same([got[0][0], got[1][0]], [values > 100, np.float64(values) >= 2**24 + 1])


def test_integer_sums_are_exact_and_extremes_pass_over_nan():
    values = np.full(50, 2**55 + 1)
    assert_same(run(fn.reductions.sum, [values]), [values.sum()])
    holed = np.float32([np.nan, *range(40), np.nan])
    assert run(lambda x: (fn.reductions.min(x), fn.reductions.max(x)), [holed]) == [[0], [39]]


@pytest.mark.parametrize("axes", AXES)
def test_normalize_measures_each_sample(axes):
    data = arrays([shape for shape in RAGGED if min(shape)], "f4")
    got = run(lambda x: fn.normalize(x, axes=axes, epsilon=2, scale=3, shift=1), data)
    centred = [x - x.mean(axes, np.float64, keepdims=True) for x in data]
    assert_close(got, [3 * x / np.sqrt(x.var(axes, keepdims=True) + 2) + 1 for x in centred], 1e-4)


def test_normalize_pools_the_batch_or_takes_given_statistics():
    data, means = arrays(RAGGED, "u1"), np.float32([[[90, 100, 110]]])
    pooled, given = run(
        lambda x: (
            fn.normalize(x, batch=True, axes=[0, 1], ddof=1),
            fn.normalize(x, mean=means, stddev=4),
        ),
        data,
    )
    pixels = np.vstack([x.reshape(-1, 3) for x in data])
    assert_close(pooled, [(x - pixels.mean(0)) / pixels.std(0, ddof=1) for x in data])
    assert_close(given, [(x - means) / 4 for x in data])


def test_normal_draws_are_normal_and_independent():
    def graph(mean):
        return fn.random.normal(mean=mean, stddev=2.0, shape=[200_003])

    means = np.float32([-5, 30])
    draws = run(graph, means)
    assert_same(draws, run(graph, means, num_threads=1))
    first, second = ((x - mean) / 2 for x, mean in zip(draws, means, strict=True))
    assert min(stats.kstest(x, "norm").pvalue for x in (first, second)) > 0.001
    assert 5 < (np.abs([first, second]) > 4).sum() < 50  # 25 are expected
    for one, other in [
        (first, second),
        (first[1:], first[:-1]),
        (first[16:] ** 2, first[:-16] ** 2),
    ]:
        assert abs(np.corrcoef(one, other)[0, 1]) < 0.01


def test_many_uniform_draws_exclude_the_end():
    ranges = np.float32([[-3, 5], [2**23, 2**23 + 2]])
    wide, narrow = run(lambda bounds: fn.random.uniform(range=bounds, shape=[50_001]), ranges)
    assert stats.kstest(wide, stats.uniform(-3, 8).cdf).pvalue > 0.001
    assert np.unique(narrow).tolist() == [2**23, 2**23 + 1]


@pytest.mark.parametrize("dtype", [None, types.BOOL])
def test_many_coins_are_fair_and_independent(dtype):
    chances = np.float32([0, 1e-3, 0.3, 0.3, 1, 7])
    coins = run(lambda p: fn.random.coin_flip(probability=p, shape=[50_001], dtype=dtype), chances)
    assert coins[0].dtype == (bool if dtype else np.int32)
    for tosses, chance in zip(coins, chances.clip(0, 1), strict=True):
        assert set(np.unique(tosses)) <= {0, 1}
        assert stats.binomtest(int(tosses.sum()), len(tosses), chance).pvalue > 1e-4
    for other in coins[3], np.roll(coins[2], 1), np.roll(coins[2], 16):
        assert abs(np.corrcoef(coins[2], other)[0, 1]) < 0.02


def test_choices_come_from_each_samples_own_list():
    lists = [np.arange(3), np.arange(10, 15), np.arange(20, 21)]
    drawn = run(lambda x: fn.random.choice(x, shape=[200]), lists)
    assert_same([np.unique(each) for each in drawn], lists)


def test_beta_and_choice():
    chances = [np.float32([0, 0.25, 0.75]), np.float32([1, 0])]
    betas, choices = run(
        lambda x, p: (
            fn.random.beta(alpha=2, beta=5, shape=[40_000]),
            fn.random.choice(x, p=p, shape=[4000]),
        ),
        [np.int32([[1, 2], [3, 4], [5, 6]]), np.int32([[7], [8]])],
        chances,
    )
    assert stats.kstest(np.concatenate(betas), stats.beta(2, 5).cdf).pvalue > 0.001
    assert np.unique(choices[0], axis=0).tolist() == [[3, 4], [5, 6]]
    assert (choices[0][:, 0] == 5).mean() == pytest.approx(0.75, abs=0.03)
    assert_same(choices[1:], [np.full((4000, 1), 7, "i4")])


def test_batch_permutation_can_avoid_fixed_points():
    order = np.array(run(lambda: fn.batch_permutation(no_fixed_points=True), batch_size=5))
    assert sorted(order) == [0, 1, 2, 3, 4] and (order != np.arange(5)).all()


def test_noise_has_the_statistics_asked_for():
    flat = [np.full((3, 100, 120), 100, "u1")] * 2
    gaussian, shot, specks = run(
        lambda x, amount: (
            fn.noise.gaussian(x, mean=5, stddev=amount * 20),
            fn.noise.shot(x, factor=amount * 4),
            fn.noise.salt_and_pepper(x, prob=amount / 2 + 0.1, salt_vs_pepper=0.25),
        ),
        flat,
        np.float32([0, 0.5]),
        layout="CHW",
    )
    assert_same([gaussian[0], shot[0]], [flat[0] + 5, flat[0]])
    assert (gaussian[1].mean(), gaussian[1].std()) == pytest.approx((105, 10), abs=0.3)
    assert (shot[1].mean(), shot[1].std()) == pytest.approx((100, 200**0.5), abs=0.3)
    for image, chance in zip(specks, (0.1, 0.35), strict=True):
        assert (image == image[0]).all()
        shares = (image == 255).mean(), (image == 0).mean()
        assert shares == pytest.approx((chance / 4, chance * 3 / 4), abs=0.015)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: x // (x * 0), "divided by zero"),
        (lambda x: x + np.float32([1, 2]), "do not broadcast"),
        (lambda x: fn.reductions.sum(x, axes=[3]), "do not have the axes"),
        (lambda x: fn.reductions.variance(x, np.float32([1, 2])), "its mean has 2"),
        (lambda x: fn.normalize(x, batch=True, axes=[0]), "equal extents"),
        (lambda x: fn.normalize(x, mean=np.float32([[[1, 2]]])), "does not broadcast"),
        (lambda x: fn.random.normal(x, stddev=-1), "cannot be negative"),
        (lambda x: fn.random.beta(dtype=types.INT32), "floating-point"),
        (lambda x: fn.random.choice(x), "sample 2 of the batch has nothing"),
        (lambda x: fn.random.choice(2, p=[0.5, 0.6]), "add up to 1"),
        (lambda x: fn.noise.salt_and_pepper(x, prob=2), "from 0 to 1"),
    ],
)
def test_faults_are_named(graph, message):
    with pytest.raises(PipelineError, match=message):
        run(graph, arrays(RAGGED, "u1"))
