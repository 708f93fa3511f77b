"""Accelerate's `prepare` makes a loader of PyTorch's class from ours, and so loses the speed."""

import functools
import sys
import weakref
from typing import Any

from torch.utils import data

_loaders: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


@functools.cache
def _follow(adapter: Any) -> None:
    original = adapter.__init__

    @functools.wraps(original)
    def __init__(self: Any, *arguments: Any, **keywords: Any) -> None:
        original(self, *arguments, **keywords)
        made: Any = vars(self).get("base_dataloader")
        if type(made) is data.DataLoader:
            for ours in list(_loaders.values()):
                if ours.dataset is made.dataset:
                    self.base_dataloader = ours._remade_as(made)
                    break

    adapter.__init__ = __init__


def keep_through_prepare(loader: Any) -> None:
    """Have the loaders that Accelerate makes for this one's dataset be ours too."""
    _loaders[id(loader)] = loader
    if adapter := getattr(sys.modules.get("accelerate.data_loader"), "DataLoaderAdapter", None):
        _follow(adapter)
