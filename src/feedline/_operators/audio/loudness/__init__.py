"""Silence, pre-emphasis and decibels.

`operators` declares them and `kernels` compute them. `gpu` and `gpu_kernels` do so on a GPU.
"""
