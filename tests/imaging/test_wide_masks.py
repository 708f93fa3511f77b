"""Masks of types that float32 cannot hold keep their values through resizes and crops."""

import numpy as np
import pytest
from support import assert_same, run

from feedline import PipelineError, fn, types

NN = {"interp_type": types.INTERP_NN}
IDS = {
    "int32": 2**31 - 1 - 3 * np.arange(256, dtype=np.int32),
    "uint32": 2**32 - 1 - np.arange(256, dtype=np.uint32),
    "int64": 2**62 + 1 - (2**55 + 1) * np.arange(256),
    "float64": np.pi + np.arange(256) * 1e-12,
    "bool": np.arange(256) % 2 == 1,
}
CASES = {
    "smaller": ("HWC", lambda x: fn.resize(x, size=[7, 10], **NN)),
    "larger": ("HW", lambda x: fn.resize(x, resize_shorter=75, **NN)),
    "planar": ("CHW", lambda x: fn.resize(x, size=[40, 9], **NN)),
    "volume": ("DHWC", lambda x: fn.resize(x, size=[8, 9, 40], **NN)),
    "volumes": ("FCDHW", lambda x: fn.resize(x, size=[3, 9, 40], **NN)),
    "frames": ("CFHW", lambda x: fn.resize(x, size=[9, 40], **NN)),
    "region": ("HWC", lambda x: fn.resize(x, size=9, roi_start=[15, 2], roi_end=[1, 9], **NN)),
    "random": ("HWC", lambda x: fn.random_resized_crop(x, size=[19, 23], seed=3, **NN)),
    "mirror": ("HWC", lambda x: fn.resize_crop_mirror(x, size=50, crop=[30, 9], mirror=1, **NN)),
    "tensor": (None, lambda x: fn.tensor_resize(x, sizes=[50], axes=[1], **NN)),
    "chain": (
        "HWC",
        lambda x: fn.transpose(
            fn.flip(fn.resize(fn.flip(fn.crop(x, crop=[15, 11]), vertical=1), size=33, **NN)),
            perm=[2, 0, 1],
        )[:, 3:20, 5:],
    ),
    "rotate": ("HWC", lambda x: fn.rotate(fn.resize(x, size=30, **NN), angle=20, **NN)),
    "slice": ("HWC", lambda x: fn.slice(x, start=[2, 3], shape=[9, 8])),
}


@pytest.mark.parametrize("dtype", IDS)
@pytest.mark.parametrize("case", CASES)
def test_a_mask_moves_as_bytes_do(case, dtype):
    (layout, graph), random = CASES[case], np.random.default_rng(0)
    sizes = [{"F": 2, "C": c, "D": 5, "H": 20 + c, "W": 36 - c} for c in (1, 3)]
    shapes = [[size[axis] for axis in layout or "HWC"] for size in sizes]
    small = [random.integers(0, 256, shape, np.uint8) for shape in shapes]
    wanted = [IDS[dtype][sample] for sample in run(graph, small, layout=layout)]
    assert_same(run(graph, [IDS[dtype][sample] for sample in small], layout=layout), wanted)


def test_a_large_mask_in_bands():
    mask = np.arange(2**30, 2**30 + 600 * 700, dtype=np.int32).reshape(600, 700)
    got = run(lambda x: fn.resize(x, size=[1200, 2100], **NN), [mask], layout="HW")
    assert_same(got, [mask.repeat(2, 0).repeat(3, 1)])


def test_padding_and_a_later_cast():
    mask = np.full((2, 2, 1), 2**24 + 1, np.int32)

    def graph(x):
        x = fn.resize(x, size=4, **NN)
        x = fn.crop(x, crop=[6, 6], out_of_bounds_policy="pad", fill_values=2**24 + 3)
        return x, fn.cast(x, dtype=types.INT64)

    wanted = np.pad(
        mask.repeat(2, 0).repeat(2, 1), [(1, 1), (1, 1), (0, 0)], constant_values=2**24 + 3
    )
    padded, cast = run(graph, [mask], layout="HWC")
    assert_same(padded + cast, [wanted, wanted.astype(np.int64)])


def test_blending_a_mask_is_refused_with_the_fix():
    with pytest.raises(PipelineError, match="INTERP_NN"):
        run(lambda x: fn.resize(x, size=4), [np.zeros((8, 8, 1), np.int32)], layout="HWC")
