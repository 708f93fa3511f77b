"""The one operator that cannot run here."""

from typing import NoReturn

from feedline._core.data.batch import Batch
from feedline._core.enums import DALIImageType
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import operator


def _refuse(*_: object) -> NoReturn:
    raise PipelineError(
        "this needs the optical flow hardware of an NVIDIA GPU, which feedline does not use. "
        "Compute the flow in `fn.python_function` instead, for example with OpenCV."
    )


@operator("optical_flow", devices=("gpu",), check=_refuse)
def optical_flow(
    input: Batch,
    hints: Batch | None = None,
    /,
    *,
    preset: float = 0.0,
    output_grid: int = 4,
    hint_grid: int = 4,
    enable_temporal_hints: bool = False,
    enable_external_hints: bool = False,
    image_type: DALIImageType = DALIImageType.RGB,
) -> Batch:
    """Not available: DALI runs this on a fixed-function unit of NVIDIA's GPUs.

    Using it raises an error where the graph is defined.

    Parameters
    ----------
    preset
        The unit's balance, from 0 for quality to 1 for speed.
    output_grid, hint_grid
        The side, in pixels, of the cell that has one vector of the result, and of the hints.
    enable_temporal_hints, enable_external_hints
        Whether the search starts from the previous pair's flow, or from the second input.
    image_type
        The frames' colour space.
    """
    _refuse()
