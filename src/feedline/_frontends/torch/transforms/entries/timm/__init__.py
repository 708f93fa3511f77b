"""The transforms that timm's `create_transform` builds, beside torchvision's own.

Like torchvision's v1, each takes one PIL image or tensor.

- `basics` has the conversions and the erasing, and `crops` the crops and resizes.
- `policies` has AutoAugment, RandAugment and AugMix, which are made of `operations`.
"""

from feedline._frontends.torch.transforms.entries.timm import basics, crops, policies
from feedline._frontends.torch.transforms.table import LIBRARIES

LIBRARIES["timm"] = (1, 0), (1, 1)

__all__ = ["basics", "crops", "policies"]
