"""Plans, and what `explain` says of them, against the batches that are really put in memory."""

import re

import numpy as np
import pytest
from support import assert_same, encode, photo, pipeline, run

import feedline
from feedline import fn, math, types
from feedline._core.data.batch import Batch

DECODED, RESIZED, CROPPED = (2, 300, 400, 3), (2, 128, 128, 3), (2, 100, 100, 3)


@pytest.fixture
def stored(monkeypatch):
    """The shape of every batch of images that gets a buffer."""
    shapes, empty = [], Batch.empty

    def recorded(*arguments):
        batch = empty(*arguments)
        if batch.ndim == 3:
            shapes.append((len(batch), *batch.shapes[0].tolist()))
        return batch

    monkeypatch.setattr(Batch, "empty", recorded)
    return shapes


def resized(encoded):
    return fn.resize(fn.decoders.image(encoded), size=RESIZED[1:3])


def pipeline_with(middle, **settings):
    def graph():
        encoded = fn.external_source([[np.frombuffer(encode(photo(300, 400)), np.uint8)] * 2])
        return fn.crop(middle(resized(encoded)), crop=CROPPED[1:3])

    return pipeline(graph, **settings)


def says_resized_is_stored(text):
    """Return whether the step that resizes ends there."""
    step = next(step for step in re.split(r"(?m)^\d+\. ", text) if "fn.resize at" in step)
    return "fold into the store" not in step


FOLDED = {
    "flip": fn.flip,
    "cast to float": lambda images: fn.cast(images, dtype=types.FLOAT),
    "given statistics": lambda images: fn.normalize(images, mean=9.0, stddev=3.0),
    "measured statistics": fn.normalize,
    "reversed channels": lambda images: images[:, :, ::-1],
    "arithmetic": lambda images: (images - 127.5) / 128,
    "colour": lambda images: fn.hsv(images, hue=20),
    "cast to a wide type": lambda images: fn.cast(images, dtype=types.INT64),
    "a comparison": lambda images: images > 9,
    "a function": math.sqrt,
    "a divisor": lambda images: 1.0 / images,
    "integer arithmetic": lambda images: images + 1,
}
STORED_FOR_THEIR_ARGUMENTS = {
    "the batch's statistics": lambda images: fn.normalize(images, batch=True),
}
STORED_FOR_THEIR_INPUT = {
    "a measured deviation": lambda images: fn.normalize(images, mean=9.0),
    "a remainder": lambda images: images % 7,
}


@pytest.mark.parametrize("name", FOLDED)
def test_a_chain_stores_only_its_output(stored, name):
    pipe = pipeline_with(FOLDED[name])
    assert not says_resized_is_stored(pipe.explain()) and "No batch has run" in pipe.explain()
    pipe.run()
    assert stored == [CROPPED]
    assert not says_resized_is_stored(pipe.explain()) and "No batch" not in pipe.explain()


def test_without_the_planner_every_value_is_stored(stored):
    pipeline_with(fn.flip, optimize=False).run()
    assert stored == [DECODED, RESIZED, RESIZED, CROPPED]


@pytest.mark.parametrize("name", STORED_FOR_THEIR_ARGUMENTS | STORED_FOR_THEIR_INPUT)
def test_explain_shows_where_a_batch_is_stored(stored, name):
    pipe = pipeline_with((STORED_FOR_THEIR_ARGUMENTS | STORED_FOR_THEIR_INPUT)[name])
    before = pipe.explain()
    assert (
        says_resized_is_stored(before)
        if name in STORED_FOR_THEIR_ARGUMENTS
        else "No batch" in before
    )
    pipe.run()
    assert stored[0] == RESIZED and DECODED not in stored
    assert says_resized_is_stored(pipe.explain())


def test_two_chains_that_meet_become_one(stored):
    def graph():
        files = [[np.frombuffer(encode(photo(300, 400)), np.uint8)] * 2]
        one, other = (resized(fn.external_source(files)) * weight for weight in (0.3, 0.7))
        return one + other

    pipe = pipeline(graph)
    pipe.run()
    assert pipe.explain().count("One chain") == 1
    assert stored == [RESIZED]


STEPS = {
    "flip": (lambda x: fn.flip(x), lambda x: x[:, ::-1]),
    "add": (lambda x: x + 1.0, lambda x: x + 1),
    "warp": (
        lambda x: fn.warp_affine(x, matrix=[-1, 0, 128, 0, 1, 0], interp_type=types.INTERP_NN),
        lambda x: x[:, ::-1],
    ),
    "blur": (lambda x: fn.gaussian_blur(x, window_size=1), lambda x: x),
    "copy": (fn.copy, lambda x: x),
}


@pytest.mark.parametrize("names", [[name] for name in STEPS] + [list(STEPS)], ids="+".join)
def test_a_thousand_operators_in_a_row(names):
    images = [photo(128, 128, seed).astype(np.float32) for seed in range(2)]

    def through(value, side):
        for number in range(1001):
            value = STEPS[names[number % len(names)]][side](value)
        return value

    assert_same(run(lambda x: through(x, 0), images, layout="HWC"), [through(x, 1) for x in images])


def test_a_long_graph_can_be_shown_and_stored(tmp_path):
    def graph():
        images = fn.ones(shape=[8, 8, 3], layout="HWC") * fn.random.uniform()
        for _ in range(1000):
            images = fn.flip(images)
        return images

    pipe = pipeline(graph)
    assert pipe.explain().count("fn.flip at") == 1000
    pipe.preview()
    pipe.save_graph_to_dot_file(tmp_path / "graph.dot")
    assert "1 batches" in str(pipe.profile(1))
    assert feedline.Pipeline.deserialize(pipe.serialize()).run()[0].shape() == [(8, 8, 3)] * 2
