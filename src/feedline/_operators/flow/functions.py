"""Operators that call a user's Python function, on arrays of one library or another."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from feedline._core.callbacks import call_user, calling
from feedline._core.data.batch import Batch, check_layout
from feedline._core.data.foreign import Stack, copy_as_batch
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Hint
from feedline._core.graph.schema import Arguments, operator
from feedline._operators.context import Context

_MOST_OUTPUTS = 1 << 16


def check_function(arguments: Arguments) -> None:
    if not callable(arguments["function"]):
        raise TypeError(f"`function` must be callable; got {arguments['function']!r:.100}.")
    if not 0 <= (count := arguments["num_outputs"]) <= _MOST_OUTPUTS:
        raise PipelineError(f"`num_outputs` must be from 0 to {_MOST_OUTPUTS}; got {count}.")
    layouts = _layouts(arguments["output_layouts"], count)
    if len(layouts) != count or not all(isinstance(layout, str | None) for layout in layouts):
        raise PipelineError(f"`output_layouts` takes a string, or a list of up to {count}.")


def _layouts(given: Any, count: int) -> list[Any]:
    if not isinstance(given, list | tuple):
        return [given] * count
    return [*given, *[None] * (count - len(given))]


def calls_function(name: str, **options: Any) -> Any:
    """Declare an operator with the arguments `function`, `num_outputs` and `output_layouts`."""
    return operator(
        name,
        outputs=lambda arguments: arguments["num_outputs"],
        check=check_function,
        has_effects=True,
        **options,
    )


def results_of(returned: Any, count: int) -> Sequence[Any]:
    """Return an entry for each output."""
    results = returned if isinstance(returned, tuple) else () if returned is None else (returned,)
    if len(results) != count:
        raise PipelineError(
            f"`num_outputs` is {count}, but the function returned {len(results)}. "
            "Several outputs go in a tuple."
        )
    return results


def finished(batches: Sequence[Batch], layouts: Any, count: int) -> tuple[Batch, ...]:
    """Check that the outputs have `count` samples, and give them their layouts."""
    outputs = []
    for batch, layout in zip(batches, _layouts(layouts, len(batches)), strict=True):
        if len(batch) != count:
            raise PipelineError(
                f"the function returned {len(batch)} samples for a batch of {count}."
            )
        check_layout(layout or "", batch.ndim)
        outputs.append(batch if layout is None else replace(batch, layout=layout))
    return tuple(outputs)


def _views(batch: Batch) -> list[np.ndarray]:
    places = zip(batch.shapes.tolist(), batch.offsets.tolist(), strict=True)
    return [np.ndarray(shape, batch.dtype, batch.buffer, offset) for shape, offset in places]


def apply_function(
    inputs: Sequence[Batch | None],
    lend: Callable[[np.ndarray], Any],
    function: Callable[..., Any],
    outputs: int,
    layouts: Any,
    by_batch: bool,
    context: Context,
) -> tuple[Batch, ...]:
    """`lend` copies a sample: the function may change or keep what other operators also read."""
    columns = [_views(batch) for batch in inputs if batch is not None]
    allocate, count = context.buffers.allocate, context.batch_size
    outer, calling.pipeline = calling.pipeline, context.pipeline
    try:
        if by_batch:
            returned = call_user(function, *(list(map(lend, column)) for column in columns))
            batches = [copy_as_batch(result, allocate) for result in results_of(returned, outputs)]
            return finished(batches, layouts, count)
        stacks: list[Stack] = context.state(list)
        stacks += [Stack(allocate) for _ in range(outputs - len(stacks))]
        for stack in stacks:
            stack.clear()  # of a batch that failed
        for samples in zip(*columns, strict=True) if columns else [()] * count:
            returned = call_user(function, *map(lend, samples))
            for stack, result in zip(stacks, results_of(returned, outputs), strict=True):
                stack.add(result)
        return finished([stack.take() for stack in stacks], layouts, count)
    finally:
        calling.pipeline = outer


@calls_function("python_function")
def python_function(
    input: Batch | None = None,
    /,
    *more: Batch,
    function: Any,
    num_outputs: int = 1,
    output_layouts: Any = None,
    batch_processing: bool = False,
    context: Context,
) -> tuple[Batch, ...]:
    """Call a Python function on NumPy arrays, in the order of the samples.

    It runs for every batch, even if its outputs are unused. Its exceptions reach the caller.

    Parameters
    ----------
    function
        Takes an array for each input, which is its own to change or keep. It returns an array, a
        tuple of them for several outputs, or None for no outputs.
    num_outputs
        How many outputs there are. Unless it is 1, the operator returns a list of nodes.
    output_layouts
        The layout of every output, or a list for the first few. By default they have none.
    batch_processing
        Whether the function is called once for each batch, with a list in place of each array.
    """
    settings = function, num_outputs, output_layouts, batch_processing
    return apply_function((input, *more), np.ndarray.copy, *settings, context)


@calls_function("dl_tensor_python_function", class_name="DLTensorPythonFunction")
def dl_tensor_python_function(
    input: Batch | None = None,
    /,
    *more: Batch,
    function: Any,
    num_outputs: int = 1,
    output_layouts: Any = None,
    batch_processing: bool = True,
    synchronize_stream: Hint[bool] = True,
    context: Context,
) -> tuple[Batch, ...]:
    """Call a Python function on DLPack capsules, as `python_function` does on arrays.

    Parameters
    ----------
    function
        Takes a capsule for each input, and returns capsules or arrays of any library.
    num_outputs, output_layouts
        As for `python_function`.
    batch_processing
        Whether the function is called once for each batch, with a list in place of each capsule.
    """
    settings = function, num_outputs, output_layouts, batch_processing
    return apply_function(
        (input, *more), lambda sample: sample.copy().__dlpack__(), *settings, context
    )
