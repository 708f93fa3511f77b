"""Saving and restoring readers and generators."""

from feedline._frontends.dynamic.checkpoints import Checkpoint as Checkpoint
from feedline._frontends.dynamic.contexts import current_checkpoint

current = current_checkpoint
