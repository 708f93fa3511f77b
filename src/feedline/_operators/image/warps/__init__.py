"""Operators that take each pixel from any place."""
