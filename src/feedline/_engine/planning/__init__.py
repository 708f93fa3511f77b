"""Decides, once for each pipeline, what to compute and what to leave undone."""
