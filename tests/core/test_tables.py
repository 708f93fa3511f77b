"""The quick reductions agree with NumPy's."""

import numpy as np
import pytest

from feedline._core.data.tables import all_of, any_of


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "int64", "float16", "float64"])
@pytest.mark.parametrize("values", [[], [0, 0], [1, 1], [0, 2], [2, 64], [[3, 0], [2, 2]], 5])
def test_any_and_all_take_every_type(values, dtype):
    table = np.array(values, dtype).T
    assert (any_of(table), all_of(table)) == (table.any(), table.all())


@pytest.mark.parametrize(
    "table",
    [np.array([-0.0]), np.array([np.nan]), np.array([256]), np.uint8([2, 4]).view(bool)],
    ids=["negative zero", "NaN", "low byte zero", "true but not one"],
)
def test_any_and_all_go_by_values_and_not_bytes(table):
    assert (any_of(table), all_of(table)) == (table.any(), table.all())
