"""What a random operator gives a sample depends only on its seed and the sample's position."""

import functools
import itertools

import numpy as np
import pytest
from support import assert_same, encode, photo, pipeline, samples

from feedline import fn, types
from feedline._core.graph.schema import SCHEMAS, Role
from feedline.auto_aug import auto_augment, rand_augment, trivial_augment
from feedline.pipeline import experimental

COUNT = 24


@functools.cache
def record(number):
    """Return a sample's fields. Most of them differ in shape from one sample to the next."""
    random = np.random.default_rng(number)
    height, width = random.integers(12, 40, 2)
    corners = np.sort(random.random((number % 5, 2, 2), np.float32), axis=1)
    weights = random.random(2 + number % 4)
    return {
        "image": photo(height, width, number),
        "square": photo(16, 16, number),
        "clip": np.stack([photo(height, width, number)] * (2 + number % 3)),
        "jpeg": np.frombuffer(encode(photo(height, width, number)), np.uint8),
        "mask": (random.integers(1, 4, (height, width)) * (random.random((height, width)) < 0.02)),
        "boxes": corners.reshape(-1, 4),
        "labels": np.arange(len(corners), dtype=np.int32),
        "size": np.int32([height, width]),
        # Some are long enough to be drawn in parts, and with them the batch goes to the threads.
        "length": np.int32([{3: 140_000, 10: 0}.get(number, 1 + number * 7 % 40)]),
        "chance": np.float32(random.random()),
        "weights": np.float32(weights / weights.sum()),
        "number": np.int32(number),
    }


LAYOUTS = {"image": "HWC", "square": "HWC", "clip": "FHWC"}
WIDE = {"dtype": types.FLOAT64}


def volumes(draw, **options):
    return lambda x: (
        draw(**options),
        draw(x("image"), **options),
        draw(shape=x("length"), **options),
    )


def uniform(x):
    ranges = fn.stack(x("chance"), x("chance") * 3 + 9)
    kinds = [{}, WIDE, {"dtype": types.FLOAT16}, {"dtype": types.INT32}]
    drawn = [volumes(fn.random.uniform, range=ranges, **kind)(x) for kind in kinds]
    angles = fn.per_frame(fn.random.uniform(range=(0, 9), shape=x("clip").shape()[:1]))
    turned = fn.rotate(x("clip"), angle=angles, keep_size=True)
    return *itertools.chain(*drawn), *volumes(fn.random.uniform, values=x("weights"))(x), turned


def choice(x):
    return (
        fn.random.choice(x("number") + 1),
        fn.random.choice(x("image"), shape=[3]),
        fn.random.choice(x("weights"), shape=x("length")),
        fn.random.choice(x("weights"), p=x("weights"), shape=x("length")),
    )


def noise(add, name, gain):
    def graph(x):
        long = fn.full(x("chance") * 200, shape=x("length"))
        inputs = x("image"), x("clip"), long, fn.cast(long, **WIDE)
        return [add(each, **{name: x("chance") * gain}) for each in inputs]

    return graph


def own_share(mix):
    """The partner is the sample before, so what counts is how much of itself a sample keeps."""

    def graph(x):
        _, soft = mix(x("square"), x("number"), num_classes=2 * COUNT, probability=0.8)
        return [soft[x("number")]]

    return graph


CASES = {
    "random.uniform": uniform,
    "random.coin_flip": lambda x: volumes(fn.random.coin_flip, probability=x("chance"))(x),
    "random.normal": lambda x: [
        *volumes(fn.random.normal, stddev=x("chance"))(x),
        *volumes(fn.random.normal, mean=x("chance"), **WIDE)(x),
        *volumes(fn.random.normal, stddev=40.0, dtype=types.INT8)(x),
    ],
    "random.beta": lambda x: volumes(fn.random.beta, alpha=x("chance") * 2, beta=0.7)(x),
    "random.choice": choice,
    "noise.gaussian": noise(fn.noise.gaussian, "stddev", 20),
    "noise.shot": noise(fn.noise.shot, "factor", 20),
    "noise.salt_and_pepper": noise(fn.noise.salt_and_pepper, "prob", 0.5),
    "jitter": lambda x: [fn.jitter(x("image"), nDegree=4)],
    "random_crop_generator": lambda x: fn.random_crop_generator(x("size")),
    "random_resized_crop": lambda x: [
        fn.random_resized_crop(fn.decoders.image(x("jpeg")), size=8),
        *fn.random_resized_crop([x("image"), x("clip"), x("square")], size=8),
    ],
    "decoders.image_random_crop": lambda x: [fn.decoders.image_random_crop(x("jpeg"))],
    "roi_random_crop": lambda x: [
        fn.roi_random_crop(crop_shape=x("size"), roi_start=[5, 5], roi_shape=[2, 2])
    ],
    "random_bbox_crop": lambda x: fn.random_bbox_crop(
        x("boxes"), x("labels"), scaling=[0.3, 1], aspect_ratio=[0.5, 2], thresholds=[0, 0.1]
    ),
    "ssd_random_crop": lambda x: fn.ssd_random_crop(x("image"), x("boxes"), x("labels")),
    "segmentation.random_mask_pixel": lambda x: [
        fn.segmentation.random_mask_pixel(x("mask"), foreground=x("number") % 3)
    ],
    "segmentation.random_object_bbox": lambda x: fn.segmentation.random_object_bbox(
        fn.cast(x("mask"), dtype=types.INT32), foreground_prob=0.8, output_class=True
    ),
    "mixup": own_share(fn.mixup),
    "cutmix": own_share(fn.cutmix),
}
SPAN_THE_BATCH = {"batch_permutation"}
POLICIES = {
    "auto_augment": lambda x: [auto_augment.auto_augment(x("image"), shape=x("size"))],
    "rand_augment": lambda x: [rand_augment.rand_augment(x("image"), 2, 9, shape=x("size"))],
    "trivial_augment": lambda x: [trivial_augment.trivial_augment_wide(x("image"))],
}
GRAPHS = CASES | POLICIES


def fields(numbers, batch_size):
    """Return a function that makes a source of one field, with these records in turn."""

    def source(name):
        def batch(iteration):
            chosen = numbers[iteration * batch_size :][:batch_size]
            return [record(number)[name] for number in chosen]

        return fn.external_source(batch, layout=LAYOUTS.get(name))

    return source


def drawn(graph, batch_size=COUNT, numbers=range(COUNT), debug=False, **settings):
    """Return the outputs of each position."""

    def define():
        return tuple(graph(fields(numbers, batch_size)))

    settings = {"batch_size": batch_size, "enable_conditionals": True, **settings}
    if debug:
        pipe = experimental.pipeline_def(define, debug=True, seed=1, **settings)()
    else:
        pipe = pipeline(define, **settings)
    steps = [map(samples, pipe.run()) for _ in range(0, COUNT, batch_size)]
    return [outputs for step in steps for outputs in zip(*step, strict=True)]


@functools.cache
def in_one_batch(name):
    return drawn(GRAPHS[name])


def assert_drawn_alike(name, got, positions=range(COUNT)):
    for position in positions:
        assert_same(got[position], in_one_batch(name)[position])


def test_every_random_operator_has_a_case():
    """A reader's seed is for its order of samples."""
    ours = [schema for schema in SCHEMAS.values() if schema.body.__module__.startswith("feedline.")]
    random = [schema for schema in ours if schema.is_random and schema.role is not Role.SOURCE]
    assert {schema.name for schema in random} == CASES.keys() | SPAN_THE_BATCH
    for schema in random:  # `Context.positions` has none for frames that arrive as samples
        assert not (schema.by_frame or any(each.per_frame for each in schema.arguments.values()))


@pytest.mark.parametrize("name", GRAPHS)
class TestEachOperator:
    def test_every_output_changes_with_the_seed_and_the_position(self, name):
        backwards = drawn(GRAPHS[name], numbers=range(COUNT)[::-1])[::-1]
        for other in (drawn(GRAPHS[name], seed=2), backwards):
            outputs = zip(
                zip(*other, strict=True), zip(*in_one_batch(name), strict=True), strict=True
            )
            assert not any(all(map(np.array_equal, *pair)) for pair in outputs)

    @pytest.mark.parametrize(
        "settings",
        [
            {"batch_size": 2, "num_threads": 1},
            {"batch_size": 11, "num_threads": 3, "optimize": False},  # the last batch is short
            {"batch_size": 8, "debug": True},
        ],
        ids=str,
    )
    def test_batches_threads_and_plans_change_nothing(self, name, settings):
        assert_drawn_alike(name, drawn(GRAPHS[name], **settings))

    def test_neighbours_change_nothing(self, name):
        numbers = [number + COUNT * (number % 2) for number in range(COUNT)]
        assert_drawn_alike(name, drawn(GRAPHS[name], numbers=numbers), range(0, COUNT, 2))

    @pytest.mark.parametrize("debug", [False, True])
    def test_the_branches_that_others_take_change_nothing(self, name, debug):
        def graph(x):
            """The first call, which has the seeds to compare with, is in a branch of a branch."""
            if x("number") % 5 != 1:
                if x("number") % 4 != 0:  # noqa: SIM108
                    outputs = GRAPHS[name](x)
                else:
                    outputs = GRAPHS[name](x)
            else:
                outputs = GRAPHS[name](x)
            return outputs

        inside = [number for number in range(COUNT) if number % 5 != 1 and number % 4 != 0]
        assert_drawn_alike(name, drawn(graph, 12, debug=debug), inside)


def test_a_condition_that_is_drawn_or_constant_passes_on_positions():
    def graph(x, branches):
        coin, noisy = fn.random.coin_flip(), x("chance")
        if branches:
            if types.Constant(np.array(True)):
                if coin:
                    noisy = fn.noise.gaussian(noisy)
                noisy = fn.noise.gaussian(noisy)  # after a merge
            return [noisy]
        return [fn.noise.gaussian(coin * fn.noise.gaussian(noisy) + (1 - coin) * noisy)]

    got, wanted = (drawn(lambda x, b=branches: graph(x, b), 8) for branches in (True, False))
    np.testing.assert_array_equal(got, wanted)


def test_a_permutation_depends_on_its_batch_s_first_position():
    def graph(x, first):
        if x("number") % 12 >= first:  # noqa: SIM108
            place = fn.batch_permutation()
        else:
            place = x("number")
        return [place]

    small = np.ravel(drawn(lambda x: graph(x, 0), 6)).reshape(4, 6)
    later_halves = np.ravel(drawn(lambda x: graph(x, 6), 12)).reshape(4, 6)
    np.testing.assert_array_equal(later_halves[1::2], small[1::2])
    assert len(np.unique(small, axis=0)) == 4
    assert (np.sort(small) == np.arange(6)).all()
