"""Resampling along two axes."""
