"""Serializing pipelines for the Triton Inference Server."""

from feedline._frontends.serialization.autoserialize import autoserialize, invoke_autoserialize

__all__ = ["autoserialize", "invoke_autoserialize"]
