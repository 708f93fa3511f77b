"""Albumentations, whose own code draws the arguments and moves the boxes, and leaves us the pixels.

While a `Compose` runs, each of its images has a `Track`, which notes the moves that each applied
transform would make. A `Replay` then makes those of a whole batch.

- `tracks` has both of those, and `moves` the functions on recipes.
- `geometry` and `colours` read each transform's arguments, and tell a track.
"""

from feedline._frontends.torch.transforms.entries.albumentations import colours, geometry
from feedline._frontends.torch.transforms.entries.albumentations.tracks import (
    Replay,
    Script,
    Track,
    leaves_of,
    refusal,
)

__all__ = ["Replay", "Script", "Track", "colours", "geometry", "leaves_of", "refusal"]
