"""Lookup tables, histograms and colour spaces.

- `lookups` has the producers that map values through tables.
- `lookup_kernels` applies a given table or flattens a histogram, and `clahe` does so by tiles.
- `lab` gives `clahe` the lightness to work on.
- `conversion_kernel` converts between the other colour spaces.
- `adjusted` is the producer of Pillow's and torchvision's adjustments. `steps` has their
  arithmetic, and `step_kernel` the loops. `gpu_steps` and `gpu_step_kernels` are its device form.
"""
