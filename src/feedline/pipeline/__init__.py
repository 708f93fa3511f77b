"""Defining and running pipelines."""

from feedline._frontends.conditionals.functions import do_not_convert
from feedline._frontends.graph.nodes import DataNode
from feedline._frontends.pipeline.decorator import pipeline_def
from feedline._frontends.pipeline.pipeline import Pipeline
from feedline._frontends.pipeline.settings import OperatorConcurrency, StreamPolicy
from feedline.pipeline import experimental

_pipeline_def_experimental = experimental.pipeline_def

__all__ = [
    "DataNode",
    "OperatorConcurrency",
    "Pipeline",
    "StreamPolicy",
    "do_not_convert",
    "experimental",
    "pipeline_def",
]
