"""The operator that calls a Python function on PyTorch tensors."""

from typing import Any

import torch

from feedline._core.data.batch import Batch
from feedline._core.graph.schema import SCHEMAS
from feedline._frontends.graph.surfaces import class_for, function_for
from feedline._operators.context import Context
from feedline._operators.flow.functions import apply_function, calls_function


@calls_function("_torch_python_function")
def _body(
    input: Batch | None = None,
    /,
    *more: Batch,
    function: Any,
    num_outputs: int = 1,
    output_layouts: Any = None,
    batch_processing: bool = False,
    context: Context,
) -> tuple[Batch, ...]:
    """Call a Python function on PyTorch tensors, as `fn.python_function` does on arrays.

    Parameters
    ----------
    function
        Takes a CPU tensor for each input, and returns tensors on any device.
    num_outputs, output_layouts, batch_processing
        As for `fn.python_function`.
    """
    settings = function, num_outputs, output_layouts, batch_processing
    return apply_function(
        (input, *more), lambda sample: torch.from_numpy(sample.copy()), *settings, context
    )


_SCHEMA = SCHEMAS["_torch_python_function"]
torch_python_function = function_for(_SCHEMA, "plugin.pytorch.fn.torch_python_function")
TorchPythonFunction = class_for(_SCHEMA, "plugin.pytorch.TorchPythonFunction")
