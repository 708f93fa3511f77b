"""Equal samples are stored once when many batches are planned together, and nobody can tell."""

import numpy as np
from support import assert_same, pipeline, samples

from feedline import fn, types

PICTURE = np.arange(40 * 50 * 3, dtype=np.float32).reshape(40, 50, 3)


def test_constants_and_fills_give_every_batch_its_own_values():
    def graph():
        picture = types.Constant(PICTURE, layout="HWC")
        length = fn.random.uniform(range=(2000, 3000), shape=[1], dtype=types.INT32)
        ones, marks = fn.ones(shape=length), fn.one_hot(length[0], num_classes=3000)
        scaled = picture * fn.cast(length[0], dtype=types.FLOAT)
        return length, picture, fn.flip(picture), scaled, ones, fn.zeros_like(ones) + ones, marks

    pipe = pipeline(graph, 3)
    for _ in range(40):
        outputs = pipe.run()
        lengths, pictures, flipped, scaled, ones, sums, marks = map(samples, outputs)
        lengths = np.ravel(lengths).tolist()
        assert_same(pictures, [PICTURE] * 3)
        assert_same(flipped, [PICTURE[:, ::-1]] * 3)
        assert_same(scaled, [PICTURE * length for length in lengths])
        assert_same(ones + sums, [np.ones(length, np.int32) for length in lengths] * 2)
        assert [mark.nonzero()[0].tolist() for mark in marks] == [[length] for length in lengths]
        np.asarray(outputs[1].as_tensor())[...] = 0
