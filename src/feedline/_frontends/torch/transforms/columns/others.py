"""Objects that only pass through, such as labels and names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from feedline._frontends.torch.transforms.columns.movable import Column
from feedline._imaging.recipes.branches import order_of


@dataclass(eq=False)
class Listed(Column):
    objects: Sequence[Any]

    def __len__(self) -> int:
        return len(self.objects)

    def split(self, sides: Sequence[np.ndarray]) -> list[Self]:
        return [replace(self, objects=[self.objects[i] for i in side.tolist()]) for side in sides]

    def joined(self, parts: Sequence[Self], sides: Sequence[np.ndarray]) -> Self:
        objects = [each for part in parts for each in part.objects]
        return replace(self, objects=[objects[i] for i in order_of(sides).tolist()])


class Others(Listed):
    """Plain tensors and arrays are here too, until a transform takes one for the image."""
