"""HEIC, as phones write it."""
