"""Shapes cost no launches, and a crop of frames is right on its way to the GPU."""

import numpy as np
import pytest
from support import assert_same, encode, photo, pipeline, samples

from feedline import fn


def test_a_shape_alone_launches_nothing(counts):
    files = [np.frombuffer(encode(photo(40, 60, seed)), np.uint8) for seed in range(2)]

    def graph():
        image = fn.decoders.image(fn.external_source([files]), device="mixed")
        return fn.resize(image, resize_shorter=20).shape()

    pipe = pipeline(graph, exec_async=False, exec_pipelined=False)
    assert "runs on GPU" in pipe.explain()
    counts.clear()
    assert np.array(samples(pipe.run()[0])).tolist() == [[20, 30, 3]] * 2
    assert set(counts) == {"selections of GPU 0"}


@pytest.mark.parametrize("moved", [lambda clip: clip[1:3].gpu(), lambda clip: clip.gpu()[1:3]])
def test_some_frames_of_a_cpu_recipe_go_to_the_gpu(moved):
    clips = [np.stack([photo(20, 24, seed + frame) for frame in range(5)]) for seed in (0, 9)]

    def resized():
        return fn.resize(fn.external_source([clips], cycle=True, layout="FHWC"), size=(30, 32))

    wanted = [clip[1:3, :, ::-1] for clip in samples(pipeline(resized).run()[0])]
    assert_same(samples(pipeline(lambda: fn.flip(moved(resized()))).run()[0]), wanted)
