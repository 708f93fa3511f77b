"""A batch of calls of one transform, and which of their arguments the transform changes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from torch.utils import _pytree as pytree

from feedline._core.data.batch import Batch
from feedline._core.data.tables import all_of
from feedline._frontends.torch.transforms.arguments import require
from feedline._frontends.torch.transforms.columns.gathering import column, images_of, values
from feedline._frontends.torch.transforms.columns.images import Images, Kind
from feedline._frontends.torch.transforms.columns.movable import Column, Movable
from feedline._frontends.torch.transforms.columns.others import Others
from feedline._operators.context import Context

Wanted = TypeVar("Wanted")

ONE_OBJECT = pytree.tree_flatten(0)[1]
"""The structure of a call that has an image and nothing else."""


def is_plain(leaf: Column, kind: Kind) -> bool:
    """Return whether a column holds plain tensors or arrays, be they recipes yet or not."""
    if isinstance(leaf, Images):
        return leaf.kind is kind
    return isinstance(leaf, Others) and type(leaf.objects[0]) is kind.type


@dataclass(eq=False)
class Samples:
    """The calls' arguments, flattened as PyTorch does it. It is never changed."""

    leaves: Sequence[Column]
    spec: Any = ONE_OBJECT
    context: Context | None = None  # for the few entries that need pixels at once

    def __len__(self) -> int:
        return len(self.leaves[0])

    def having(self, leaves: Sequence[Column]) -> "Samples":
        return Samples(leaves, self.spec, self.context)

    @property
    def plain_image(self) -> int | None:
        """The place of the first plain tensor, which is the image unless there is a real one."""
        for leaf in self.leaves:
            if isinstance(leaf, Images) and leaf.kind in (Kind.PIL, Kind.IMAGE):
                return None
        return next((i for i, leaf in enumerate(self.leaves) if is_plain(leaf, Kind.TENSOR)), None)

    def with_recipes(self, places: Iterable[int | None], kind: Kind) -> "Samples":
        """Take the plain tensors or arrays at some places for images."""
        leaves = list(self.leaves)
        for place in places:
            if place is not None and isinstance(leaf := leaves[place], Others):
                leaves[place] = images_of(leaf.objects, kind)
        return self.having(leaves)

    def _targets(self, wanted: type) -> list[int]:
        """Return the places of the columns of a class that torchvision would transform."""
        return [
            place
            for place, leaf in enumerate(self.leaves)
            if isinstance(leaf, wanted)
            and not is_plain(leaf, Kind.ARRAY)
            and (not is_plain(leaf, Kind.TENSOR) or place == self.plain_image)
        ]

    def all(self, wanted: type[Wanted]) -> list[Wanted]:
        return [self.leaves[place] for place in self._targets(wanted)]  # type: ignore[misc]

    def changed(self, wanted: type[Wanted], change: Callable[[Wanted], Column]) -> "Samples":
        leaves: list[Any] = list(self.leaves)
        for place in self._targets(wanted):
            leaves[place] = change(leaves[place])
        return self.having(leaves)

    def moved(self, move: Callable[[Movable], Column]) -> "Samples":
        return self.changed(Movable, move)  # type: ignore[type-abstract]

    def painted(self, paint: Callable[[Images], Column]) -> "Samples":
        """Change the images, but not the masks."""
        return self.changed(Images, lambda leaf: leaf if leaf.kind is Kind.MASK else paint(leaf))

    @property
    def movables(self) -> list[Movable]:
        return self.all(Movable)  # type: ignore[type-abstract]

    @property
    def pictures(self) -> list[Images]:
        return [leaf for leaf in self.all(Images) if leaf.kind is not Kind.MASK]

    @property
    def sizes(self) -> np.ndarray:
        """Each sample's height and width, on which all its images and canvases must agree."""
        require(found := self.movables, "is given no image")
        first, *others = (leaf.sizes for leaf in found)
        require(all(all_of(each == first) for each in others), "is given images of several sizes")
        return first

    @property
    def channels(self) -> int:
        counts = {leaf.channels for leaf in self.pictures}
        require(len(counts) == 1, "needs images that have one number of channels")
        return counts.pop()

    def rendered(self, images: Images) -> Batch:
        """Make a column's `output` now. The steps after this cannot be fused with those before."""
        assert self.context is not None
        return self.context.render(images.output())


def gather(
    calls: Sequence[tuple[Any, ...]],
    ready: Mapping[int, Column] | None = None,
    context: Context | None = None,
) -> Samples:
    """Return the columns of some calls' arguments. `ready` has those that are made already."""
    flat = [pytree.tree_flatten(each if len(each) > 1 else each[0]) for each in calls]
    spec, ready = flat[0][1], ready or {}
    require(all(other == spec for _, other in flat), "is given samples of several structures")
    leaves = [
        ready[place] if place in ready else column(objects, context)
        for place, objects in enumerate(zip(*(leaves for leaves, _ in flat), strict=True))
    ]
    require(leaves, "is given nothing")
    return Samples(leaves, spec, context)


def scatter(samples: Samples, rendered: Sequence[Batch]) -> list[Any]:
    """Return what each real call would. `rendered` has the `output` of each column of images."""
    batches = iter(rendered)
    columns = [
        values(leaf, next(batches) if isinstance(leaf, Images) else None) for leaf in samples.leaves
    ]
    if samples.spec == ONE_OBJECT:
        return list(columns[0])
    return [pytree.tree_unflatten(list(row), samples.spec) for row in zip(*columns, strict=True)]
