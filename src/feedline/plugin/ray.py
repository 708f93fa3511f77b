"""Runs pipelines on a Ray cluster: as shards that feed one trainer, or as a step of Ray Data."""

from feedline._frontends.iterators.ray.data import PipelineStep
from feedline._frontends.loaders.actors import ActorLoader

__all__ = ["ActorLoader", "PipelineStep"]
