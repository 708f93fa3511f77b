"""Operators that put images on a canvas or into one another."""
