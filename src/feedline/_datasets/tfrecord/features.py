"""Describes the features to read from `tf.train.Example` records."""

import enum
from dataclasses import dataclass
from typing import Any

import numpy as np


class FeatureType(enum.IntEnum):
    int64 = 0
    string = 1
    float32 = 2


@dataclass(frozen=True)
class Feature:
    """Made by `FixedLenFeature` or `VarLenFeature`."""

    dtype: FeatureType
    shape: tuple[int, ...]  # for a variable length, the shape after the first axis
    is_fixed: bool
    default: Any


def _shape(shape: Any) -> tuple[int, ...]:
    extents = tuple(int(extent) for extent in np.ravel(shape))
    if min(extents, default=1) < 1:
        raise ValueError(f"A feature's extents must be positive; got {list(extents)}.")
    return extents


def FixedLenFeature(shape: Any, dtype: FeatureType, default_value: Any) -> Feature:
    """A feature of one shape. A record that lacks it gets `default_value` in every element.

    A string comes as a 1-D uint8 tensor of its bytes.
    """
    return Feature(FeatureType(dtype), _shape(shape), True, default_value)


def VarLenFeature(*description: Any) -> Feature:
    """A feature of any length: `(dtype, default_value)` or `(partial_shape, dtype, default_value)`.

    The values fill a first axis, followed by `partial_shape`. A record that lacks them gets none.
    """
    if len(description) not in (2, 3):
        raise TypeError("VarLenFeature takes an optional partial shape, a type and a default.")
    *partial_shape, dtype, default_value = description
    return Feature(FeatureType(dtype), _shape(partial_shape), False, default_value)
