"""An operator and datasets that give TensorFlow a pipeline's batches."""

from packaging.version import Version  # TensorFlow depends on it

from feedline._frontends.iterators.tensorflow.dataset import (
    DALIDataset,
    dataset_compatible_tensorflow,
    dataset_options,
)
from feedline._frontends.iterators.tensorflow.operator import (
    DALIIterator,
    DALIIteratorWrapper,
    DALIRawIterator,
    serialize_pipeline,
)
from feedline.plugin.tf import experimental

MIN_TENSORFLOW_VERSION = Version("2.18")

dataset_distributed_compatible_tensorflow = dataset_compatible_tensorflow
dataset_inputs_compatible_tensorflow = dataset_compatible_tensorflow

__all__ = [
    "MIN_TENSORFLOW_VERSION",
    "DALIDataset",
    "DALIIterator",
    "DALIIteratorWrapper",
    "DALIRawIterator",
    "dataset_compatible_tensorflow",
    "dataset_distributed_compatible_tensorflow",
    "dataset_inputs_compatible_tensorflow",
    "dataset_options",
    "experimental",
    "serialize_pipeline",
]
