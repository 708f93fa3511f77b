"""feedline loads and augments training data, with the API of NVIDIA DALI."""

import importlib
from types import ModuleType

from feedline import backend, data_node, fn, math, ops, pipeline, tensors, tfrecord, types
from feedline._core.errors import PipelineError
from feedline._frontends.graph.indexing import newaxis
from feedline.pipeline import OperatorConcurrency, Pipeline, StreamPolicy, pipeline_def

__version__ = "0.1.0"

__all__ = [
    "OperatorConcurrency",
    "Pipeline",
    "PipelineError",
    "StreamPolicy",
    "backend",
    "data_node",
    "fn",
    "math",
    "newaxis",
    "ops",
    "pipeline",
    "pipeline_def",
    "tensors",
    "tfrecord",
    "types",
]

_LESS_USED = (
    "auto_aug",
    "experimental",
    "external_source",
    "pickling",
    "plugin",
    "plugin_manager",
    "reducers",
    "sysconfig",
    "torch",
)


def __getattr__(name: str) -> ModuleType:
    """Import the less used modules only when they are asked for."""
    if name in _LESS_USED:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
