"""Pixels and labels are mixed in the same proportions."""

import numpy as np
import pytest
from scipy import stats
from support import assert_same, run

from feedline import PipelineError, fn


def mix(operator, images, layout=None, **arguments):
    """Each sample is a class of its own, so the labels tell how much it took from its partner."""
    count = len(images)
    mixed, soft = run(
        lambda x, y: operator(x, y, num_classes=count, **arguments),
        images,
        np.arange(count, dtype=np.int32)[:, None],
        layout=layout,
    )
    rows = np.arange(count)
    shares = np.array(soft)[rows, rows - 1]
    wanted = np.diag(1 - shares) + np.roll(np.diag(shares), -1, axis=1)
    np.testing.assert_allclose(np.array(soft), wanted, atol=1e-6, strict=True)
    return np.array(mixed), shares


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(np.float32, 1e-4), (np.float16, 0.07), (np.uint8, 0.501)]
)
@pytest.mark.parametrize("shape", [(3, 9, 7), (5,), (0, 2)])
def test_mixup(dtype, tolerance, shape):
    images = np.random.default_rng(0).uniform(0, 255, (6, *shape)).astype(dtype)
    mixed, shares = mix(fn.mixup, images)
    share, exact = shares.reshape(-1, *[1] * len(shape)), images.astype(float)
    assert mixed.dtype == dtype
    wanted = (1 - share) * exact + share * np.roll(exact, 1, axis=0)
    np.testing.assert_allclose(mixed, wanted, atol=tolerance, rtol=0)


@pytest.mark.parametrize(
    ("layout", "shape", "dtype"),
    [("CHW", (3, 11, 17), np.float32), ("HWC", (11, 17, 3), np.uint8), ("FCHW", (2, 3, 9, 5), int)],
)
def test_cutmix_pastes_one_box_whose_area_is_the_share(layout, shape, dtype):
    images = np.random.default_rng(0).integers(0, 100, (20, *shape)).astype(dtype)
    images[::2] += 100  # so that partners differ everywhere
    mixed, shares = mix(fn.cutmix, images, layout)
    pasted, axis = mixed != images, layout.index("H")
    np.testing.assert_array_equal(mixed, np.where(pasted, np.roll(images, 1, axis=0), images))
    for mask, share in zip(pasted, shares, strict=True):
        planes = np.moveaxis(mask, (axis, axis + 1), (-2, -1))
        plane = planes[(0,) * (len(shape) - 2)]
        assert (planes == np.outer(plane.any(axis=1), plane.any(axis=0))).all()
        assert plane.mean() == pytest.approx(share)
    assert 0.15 < shares.mean() < 0.5


def test_shares_follow_alpha_and_probability():
    images = np.zeros((600, 1, 1), np.float32)
    _, shares = mix(fn.mixup, images, alpha=2, probability=0.7)
    assert (shares > 0).mean() == pytest.approx(0.7, abs=0.06)
    assert stats.kstest(shares[shares > 0], stats.beta(2, 2).cdf).pvalue > 0.01
    assert not mix(fn.cutmix, images[:9], probability=0)[1].any()


def test_float_labels_and_a_batch_of_one():
    values = np.random.default_rng(0).random((5, 4), np.float32)
    np.testing.assert_allclose(*run(fn.mixup, values, values), atol=1e-6)
    for operator in (fn.mixup, fn.cutmix):
        mixed, soft = run(operator, [values], values[:1])
        assert_same([*mixed, *soft], [values, values[0]])


@pytest.mark.parametrize(
    ("shapes", "labels", "arguments", "message"),
    [
        ([(2, 2), (2, 3)], [0, 1], {"num_classes": 2}, "one shape"),
        ([(2, 2)] * 2, [0, 2], {"num_classes": 2}, "sample 1 of the batch is 2"),
        ([(2, 2)] * 2, [[0, 1]] * 2, {"num_classes": 2}, "one number"),
        ([(2, 2)] * 2, [0, 1], {}, "need `num_classes`"),
        ([(2, 2)] * 2, [0, 1], {"alpha": 0}, "`alpha` must be positive"),
    ],
)
@pytest.mark.parametrize("operator", [fn.mixup, fn.cutmix])
def test_faults(operator, shapes, labels, arguments, message):
    images = [np.zeros(shape, np.float32) for shape in shapes]
    with pytest.raises(PipelineError, match=message):
        run(lambda x, y: operator(x, y, **arguments), images, [np.array(n) for n in labels])
