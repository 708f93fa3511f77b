"""Holds `functional`. The classes are in the package above."""
