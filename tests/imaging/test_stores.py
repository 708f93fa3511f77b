"""Large samples are stored by whole cache lines, and borders by vectors, wherever rows begin."""

import numpy as np
import pytest
from support import assert_same, run

from feedline import fn, types


@pytest.mark.parametrize("layout", ["HWC", "CHW"])
@pytest.mark.parametrize("name", ["INT8", "FLOAT16", "FLOAT"])
def test_large_samples_whose_rows_start_anywhere_in_a_line(name, layout):
    random = np.random.default_rng(0)
    sizes = [(24000, 1), (4001, 7), (1100, 21), (700, 33), (351, 64), (180, 129), (9, 2500)]
    images = [random.integers(0, 200, (*size, 3), np.uint8) for size in sizes]
    options = {"mean": 100.0, "dtype": getattr(types, name), "output_layout": layout}
    results = run(lambda x: fn.crop_mirror_normalize(x, **options), images, layout="HWC")
    for got, image in zip(results, images, strict=True):
        wanted = image.transpose(["HWC".index(axis) for axis in layout]) - 100.0
        assert_same(got, wanted.astype(got.dtype))


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.float64])
def test_borders_of_every_length(dtype):
    rows = [np.arange(length, dtype=dtype) for length in range(1, 140)]
    for got, row in zip(run(lambda x: fn.pad(x, fill_value=201), rows), rows, strict=True):
        assert_same(got, np.pad(row, (0, 139 - len(row)), constant_values=201))
