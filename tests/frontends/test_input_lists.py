"""A list of inputs is one use of an operator for each, with one set of random draws."""

import warnings

import numpy as np
import pytest
from support import assert_same, encode, photo, pipeline, samples

import feedline
from feedline import fn, ops, types
from feedline.pipeline import experimental

IMAGE = photo(40, 48)
BOXES = np.float32([[0.1, 0.1, 0.6, 0.7], [0.3, 0.2, 0.9, 0.9]])


def image():
    return types.Constant(IMAGE, layout="HWC")


def pair(value):
    return [types.Constant(np.asarray(value)) for _ in "ab"]


def cropped_pair():
    return tuple(fn.random_resized_crop([image(), image()], size=8))


def assert_shared(outputs):
    one, other = map(samples, outputs)
    assert_same(one, other)
    assert any(not np.array_equal(one[0], sample) for sample in one)


CALLS = {
    "random_resized_crop": cropped_pair,
    "with a seed": lambda: fn.random_resized_crop([image(), image()], size=8, seed=5),
    "with a name": lambda: fn.random_resized_crop([image(), image()], size=8, name="crop"),
    "ops": lambda: ops.RandomResizedCrop(size=8)([image(), image()]),
    "decoder": lambda: fn.decoders.image_random_crop(pair(np.frombuffer(encode(IMAGE), np.uint8))),
    "jitter": lambda: fn.jitter([image(), image()]),
    "gaussian": lambda: fn.noise.gaussian([image(), image()], stddev=9),
    "shot": lambda: fn.noise.shot([image(), image()]),
    "salt_and_pepper": lambda: fn.noise.salt_and_pepper([image(), image()]),
    "uniform": lambda: fn.random.uniform([image(), image()]),
    "choice": lambda: fn.random.choice(pair(np.arange(99))),
    "generator": lambda: fn.random_crop_generator(pair([50, 60]))[0],
    "boxes": lambda: fn.random_bbox_crop(pair(BOXES), allow_no_crop=False, scaling=[0.3, 1])[0],
    "mask": lambda: fn.segmentation.random_mask_pixel(pair(IMAGE[..., 0])),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_list_shares_its_draws(name):
    assert_shared(pipeline(CALLS[name], 8).run())


def test_in_a_branch():
    def graph():
        one, other = image(), image()
        if fn.random.coin_flip(probability=0.7):
            one, other = fn.random_resized_crop([one, other], size=8)
        return one, other

    assert_shared(pipeline(graph, 8, enable_conditionals=True).run())


def test_in_debug_mode():
    pipe = experimental.pipeline_def(cropped_pair, batch_size=8, seed=1, debug=True)()
    for _ in range(2):
        assert_shared(pipe.run())


def test_after_a_checkpoint():
    first = pipeline(cropped_pair, 8, enable_checkpointing=True)
    first.run()
    resumed = pipeline(cropped_pair, 8, enable_checkpointing=True, checkpoint=first.checkpoint())
    assert_shared(outputs := resumed.run())
    assert_same(samples(outputs[0]), samples(first.run()[0]))


def test_after_serializing():
    original = pipeline(cropped_pair, 8)
    loaded = feedline.Pipeline.deserialize(original.serialize())
    assert_shared(outputs := loaded.run())
    assert_same(samples(outputs[0]), samples(original.run()[0]))


@pytest.mark.parametrize("we_write", [False, True])
def test_dali_stores_lists_and_branches_in_the_same_way(we_write):
    with warnings.catch_warnings(action="ignore"):
        theirs = pytest.importorskip("nvidia.dali")
        writer, loader = (feedline, theirs) if we_write else (theirs, feedline)

        @writer.pipeline_def(batch_size=8, num_threads=1, device_id=None, enable_conditionals=True)
        def graph():
            pixels = writer.types.Constant(IMAGE, layout="HWC")
            one, other = writer.fn.random_resized_crop([pixels, writer.fn.copy(pixels)], size=8)
            chosen = writer.fn.random.coin_flip()
            if chosen:
                place = writer.fn.batch_permutation()
            else:
                place = writer.fn.random.uniform(values=[-1], dtype=writer.types.INT32)
            return one, other, chosen, place

        one, other, chosen, place = loader.Pipeline.deserialize(graph().serialize()).run()
    assert_shared([one, other])
    places = place.as_array()[chosen.as_array() == 1]
    assert sorted(places) == list(range(len(places)))


def test_a_smaller_mask_gets_the_same_part_of_the_picture():
    """Rounding makes a window fit only one of two sizes at times, which must not spread."""
    shapes = [types.Constant([side, side]) for side in (400, 100)]
    pipe = pipeline(lambda: fn.random_crop_generator(shapes)[1], 2000)
    large, small = (batch.as_array() for batch in pipe.run())
    assert (np.abs(large / 4 - small) <= 1).all(axis=1).mean() > 0.95


def test_separate_calls_draw_separately():
    def graph():
        noise = ops.noise.Gaussian(stddev=9)
        return noise(image()), noise(image()), *noise([image(), image()])

    firsts = [samples(batch)[0].tobytes() for batch in pipeline(graph).run()]
    assert len(set(firsts)) == 3


def test_a_list_counts_as_one_operator_for_the_seeds_of_later_ones():
    def drawn(inputs):
        def graph():
            return fn.random.uniform(), *inputs(), fn.random.uniform()

        return samples(pipeline(graph).run()[-1])

    assert_same(drawn(lambda: fn.jitter([image(), image()])), drawn(lambda: [fn.jitter(image())]))
