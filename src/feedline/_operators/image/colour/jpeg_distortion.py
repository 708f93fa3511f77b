"""The damage that JPEG compression does, as an augmentation."""

import functools

import numpy as np

from feedline._codecs.images.jpeg import requantize
from feedline._core.data.batch import volumes_of
from feedline._core.data.tables import any_of
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import PerSample
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Role, operator
from feedline._imaging.recipes.producers import Whole
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Tasks, View
from feedline._operators.image.colour.adjustments import require_bytes, require_channels
from feedline._operators.image.layouts import as_images

_LONGEST_SIDE = 65500  # libjpeg's limit

_quantizers = functools.cache(requantize.quantizers)


@device_form(SAME_CODE)
class _Requantized(Whole):
    def __init__(self, source: Recipe, quality: np.ndarray) -> None:
        self.source, self._levels = source, np.minimum(np.maximum(quality, 1), 100) - 1
        self.shapes, self.dtype, self.layout = source.shapes, source.dtype, source.layout

    def make_whole(self, tasks: Tasks, target: View) -> None:
        source, shapes, steps = self.read_source(tasks), tasks.rows(self.shapes), _quantizers()
        jobs = requantize.requantize.jobs(
            len(tasks),
            frames=volumes_of(shapes[:, :-3]),
            height=shapes[:, -3],
            width=shapes[:, -2],
            steps=tasks.keep(steps) + steps.strides[0] * tasks.rows(self._levels),
            source_start=source.start,
            target_start=target.start,
        )
        _add_losses(tasks, jobs, source, target)


@device_form(".gpu.add_losses")
def _add_losses(tasks: Tasks, jobs: np.ndarray, source: View, target: View) -> None:
    address, work = requantize.requantize.address(), requantize.work_size(jobs)
    tasks.add(address, jobs, source.memory, target.memory, work)


@operator("jpeg_compression_distortion", Role.PRODUCER)
@device_form(SAME_CODE)
def jpeg_compression_distortion(input: Recipe, /, *, quality: PerSample[int] = 50) -> Recipe:
    """Encode a uint8 RGB image, or each frame of a sequence, as a 4:2:0 JPEG and decode it again.

    Parameters
    ----------
    quality
        From 1, the worst, to 100. Other values count as the nearer of those.
    """
    image = as_images(input, accepted=("HWC", "FHWC"))
    require_bytes(image)
    require_channels(image, 3)
    if any_of(too_long := image.shapes[:, -3:] > _LONGEST_SIDE):
        name = image.name_of(int(too_long.any(axis=1).argmax()))
        raise PipelineError(f"{name} has a side over {_LONGEST_SIDE} pixels, too long for JPEG.")
    return Recipe.of(_Requantized(image, quality), image.origins)
