"""Random numbers and noise.

- `distributions` draws tensors: with NumPy, or with `kernel` if there are many numbers.
- `noise` adds such draws to samples.
"""
