"""Resizing.

- `sizes` works out the output's size, and the region of the input that it shows.
- `resize` chooses the filters for that, and declares `resize` and `random_resized_crop`.
- `variants` builds `resize_crop_mirror` and `tensor_resize` from the two.
"""
