"""Turns kernels written in Python into machine code, and keeps that code on disk.

- `language` is what kernels are written in, and `routines` has pieces that several share.
- `kernel` is the one signature that they all have.
- `loader` finds a kernel's code in memory or on disk. Only if it is in neither does it import
  `compiler`, which has Numba translate it, with the primitives of `lowering`, for `processor`.
"""
