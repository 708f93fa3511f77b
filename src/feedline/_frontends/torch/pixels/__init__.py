"""Functions from recipe to recipe whose pixels are Pillow's, torchvision's or OpenCV's.

Images and masks are always HWC. An argument has a row for each sample, or one for all. Nothing here
draws an argument or computes a pixel.

- `likeness` names the library to follow, and the filters. `pillow_releases` finds out what the
  installed Pillow does where its releases differ.
- `reading` decodes.
- `geometry` and `elasticity` move pixels, `colours` changes them, and `blurs` mixes neighbours.
- `tensors` converts types and normalizes, and `patches` erases and makes noise.
"""

from feedline._frontends.torch.pixels.blurs import convolve, gaussian_blur, pillow_blur
from feedline._frontends.torch.pixels.colours import adjust, with_channels
from feedline._frontends.torch.pixels.elasticity import displace, displacements, elastic
from feedline._frontends.torch.pixels.geometry import crop, resize, transpose, warp
from feedline._frontends.torch.pixels.likeness import FILTERS, Like
from feedline._frontends.torch.pixels.patches import erase, noise
from feedline._frontends.torch.pixels.reading import decode
from feedline._frontends.torch.pixels.tensors import normalize, to_bytes, to_float
from feedline._imaging.colour.steps import Step

__all__ = [
    "FILTERS",
    "Like",
    "Step",
    "adjust",
    "convolve",
    "crop",
    "decode",
    "displace",
    "displacements",
    "elastic",
    "erase",
    "gaussian_blur",
    "noise",
    "normalize",
    "pillow_blur",
    "resize",
    "to_bytes",
    "to_float",
    "transpose",
    "warp",
    "with_channels",
]
