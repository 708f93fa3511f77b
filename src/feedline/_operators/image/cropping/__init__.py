"""Crops, and the windows that they keep.

- `windows` turns arguments into a window for each sample, for decoders, resizes and `slice` too.
- `random_window_kernel` draws the random ones.
- `crop` keeps a window, pads it if it sticks out, and mirrors and normalizes it.
"""
