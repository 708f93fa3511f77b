"""Pipelines on a Ray cluster."""
