"""Operators that turn bytes into tensors.

- `inflate` decompresses them, `npy` reads NumPy's format, and `text` gives strings and numbers.
"""
