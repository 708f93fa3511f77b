"""A mask that the GPU's kernels cannot hold is resized on the host, between its other steps."""

import numpy as np
import pytest
from both import assert_agree

from feedline import fn, types


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_ids_are_kept(dtype):
    masks = np.arange(2**30, 2**30 + 2 * 9 * 12, dtype=dtype).reshape(2, 9, 12, 1)

    def graph(device):
        mask = fn.flip(fn.external_source(lambda: masks, layout="HWC", device=device))
        return fn.crop(fn.resize(mask, size=[20, 7], interp_type=types.INTERP_NN), crop=[9, 5])

    assert_agree(graph, 2)
