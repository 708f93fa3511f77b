"""Element-wise arithmetic.

- `operators` finds the result's type and shape, and makes it a stage of a chain. NumPy computes
  small batches at once.
- `folding` turns arithmetic on an image into a step of its recipe instead, where it can.
- `gpu` is the device form.
"""
