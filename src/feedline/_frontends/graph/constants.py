"""`types.Constant`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline._core.enums import ENUM_TYPES, DALIDataType
from feedline._frontends.graph.nodes import DataNode, constant_node
from feedline._frontends.graph.scalars import ScalarConstant, as_constant_array, as_scalar
from feedline._operators.tensors.constant import shaped


def Constant(
    value: Any,
    dtype: DALIDataType | None = None,
    shape: Sequence[int] | int | None = None,
    layout: str | None = None,
    device: str | None = None,
    **kwargs: Any,
) -> DataNode | ScalarConstant:
    """Return a typed scalar for a lone number, or else a node that gives every sample `value`."""
    is_number = as_scalar(value) is not None and type(value) not in ENUM_TYPES
    if is_number and shape is None and not (layout or device or kwargs):
        return ScalarConstant(value, dtype)
    return ConstantNode(device, value, dtype, shape, layout, **kwargs)


def ConstantNode(
    device: str | None,
    value: Any,
    dtype: DALIDataType | None,
    shape: Sequence[int] | int | None,
    layout: str | None,
    **kwargs: Any,
) -> DataNode:
    """Return a node that gives every sample `value`."""
    extents = None if shape is None else tuple(np.ravel(shape).astype(int).tolist())
    return constant_node(
        shaped(as_constant_array(value, dtype), extents), layout, device=device, **kwargs
    )
