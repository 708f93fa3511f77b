"""Turns a function of JAX arrays into an operator."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax

from feedline._core.callbacks import call_user
from feedline._core.data.batch import Batch
from feedline._core.data.foreign import copy_as_batch
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import SCHEMAS
from feedline._frontends.graph.nodes import invoke
from feedline._operators.context import Context
from feedline._operators.flow.functions import calls_function, finished, results_of

__all__ = ["jax_function"]


def _local_part(array: Any) -> Any:
    if not isinstance(array, jax.Array) or array.is_fully_addressable:
        return array
    if len(array.addressable_shards) != 1:
        raise PipelineError("across processes, each must hold one shard of every output.")
    return array.addressable_shards[0].data


@calls_function("_jax_function")
def _body(
    input: Batch | None = None,
    /,
    *more: Batch,
    function: Any,
    num_outputs: int,
    output_layouts: Any = None,
    place: Any,
    context: Context,
) -> tuple[Batch, ...]:
    """Call a function on whole batches, which `place` turns into JAX arrays."""
    inputs = [batch for batch in (input, *more) if batch is not None]
    returned = call_user(function, *(place(batch.dense()) for batch in inputs))
    results = results_of(tuple(returned) if isinstance(returned, list) else returned, num_outputs)
    call_user(jax.block_until_ready, results)  # which is where errors of its computation appear
    outputs = [copy_as_batch(_local_part(result), context.buffers.allocate) for result in results]
    if output_layouts is None:
        pairs = zip(inputs, outputs, strict=False)
        output_layouts = [old.layout if old.ndim == new.ndim else None for old, new in pairs]
    return finished(outputs, output_layouts, context.batch_size)


def jax_function(
    function: Callable[..., Any] | None = None,
    num_outputs: int = 1,
    output_layouts: str | Sequence[str] | None = None,
    sharding: Any = None,
    device: str | None = None,
    preserve: bool = True,
) -> Callable[..., Any]:
    """Decorate a function of JAX arrays, so that it takes and returns nodes.

    Parameters
    ----------
    function
        Gets each input as one array whose first axis runs over the samples, so they must have one
        shape. It returns such an array, or a tuple of them.
    num_outputs
        How many arrays it returns.
    output_layouts
        The layout of every output, or a list. By default an output has that of the input in the
        same position, if their ranks agree.
    sharding
        If given, each input is this process's part of a global array with this sharding.
    device
        With "cpu" the arrays are on the host, and with "gpu" on JAX's default device. By default
        it follows from the inputs.
    preserve
        Whether the function runs even if its outputs are unused.
    """
    if sharding is not None and not isinstance(sharding, jax.sharding.Sharding):
        raise ValueError(f"`sharding` must be a jax.sharding.Sharding; got {sharding!r:.100}.")
    shared = {"num_outputs": num_outputs, "output_layouts": output_layouts, "preserve": preserve}
    if function is None:
        return functools.partial(jax_function, sharding=sharding, device=device, **shared)  # type: ignore[arg-type]

    @functools.wraps(function, updated=())
    def operator(*inputs: Any) -> Any:
        placements = [device] if device else [getattr(node, "device", None) for node in inputs]
        if sharding is not None:
            place = functools.partial(jax.make_array_from_process_local_data, sharding)
        else:
            target = None if "gpu" in placements else jax.local_devices(backend="cpu")[0]
            place = functools.partial(jax.device_put, device=target)
        arguments = {"function": function, "place": place, "device": device, **shared}
        return invoke(SCHEMAS["_jax_function"], "plugin.jax.fn.jax_function", inputs, arguments)

    return operator
