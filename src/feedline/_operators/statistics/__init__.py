"""Reductions and normalization.

- `groups` views a batch as the groups of elements that are reduced or rescaled together.
- `kernels` does that work, and `gpu` is its device form.
- `reductions` and `normalize` declare the operators.
"""
