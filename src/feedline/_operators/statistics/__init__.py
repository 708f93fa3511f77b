"""Reductions and normalization.

- `groups` views a batch as the groups of elements that are reduced or rescaled together.
- `kernels` does that work, and `gpu` is its device form.
- `reduced` makes a reduction a stage of a chain, where its input has yet to be computed.
- `reductions` and `normalize` declare the operators.
"""
