"""Each operation and policy against DALI's, and the choices against their probabilities."""

import collections
import importlib
import warnings

import numpy as np
import pytest
from support import assert_same, photo, run

import feedline
from feedline import PipelineError, fn
from feedline.auto_aug import auto_augment, rand_augment, trivial_augment
from feedline.auto_aug.core import Policy, augmentation, select, signed_bin

PICTURES = [photo(31, 40), photo(24, 17, 1) // 3 + 60, np.full((9, 9, 3), 77, np.uint8)]
SUITES = [
    ("rand_augment", "get_rand_augment_suite", True),
    ("rand_augment", "get_rand_augment_non_monotonic_suite", False),
    ("trivial_augment", "get_trivial_augment_wide_suite", False),
    ("auto_augment", "get_image_net_policy", True),
    ("auto_augment", "get_svhn_policy", False),
]


@pytest.fixture(scope="module")
def dali():
    with warnings.catch_warnings(action="ignore"):
        pytest.importorskip("nvidia.dali.auto_aug")
    return importlib.import_module("nvidia.dali")


def every_operation(library, module, getter, use_shape):
    package = f"{library.__name__}.auto_aug"
    suite = getattr(importlib.import_module(f"{package}.{module}"), getter)(use_shape)
    if not isinstance(suite, list):
        suite = [suite.augmentations[name] for name in sorted(suite.augmentations)]

    @library.pipeline_def(batch_size=6, num_threads=1, device_id=None)
    def graph():
        image = library.fn.external_source([PICTURES * 2], layout="HWC", cycle=True)
        bins, signs = (
            library.fn.external_source([np.int32(values)], cycle=True)
            for values in ([3, 10, 5, 0, 7, 1], [0, 1, 0, 1, 0, 1])
        )
        strength = importlib.import_module(f"{package}.core").signed_bin(bins, signs)
        options = {"magnitude_bin": strength, "num_magnitude_bins": 11, "shape": image.shape()}
        return tuple(operation(image, **options) for operation in suite)

    with warnings.catch_warnings(action="ignore"):
        outputs = graph().run()
    return {op.name: [np.array(s) for s in batch] for op, batch in zip(suite, outputs, strict=True)}


@pytest.mark.parametrize("suite", SUITES, ids=lambda suite: suite[1])
@pytest.mark.filterwarnings("ignore")  # DALI warns of its own old spellings
def test_operations_give_dalis_pixels(dali, suite):
    ours, theirs = every_operation(feedline, *suite), every_operation(dali, *suite)
    assert list(ours) == list(theirs)
    for name, wanted in theirs.items():
        for one, other in zip(ours[name], wanted, strict=True):
            assert one.dtype == other.dtype, name
            np.testing.assert_allclose(np.int16(one), other, atol=1, err_msg=name)


def appending(digit, **options):
    """Return an operation that writes its digit, and its magnitude, after those of the data."""

    def operation(data, magnitude, scale=1):
        return data * 100 + (digit * 10 + fn.cast(magnitude, dtype=feedline.types.INT32)) * scale

    return augmentation(operation, name=str(digit), **{"mag_range": (0, 4), **options})


def shares(graph, count=4000):
    results = run(graph, list(np.zeros(count, np.int32)))
    return {key: n / count for key, n in collections.Counter(map(int, results)).items()}


def test_rand_augment_draws_each_stage_and_sign_on_its_own():
    suite = [appending(1), appending(2, randomly_negate=True)]
    got = shares(lambda x: rand_augment.apply_rand_augment(suite, x, 2, 3, 5, seed=7))
    stage = {13: 0.5, 23: 0.25, 17: 0.25}
    wanted = {100 * a + b: p * q for a, p in stage.items() for b, q in stage.items()}
    assert got == pytest.approx(wanted, abs=0.03)


def test_trivial_augment_draws_the_strength():
    suite = [appending(1), appending(2)]
    got = shares(lambda x: trivial_augment.apply_trivial_augment(suite, x, 3, seed=0, scale=2))
    assert got == pytest.approx(dict.fromkeys([20, 24, 28, 40, 44, 48], 1 / 6), abs=0.03)


def test_auto_augment_follows_its_policy():
    one, two = appending(1), appending(2)
    policy = Policy("test", 5, [[(one, 0.25, 4), (two, 1.0, 1)], [(two, 0.5, 0)]])
    got = shares(lambda x: auto_augment.apply_auto_augment(policy, x, seed=3))
    assert got == pytest.approx({1421: 0.125, 21: 0.375, 20: 0.25, 0: 0.25}, abs=0.03)


def test_select_and_indexed_signs():
    def graph(x, index):
        signs = signed_bin(2, fn.stack(index * 0, index * 0 + 1))
        flips = appending(0, randomly_negate=True)
        ops = [
            lambda v, i=i: flips(v, magnitude_bin=signs[i], num_magnitude_bins=5) for i in (0, 1)
        ]
        return select([*ops, lambda v: -v], index, x)

    assert run(graph, list(np.int32([1, 2, 3])), list(np.int32([2, 0, 1]))) == [-1, 202, 298]


@pytest.mark.parametrize(
    "scheme",
    [
        lambda x: rand_augment.rand_augment(x, 3, 15, shape=[30, 30], excluded=["identity"]),
        trivial_augment.trivial_augment_wide,
        auto_augment.auto_augment_image_net,
        lambda x: auto_augment.auto_augment(x, "reduced_cifar10", max_translate_abs=5),
    ],
)
@pytest.mark.parametrize("layout", ["HWC", "FHWC"])
def test_whole_schemes_keep_shapes_and_do_not_depend_on_the_plan(scheme, layout):
    inputs = [p if layout == "HWC" else np.stack([p, p[::-1]]) for p in PICTURES[:2] * 20]
    planned = run(scheme, inputs, layout=layout)
    assert_same(planned, run(scheme, inputs, layout=layout, optimize=False, num_threads=1))
    assert [sample.shape for sample in planned] == [sample.shape for sample in inputs]
    assert sum((one != other).any() for one, other in zip(planned, inputs, strict=True)) > 20


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: rand_augment.rand_augment(x, 1, 31), "`m` is from 0 to 30"),
        (lambda x: rand_augment.rand_augment(x, 1, 1, excluded=["blur"]), "'blur'"),
        (lambda x: rand_augment.rand_augment(x, 1, 1, max_translate_rel=1), "goes with a shape"),
        (lambda x: rand_augment.apply_rand_augment([appending(1)], x, 1, 1, scael=2), "`scael`"),
        (lambda x: auto_augment.auto_augment(x, "mnist"), "'mnist'"),
        (lambda x: Policy("p", 5, [[(appending(1), 0.5, 5)]]), "a bin below 5"),
    ],
)
def test_misuse_is_named(graph, message):
    with pytest.raises(PipelineError, match=message):
        run(graph, PICTURES, layout="HWC")
