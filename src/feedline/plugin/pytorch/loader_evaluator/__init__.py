"""Measures how much a training loop would gain from a faster data loader."""

from feedline.plugin.pytorch.loader_evaluator.loader import LoaderEvaluator

__all__ = ["LoaderEvaluator"]
