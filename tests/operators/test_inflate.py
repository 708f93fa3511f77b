"""`decoders.inflate`."""

import imagecodecs
import numpy as np
import pytest
from support import assert_same, pipeline, run

from feedline import fn, types


def block(array):
    return np.frombuffer(imagecodecs.lz4_encode(array.tobytes()), np.uint8)


def test_samples_of_any_shape():
    arrays = [np.arange(n * 300, dtype=np.float32).reshape(n, 300) % 7 for n in (1, 0, 400, 300)]
    got = run(
        lambda data, shape: fn.decoders.inflate(data.gpu(), shape=shape, dtype=types.FLOAT),
        list(map(block, arrays)),
        [np.array(array.shape) for array in arrays],
    )
    assert_same(got, arrays)


@pytest.mark.parametrize("given", [["sizes"], ["offsets"], ["sizes", "offsets"]])
def test_chunks_become_frames(given):
    random = np.random.default_rng(0)
    clips = [random.integers(0, 2, (count, 6, 9), np.uint8) for count in (3, 0, 1, 2)]
    blocks = [list(map(block, clip)) for clip in clips]
    data = [np.concatenate([np.zeros(0, np.uint8), *parts]) for parts in blocks]
    sizes = [np.int32(list(map(len, parts))) for parts in blocks]
    tables = {"sizes": sizes, "offsets": [size.cumsum() - size for size in sizes]}

    def graph():
        chunks = {f"chunk_{name}": fn.external_source([tables[name]]) for name in given}
        return fn.decoders.inflate(fn.external_source([data]), shape=[6, 9], layout="HW", **chunks)

    (output,) = pipeline(graph, 4).run()
    assert output.layout() == "FHW"
    assert_same([output.at(index) for index in range(4)], clips)


def test_a_short_block_is_followed_by_zeros():
    (got,) = run(lambda x: fn.decoders.inflate(x, shape=5), [block(np.uint8([7, 8]))])
    assert got.tolist() == [7, 8, 0, 0, 0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shape": 999}, "at most 999 bytes"),
        ({"shape": 0}, "at most 0 bytes"),
        ({"shape": -1}, "negative"),
        ({"shape": [1 << 40, 1 << 40]}, "FEEDLINE_MAX_SAMPLE_BYTES"),
        ({"shape": 1000, "chunk_sizes": 3}, "not an LZ4 block"),
        ({"shape": 1000, "chunk_sizes": 99}, "does not fit"),
        ({"shape": 1000, "chunk_offsets": [-1]}, "does not fit"),
        ({"shape": 1000, "chunk_offsets": [0, 1], "chunk_sizes": 1}, "equally many"),
        ({"shape": 1000, "algorithm": "zip"}, "'LZ4'"),
    ],
)
def test_faults(options, cause):
    with pytest.raises(RuntimeError, match=cause):
        run(lambda x: fn.decoders.inflate(x, **options), [block(np.zeros(1000, np.uint8))])
