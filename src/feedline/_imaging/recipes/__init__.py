"""Describing pixels, and rendering what is described."""
