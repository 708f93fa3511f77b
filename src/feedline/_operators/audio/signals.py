"""What the audio operators share: checks of their input, and running a kernel on each sample."""

from typing import Any

import numpy as np

from feedline._compiler.kernel import Kernel
from feedline._core.data.batch import Batch, Shaped
from feedline._core.data.encoded import require_decoded
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import Arguments
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._operators.tensors.cast import converted, converted_batch
from feedline._runtime.launch import Chain, Memory

FLOAT = np.dtype(np.float32)


def require_positive(arguments: Arguments, *names: str) -> None:
    for name in names:
        if arguments[name] is not None and not arguments[name] > 0:
            raise PipelineError(f"`{name}` must be positive; got {arguments[name]}.")


def as_type(batch: Batch, dtype: np.dtype, context: Context) -> Batch:
    if batch.dtype == dtype:
        return batch
    if batch.dtype == np.uint8:
        require_decoded(batch, "audio")
    return converted_batch(batch, dtype, context)


def as_signal(input: Recipe, dtype: np.dtype, context: Context) -> Recipe:
    """As `as_type`, for samples that may be yet to be made."""
    if input.dtype == np.uint8 and input.stored_batch is not None:
        require_decoded(input.stored_batch, "audio")
    return converted(input, dtype, context)


def require_one_channel(batch: Batch | Recipe) -> None:
    if (several := (batch.shapes > 1).sum(axis=1) > 1).any():
        index = int(several.argmax())
        raise PipelineError(
            f"it takes one channel, but {batch.name_of(index)} has shape "
            f"{tuple(batch.shapes[index].tolist())}. Decode with `downmix=True`."
        )


def fill(
    output: Batch,
    kernel: Kernel,
    input: Batch,
    context: Context,
    costs: np.ndarray,
    work_size: int = 0,
    **fields: Any,
) -> Batch:
    """Run a kernel from each input sample to its output sample, and return `output`."""
    chain, jobs = Chain(costs), kernel.jobs(len(input), **fields)
    address = kernel.address(input.dtype, output.dtype)
    chain.add(address, jobs, Memory(input.extents), Memory(output.extents), work_size)
    chain.run(context.threads)
    return output


def checked_axis(input: Shaped, axis: int) -> int:
    if not -(ndim := input.shapes.shape[1]) <= axis < ndim:
        raise PipelineError(f"samples with {ndim} axes have no axis {axis}.")
    return axis % ndim
