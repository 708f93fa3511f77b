"""External sources, under the module name that DALI declares them in."""

from feedline._frontends.graph.external_source import ExternalSource, external_source

__all__ = ["ExternalSource", "external_source"]
