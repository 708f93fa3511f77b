"""Pixels that come from any place in their source.

- `warped` is the producer. One of the `locators` says where its pixels lie in the source.
  With `displaced`, another producer's pixels say so.
- `kernel` goes tile by tile: `locator_kernels` list the places, and `samplers` read them.
- `gpu` and `gpu_kernels` warp by a matrix on a GPU.
"""
