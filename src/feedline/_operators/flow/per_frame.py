"""`fn.per_frame`."""

import dataclasses

from feedline._core.data.batch import Batch
from feedline._core.errors import PipelineError
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import operator


@operator("per_frame")
@device_form(SAME_CODE)
def per_frame(input: Batch, /, *, replace: bool = False) -> Batch:
    """Mark the first axis as frames, so that an operator applies one entry to each frame.

    Parameters
    ----------
    replace
        Whether a first axis that has another name may be renamed.
    """
    layout = input.layout or "*" * input.ndim
    if not layout:
        raise PipelineError("a scalar has no axis to stand for frames.")
    if input.layout and layout[0] != "F" and not replace:
        raise PipelineError(f"the layout {layout!r} does not start with F; set `replace=True`.")
    return dataclasses.replace(input, layout="F" + layout[1:])
