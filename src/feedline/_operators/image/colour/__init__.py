"""Operators that change colours.

- `adjustments` changes hue, saturation, brightness and contrast, as pixels are stored.
- `conversions` goes from one colour space to another.
- `lookups` maps values through a table: a given one, or one that equalizes a histogram.
- `jpeg_distortion` does the damage of JPEG compression.
"""
