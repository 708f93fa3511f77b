import numpy as np
import pytest
from both import assert_agree
from support import photo

from feedline import fn


@pytest.mark.parametrize("policy", ["edge", "reflect", "reflect_101", "wrap"])
def test_windows_that_stick_out(policy):
    images = [photo(9, 13), photo(3, 2), photo(40, 30)]
    signals = [np.arange(length, dtype=np.float64) for length in (1, 5, 70)]

    def graph(device):
        image = fn.external_source([images], layout="HWC", device=device)
        signal = fn.external_source([signals], device=device)
        wider = fn.crop(fn.flip(image), crop=(21, 24), out_of_bounds_policy=policy)
        return (
            fn.crop_mirror_normalize(wider, mean=3, mirror=1),
            fn.slice(image, start=-2, shape=7, axis_names="WC", out_of_bounds_policy=policy),
            fn.slice(signal, start=-9, shape=60, axes=0, out_of_bounds_policy=policy),
        )

    assert_agree(graph, 3)


def test_an_empty_axis_stays_empty():
    def graph(device):
        images = [photo(9, 13), photo(9, 13)[:0]]
        return fn.resize(fn.external_source([images], layout="HWC", device=device), size=5)

    assert_agree(graph, 2, allowed=1)
