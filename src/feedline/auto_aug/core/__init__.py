"""What augmentation policies are built from."""

from feedline.auto_aug.core._augmentation import signed_bin
from feedline.auto_aug.core._select import select
from feedline.auto_aug.core.decorator import Augmentation, augmentation
from feedline.auto_aug.core.policy import Policy

_Augmentation = Augmentation  # DALI's name for it here

__all__ = ["Augmentation", "Policy", "_Augmentation", "augmentation", "select", "signed_bin"]
