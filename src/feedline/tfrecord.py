"""Describes the features that `fn.readers.tfrecord` reads."""

from feedline._datasets.tfrecord.features import (
    Feature,
    FeatureType,
    FixedLenFeature,
    VarLenFeature,
)

int64, string, float32 = FeatureType.int64, FeatureType.string, FeatureType.float32

__all__ = ["Feature", "FixedLenFeature", "VarLenFeature", "float32", "int64", "string"]
