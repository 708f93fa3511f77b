"""Crops, and the windows that they keep."""
