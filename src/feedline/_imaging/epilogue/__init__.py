"""Per-pixel operations that run as pixels are stored.

- `operations` describes them for a batch, and fills in the tables that kernels read.
- `formula` is their arithmetic, for one value.
- `kernel` has the CPU's loops over it, and `gpu_kernels` a GPU thread's loading and storing.
"""
