import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.graph.device_forms import device_form
from feedline._core.graph.schema import operator
from feedline._operators.context import Context


@operator("_threshold")
@device_form(".gpu.threshold")
def threshold(input: Batch, level: Batch, /, *, context: Context) -> Batch:
    """Set the elements under their sample's level to zero."""
    values, output = input.flat(), context.empty(input.shapes, input.dtype, input.layout)
    output.flat()[:] = np.where(values < level.flat().repeat(input.volumes), 0, values)
    return output
