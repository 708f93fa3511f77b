"""Where Pillow's releases give different pixels, tries the one that is installed."""

import functools

import numpy as np


@functools.cache
def rounds_blends() -> bool:
    from PIL import Image

    black, lighter = (Image.new("L", (1, 1), level) for level in (0, 1))
    return Image.blend(black, lighter, 0.75).getpixel((0, 0)) == 1


@functools.cache
def _takes_rows_first(height: int) -> bool:
    """Return whether it does so for an image that is 8 wide, and shrinks to 16 rows of 7."""
    from PIL import Image

    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, 8), np.uint8))
    return image.resize((7, 16)) == image.resize((8, 16)).resize((7, 16))


def resizes_rows_first(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return for which heights and widths the height changes first, as the rounding shows."""
    lost = before - after
    if _takes_rows_first(40):
        return lost[:, 0] > np.maximum(2 * lost[:, 1], 0)
    return (lost[:, 0] > 0) & (before[:, 0] > 100 * before[:, 1]) & _takes_rows_first(801)
