"""Conversions between colour spaces, each an affine map of a pixel."""

import functools

import numpy as np

from feedline._codecs.images.colours import LUMA, TO_YCBCR, YCBCR_OFFSETS
from feedline._core.data.batch import volumes_of
from feedline._core.enums import DALIImageType
from feedline._core.errors import PipelineError
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._imaging.colour import conversion_kernel as spaces
from feedline._imaging.copying.stages import readable
from feedline._imaging.recipes.producers import Compact
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._operators.image.colour.adjustments import require_bytes, require_channels
from feedline._operators.image.layouts import as_images


@device_form(SAME_CODE)
class _Converted(Compact):
    """It has a kernel of its own, as that is several times faster than an epilogue on bytes."""

    def __init__(self, image: Recipe, source: DALIImageType, target: DALIImageType) -> None:
        self._image, self._spaces = image, (source, target)
        self.shapes, self.dtype, self.layout = image.shapes.copy(), image.dtype, image.layout
        self.shapes[:, -1] = _channels(target)

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        read, written = map(_channels, self._spaces)
        return self._image.costs(volumes * read // written) + volumes // 8

    def make(self, tasks: Tasks, box: Box, target: View) -> None:
        (read, written), shape = map(_channels, self._spaces), box.shape.copy()
        shape[:, -1] = read * (shape[:, -1] > 0)
        source = self._image.read_compact(tasks, Box(box.start, shape))
        jobs = spaces.convert_space.jobs(
            len(tasks),
            pixels=volumes_of(shape) // read,
            source_start=source.start,
            source_channels=read,
            target_start=target.start,
            target_channels=written,
            only_reverses=written == 3 and DALIImageType.YCbCr not in self._spaces,
            weights=_affine_map(*self._spaces).ravel(),
        )
        _add_conversion(tasks, jobs, source, target)


@device_form(".gpu.add_conversion")
def _add_conversion(tasks: Tasks, jobs: np.ndarray, source: View, target: View) -> None:
    tasks.add(spaces.convert_space.address(), jobs, readable(source), target.memory, spaces.WORK)


def _channels(space: DALIImageType) -> int:
    return 1 if space is DALIImageType.GRAY else 3


@functools.cache
def _affine_map(source: DALIImageType, target: DALIImageType) -> np.ndarray:
    """Return three rows of a matrix and an offset. Grey is the first channel of three."""
    to_ycbcr, swap, to_grey, from_grey = np.eye(4), np.eye(4)[[2, 1, 0, 3]], np.eye(4), np.eye(4)
    to_ycbcr[:3] = np.column_stack([TO_YCBCR.T, 256 * YCBCR_OFFSETS])
    to_grey[0, :3], from_grey[:3, :3] = LUMA, [1, 0, 0]
    through_rgb = {
        DALIImageType.RGB: (np.eye(4), np.eye(4)),
        DALIImageType.BGR: (swap, swap),
        DALIImageType.GRAY: (from_grey, to_grey),
        DALIImageType.YCbCr: (np.linalg.inv(to_ycbcr), to_ycbcr),
    }
    return (through_rgb[target][1] @ through_rgb[source][0])[:3]


def _check_spaces(arguments: Arguments) -> None:
    for name in ("image_type", "output_type"):
        if arguments[name] is DALIImageType.ANY_DATA:
            raise PipelineError(f"`{name}` must be RGB, BGR, GRAY or YCbCr; got ANY_DATA.")


@operator("color_space_conversion", Role.PRODUCER, check=_check_spaces)
@device_form(SAME_CODE)
def color_space_conversion(
    input: Recipe, /, *, image_type: DALIImageType, output_type: DALIImageType
) -> Recipe:
    """Convert uint8 pixels between RGB, BGR, grey and YCbCr.

    Grey has one channel. YCbCr follows ITU-R BT.601, with luma from 16 to 235.

    Parameters
    ----------
    image_type
        The input's colour space.
    output_type
        The output's.
    """
    image = as_images(input, accepted=("HWC", "FHWC", "DHWC", "FDHWC"))
    require_bytes(image)
    require_channels(image, _channels(image_type))
    if image_type is output_type:
        return image
    return Recipe.of(_Converted(image, image_type, output_type), image.origins)
