"""Element-wise arithmetic.

- `operators` finds the result's type and shape, and computes it with NumPy.
- `folding` turns arithmetic on an image into a step of its recipe instead, where it can.
- `gpu` is the device form.
"""
