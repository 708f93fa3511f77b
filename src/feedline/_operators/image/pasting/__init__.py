"""Operators that put images on a canvas or into one another.

- `paste` puts one image on a larger canvas, and `multi_paste` regions of several.
- `mixing` has mixup and cutmix, which mix the labels too; `mixing_kernel` makes their pixels.
"""
