"""Operators that bring Python and its conditions into a graph."""
