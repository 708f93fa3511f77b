"""Pixels that depend on their neighbours.

- `neighbourhoods` has the producers.
- `surround` copies a box with its border made up, so that the kernels know nothing of edges.
- `convolve`, `ranks` and `demosaic` are those kernels.
- `gpu` and `gpu_kernels` convolve on a GPU.
"""
