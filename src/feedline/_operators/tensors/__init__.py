"""Shapes, types and constants, and what operators of any rank share.

- `axes` finds the axes that users choose by number or by letter.
- `regions` builds batches from boxes of other batches, and spreads NumPy's work over the threads.

The operators:

- `constant` makes tensors, `shapes` views them with other shapes, and `cast` changes their type.
- `one_hot` turns class numbers into vectors, with `one_hot_kernel`.
- `gpu` has the device forms of windows, transposition and changes of type.
"""
