"""Arithmetic, casts and reductions as stages of a chain, against NumPy on one sample at a time."""

import numpy as np
import pytest
from support import assert_same, photo, run

from feedline import fn, math, types
from feedline._frontends.graph.nodes import arithmetic
from feedline._imaging.elements.loops import loop_of
from feedline._operators.arithmetic.operators import FUNCTIONS

SHAPES = (37, 41, 3), (5, 3, 3), (0, 4, 3), (64, 50, 3)


def numbers(dtype, seed=0, shapes=SHAPES):
    random = np.random.default_rng(seed)
    low = 0 if np.dtype(dtype).kind in "ub" else -100
    high = 2 if dtype is bool else 100
    return [random.uniform(low, high, shape).astype(dtype) for shape in shapes]


def unmade(node):
    """The same samples as a recipe, which is what keeps the next step from being done at once."""
    return fn.flip(fn.flip(node))


def test_numpy_has_its_loops_where_its_header_says():
    single = np.dtype(np.float32)
    assert loop_of(np.add, single, single) and loop_of(np.less, single, np.dtype(bool))
    assert loop_of(np.bitwise_and, single, single) is None


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_gives_what_it_does_on_small_batches(name):
    function = FUNCTIONS[name]
    count = {"clamp": 3, "rsqrt": 1}.get(name, getattr(function.compute, "nin", 2))
    dtypes = [np.float32, np.uint8, np.int32] if "f" in function.kinds else [np.uint8, np.int32]
    inputs = [[s + (s == 0) for s in numbers(dtypes[n], n)] for n in range(count)]
    at_once = run(lambda *nodes: arithmetic(name, *nodes), *inputs, layout="HWC")
    staged = run(lambda x, *rest: arithmetic(name, unmade(x), *rest), *inputs, layout="HWC")
    assert_same(staged, at_once)


@pytest.mark.parametrize("other", [(), (1,), (3,), (1, 1, 3), "rows", "columns"])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_operands_broadcast_and_may_be_cropped(dtype, other):
    own = {"rows": lambda h, w: (h, 1, 1), "columns": lambda h, w: (w, 3)}.get(other)
    shapes = [(37, 41, 3), (64, 50, 3)]
    images = numbers(dtype, shapes=shapes)
    others = numbers(np.int32, 1, [own(*shape[:2]) if own else other for shape in shapes])

    def graph(image, operand):
        return fn.slice(
            math.max(operand, unmade(image)) * 2, start=[3, 5], shape=[20, 30], axes=[0, 1]
        )

    wide = np.int32 if dtype is np.uint8 else np.float32
    wanted = [
        (np.maximum(a, b) * 2).astype(wide)[3:23, 5:35] for a, b in zip(images, others, strict=True)
    ]
    assert_same(run(graph, images, others, layout="HWC"), wanted)


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
def test_steps_on_bytes_give_the_same_through_a_table(channels):
    random = np.random.default_rng(channels)
    images = [random.integers(0, 256, (n, 53, channels), np.uint8) for n in (47, 1, 60)]
    limits = [random.integers(0, 256, channels, np.uint8) for _ in images]

    def graph(image, limit):
        image = unmade(image)
        dark = image < limit
        inverse = types.Constant(255, types.UINT8) - image
        return dark * image + (dark ^ True) * inverse, (image + limit) * 0.5

    pairs = list(zip(images, limits, strict=True))
    solarized, halved = run(graph, images, limits, layout="HWC")
    assert_same(solarized, [np.where(image < limit, image, 255 - image) for image, limit in pairs])
    assert_same(halved, [(image + limit) * np.float32(0.5) for image, limit in pairs])


def test_a_table_does_not_divide_by_values_that_the_image_lacks():
    images = [photo(50, 60) | 1]
    got = run(lambda x: 255 // (unmade(x) + 0), images, layout="HWC")
    assert_same(got, [255 // images[0].astype(np.int32)])


@pytest.mark.parametrize(
    ("source", "target"),
    [(np.uint8, "INT64"), (np.int32, "UINT8"), (np.float64, "FLOAT"), (np.float64, "INT8")],
)
def test_casts_of_wide_types(source, target):
    values, dtype = [3 * sample for sample in numbers(source)], getattr(types, target)
    got = run(lambda x: fn.cast(unmade(x), dtype=dtype), values, layout="HWC")
    if dtype.numpy.kind != "f":
        limits = np.iinfo(dtype.numpy)
        values = [np.clip(np.rint(sample * 1.0), limits.min, limits.max) for sample in values]
    assert_same(got, [sample.astype(dtype.numpy) for sample in values])


@pytest.mark.parametrize("axes", [(0, 1), (1,), (2,), (0, 1, 2), (0, 2)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_reductions(dtype, axes):
    values = numbers(dtype, shapes=[shape for shape in SHAPES if all(shape)])
    names = "sum", "mean", "min", "max"

    def graph(node):
        node = unmade(node)
        return [getattr(fn.reductions, name)(node, axes=axes) for name in names]

    for name, got in zip(names, run(graph, values, layout="HWC"), strict=True):
        for result, sample in zip(got, values, strict=True):
            wanted = getattr(np, name)(sample.astype(np.float64), axis=axes)
            np.testing.assert_allclose(result, wanted, rtol=1e-6)


def test_classes_of_an_unmade_mask_are_marked():
    masks = numbers(np.uint8, shapes=[(20, 30), (7, 9)])
    got = run(lambda x: fn.one_hot(unmade(x), num_classes=50)[2:], masks, layout="HW")
    assert_same(got, [np.float32(mask[2:, :, None] == np.arange(50)) for mask in masks])


@pytest.mark.parametrize("axis", range(4))
def test_stacks_of_unmade_samples(axis):
    values = numbers(np.int32)
    got = run(lambda x: fn.stack(unmade(x), x + 1, axis=axis), values, layout="HWC")
    assert_same(got, [np.stack([sample, sample + 1], axis) for sample in values])


@pytest.mark.parametrize(
    "index",
    [np.s_[:, :, 1], np.s_[::-3, 1::2, ::-2], np.s_[2, 1, 0], np.s_[1], np.s_[3:3, ::2, :2]],
)
def test_any_index_of_an_unmade_image(index):
    values = numbers(np.float32, shapes=[shape for shape in SHAPES if all(shape)])
    got = run(lambda x: unmade(x)[index] + 1, values, layout="HWC")
    assert_same(got, [np.asarray(sample[index] + np.float32(1)) for sample in values])
