"""The operators, as functions that add a node to the graph."""

from feedline._frontends.conditionals import mixing as _mixing
from feedline._frontends.graph.external_source import external_source as external_source
from feedline._frontends.graph.surfaces import publish_functions

publish_functions(__name__, {"readers.mix": _mixing.mix})
