"""The operators, as functions that add a node to the graph."""

from feedline._frontends.graph.external_source import external_source as external_source
from feedline._frontends.graph.surfaces import publish_functions

publish_functions(__name__)
