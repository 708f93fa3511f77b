"""Debug mode gives the ordinary pipeline's batches, and shows them on the way."""

import numpy as np
import pytest
from support import assert_same, encode, photo, samples

from feedline import PipelineError, fn
from feedline.pipeline.experimental import pipeline_def
from feedline.tensors import TensorListCPU


def test_batches_equal_those_of_an_ordinary_run(tmp_path):
    for number in range(5):
        (tmp_path / f"{number}.jpg").write_bytes(encode(photo(30, 40, number)))
    seen = []

    @pipeline_def(batch_size=3, seed=4, enable_conditionals=True)
    def graph(peek):
        encoded, label = fn.readers.file(file_root=tmp_path, random_shuffle=True)
        image = fn.random_resized_crop(fn.decoders.image(encoded), size=9)
        if fn.random.coin_flip():
            image = fn.flip(image)
        if peek:
            seen.extend(samples(image.get()))
        return image, label + fn.external_source(lambda i: np.full(3, i))

    debugged, ordinary = graph(True, debug=True), graph(False)
    for _ in range(4):
        got, wanted = debugged.run(), ordinary.run()
        for one, other in zip(got, wanted, strict=True):
            assert_same(samples(one), samples(other))
        assert_same(seen[-3:], samples(wanted[0]))


def test_batches_from_python_go_straight_in():
    @pipeline_def(batch_size=2, debug=True)
    def graph():
        doubled = fn.external_source(name="x") * 2
        return doubled + TensorListCPU([np.array(sample)[::-1] for sample in doubled.get()])

    pipe = graph()
    for start in (0, 10):
        (batch,) = pipe.run(x=np.int32([[start, 1], [2, 3]]))
        assert batch.as_array().tolist() == [[2 * start + 2] * 2, [10, 10]]


def test_misuse():
    operators = iter([fn.random.uniform, fn.random.coin_flip])
    pipe = pipeline_def(lambda: next(operators)(), batch_size=1, debug=True)()
    pipe.run()
    with pytest.raises(PipelineError, match="the graph cannot change"):
        pipe.run()
    with pytest.raises(PipelineError, match="debug=True"):
        fn.random.uniform().get()
    with pytest.raises(PipelineError, match=r"^fn.decoders.image at \S+: cannot decode"):
        pipeline_def(lambda: fn.decoders.image(np.uint8([1, 2])), batch_size=1, debug=True)().run()


def test_a_list_of_arrays_is_a_batch():
    rows = [np.int32([1, 2]), np.int32([3, 4])]

    @pipeline_def(batch_size=2, debug=True)
    def graph():
        node, sizes = fn.copy(rows), [np.int32([1]), np.int32([2])]
        one, other = fn.copy([TensorListCPU(rows), node])
        return node + rows, fn.zeros(shape=sizes), one + other, fn.copy([[1, 2], [3, 4]])

    pipe = graph()
    for _ in range(2):
        doubled, zeros, listed, constant = pipe.run()
        assert doubled.as_array().tolist() == listed.as_array().tolist() == [[2, 4], [6, 8]]
        assert (zeros.shape(), constant.shape()) == ([(1,), (2,)], [(2, 2)] * 2)


def test_a_list_must_be_as_long_as_the_other_batches():
    @pipeline_def(batch_size=3, debug=True)
    def graph():
        return fn.random.uniform() + [np.float32([1]), np.float32([2])]  # noqa: RUF005

    with pytest.raises(PipelineError, match="different batch sizes"):
        graph().run()
