"""The table that turns a library's transform into recipes, for a whole batch at a time.

An entry reads the user's object whenever it is applied, and raises `Unfused` for whatever it cannot
do exactly. The caller then runs the real transform. No library is imported for its classes.

- `table` finds a transform's entry by its exact class, and applies it.
- `samples` holds a batch of calls as `columns`: one for each image, mask or set of boxes in a call.
- `draws` has the random numbers, and `windows` the rectangles that are drawn by rejection.
- `arguments` reads what many transforms share, and `matrices` has the geometry of warps.
- `entries` has a module for each family of transforms.
"""

from feedline._frontends.torch.transforms import entries as entries
from feedline._frontends.torch.transforms.arguments import Unfused
from feedline._frontends.torch.transforms.columns.gathering import column, values
from feedline._frontends.torch.transforms.columns.images import Images, Kind
from feedline._frontends.torch.transforms.columns.others import Others
from feedline._frontends.torch.transforms.samples import Samples, gather, scatter
from feedline._frontends.torch.transforms.table import (
    apply,
    fused,
    imported_classes,
    knows,
    refusal,
    steps_of,
)

__all__ = [
    "Images",
    "Kind",
    "Others",
    "Samples",
    "Unfused",
    "apply",
    "column",
    "fused",
    "gather",
    "imported_classes",
    "knows",
    "refusal",
    "scatter",
    "steps_of",
    "values",
]
