"""Operators that make each pixel from its neighbours.

- `convolutions` works out the weights of blurs, derivatives and given filters.
- `morphology` picks the median, the greatest or the least of each window.
- `debayer` makes a colour image from a sensor's mosaic.
"""
