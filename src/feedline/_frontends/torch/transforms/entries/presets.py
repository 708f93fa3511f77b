"""What a pretrained model's `weights.transforms()` returns."""

from typing import Any

import numpy as np

from feedline._frontends.torch.transforms.arguments import whole_numbers
from feedline._frontends.torch.transforms.columns.images import Images, Kind
from feedline._frontends.torch.transforms.draws import Draws
from feedline._frontends.torch.transforms.entries import conversions, crops, resizes
from feedline._frontends.torch.transforms.samples import Samples
from feedline._frontends.torch.transforms.table import entry

_PRESETS = "torchvision.transforms._presets"


@entry(f"{_PRESETS}.ObjectDetection")
def object_detection(transform: Any, samples: Samples, draws: Draws) -> Samples:
    def paint(images: Images) -> Images:
        floats = conversions.converted(images.recipe, np.dtype(np.float32), True, divides=True)
        return Images(floats, Kind.TENSOR, images.is_flat)

    return samples.painted(paint)


def _resized(transform: Any, samples: Samples) -> Samples:
    if (size := transform.resize_size) is None:
        return samples
    return samples.moved(
        lambda leaf: leaf.resized(resizes.sizes_for(size, None, leaf.sizes), transform)
    )


def _normalized(transform: Any, samples: Samples, draws: Draws) -> Samples:
    return conversions.normalize(transform, object_detection(transform, samples, draws), draws)


@entry(f"{_PRESETS}.SemanticSegmentation")
def semantic_segmentation(transform: Any, samples: Samples, draws: Draws) -> Samples:
    return _normalized(transform, _resized(transform, samples), draws)


@entry(f"{_PRESETS}.ImageClassification")
def image_classification(transform: Any, samples: Samples, draws: Draws) -> Samples:
    size = np.resize(whole_numbers(transform.crop_size, "crop_size", (1, 2)), 2)
    cropped = _resized(transform, samples).moved(lambda leaf: crops.centred(leaf, size))
    return _normalized(transform, cropped, draws)
