"""Operators on points, and on the matrices and windows that move them.

- `matrices` is the algebra of affine maps, which the warps use too.
- `transforms` makes and joins such matrices.
- `points` applies them to points, with `points_kernel`, and mirrors points.
- `windows` draws windows for other operators to crop by.
"""
