"""Runs pipelines on a Ray cluster: as shards that feed one trainer, or as a step of Ray Data."""

from feedline._frontends.iterators.ray.actors import ActorLoader
from feedline._frontends.iterators.ray.data import PipelineStep

__all__ = ["ActorLoader", "PipelineStep"]
