"""The handle to an operator's output."""

from feedline._frontends.graph.indexing import newaxis
from feedline._frontends.graph.nodes import DataNode

__all__ = ["DataNode", "newaxis"]
