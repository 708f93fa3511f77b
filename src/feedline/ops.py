"""The operators, as classes whose instances add a node to the graph each time they are called."""

from feedline._frontends.graph.compose import Compose as Compose
from feedline._frontends.graph.external_source import ExternalSource as ExternalSource
from feedline._frontends.graph.surfaces import cpu_ops as cpu_ops
from feedline._frontends.graph.surfaces import gpu_ops as gpu_ops
from feedline._frontends.graph.surfaces import mixed_ops as mixed_ops
from feedline._frontends.graph.surfaces import publish_classes

publish_classes(__name__)
