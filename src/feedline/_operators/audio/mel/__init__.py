"""Mel bands and cepstra.

`operators` declares them and `kernel` computes them. `gpu` and `gpu_kernels` do so on a GPU.
"""
