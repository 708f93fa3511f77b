"""Datasets whose pipelines are fed from other datasets."""

from feedline._frontends.iterators.tensorflow.dataset import DALIDatasetWithInputs
from feedline._frontends.iterators.tensorflow.inputs import Input

__all__ = ["DALIDatasetWithInputs", "Input"]
