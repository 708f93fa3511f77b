"""Operators on images, sequences of them and volumes.

Most only add a step to a recipe; `_imaging` makes the pixels. In the order of a usual pipeline:

- `decode` starts a recipe from a file's bytes, and `layouts` names the axes of any other input.
- `cropping`, `resizing` and `warps` choose where each pixel comes from.
- `colour` changes each pixel alone, and `filters` makes it from its neighbours.
- `pasting` puts images on a canvas or into one another.
"""
