"""Operators that move elements without changing them.

- `slicing` keeps a part of each sample, `pad` extends it, and `erase` fills boxes of it.
- `transpose` reorders axes, and `reordering` frames and samples.
- `joining` puts several inputs together.

Each adds a step to an image's recipe where it can, and else copies with `tensors.regions`.
"""
