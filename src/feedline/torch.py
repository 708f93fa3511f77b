"""PyTorch's `DataLoader`, several times faster: change the import, and keep the rest.

A dataset of your own that opens files uses `open_image` in the place of `PIL.Image.open`.
"""

from feedline._frontends.torch.deferring.images import open_image
from feedline._frontends.torch.loading.loader import DataLoader

__all__ = ["DataLoader", "open_image"]
