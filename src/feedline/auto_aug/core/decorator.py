"""`@augmentation`."""

from feedline.auto_aug.core._augmentation import Augmentation, augmentation

__all__ = ["Augmentation", "augmentation"]
