"""Turns kernels written in Python into machine code, and keeps that code on disk.

`language` is what kernels are written in. `lowering` and `compiler` need Numba, and are imported
only when `loader` finds no cached code.
"""
