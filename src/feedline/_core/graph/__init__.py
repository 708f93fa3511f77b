"""Operator declarations, and the immutable graphs that are built from them."""
