"""NumPy's .npy files.

- `reader` reads their headers, and all of the small ones.
- `in_files` leaves large arrays where they are until a box is wanted, which `box_kernel` reads.
"""
