"""Moving pixels between views.

- `stages` adds copies and fills, whose kernel is `region`.
- `transfer_stage` adds a move through an epilogue, whose kernel is `transfer`.
- `box_strides` and `strips` give that kernel, and others, their boxes and their rows of floats.
- `gpu` and `gpu_kernels` are both stages on a GPU.
"""
