"""Resampling along two axes.

- `resampled` is the producer. It asks `filters` which box of its source it needs.
- `nearest` stands in for it where elements are too wide for float32.
- `stage` fills in the jobs.
- `taps` works out the weights, and `kernel` applies them.
- `gpu` and `gpu_kernels` do the same on a GPU, with the same weights.
- `resized_bytes` is the producer of Pillow's and PyTorch's very bytes. It has `whole_taps` and
  `byte_kernel`, as they round between their passes.
"""
