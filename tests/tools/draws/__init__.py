"""Random calls of operators. `DRAWS` has a row or more for each, from a module for each family.

Where feedline differs from DALI on purpose, a draw leaves the case out and says why.
"""

from draws import arithmetic, boxes, colours, decoders, regions, signals, tensors, warps
from draws.dice import DRAWS

__all__ = [
    "DRAWS",
    "arithmetic",
    "boxes",
    "colours",
    "decoders",
    "regions",
    "signals",
    "tensors",
    "warps",
]
