"""Moves a running pipeline's batches between the host and its GPU, where the plan calls for it."""

from collections.abc import Sequence
from dataclasses import replace

from feedline._core.backend import Backend
from feedline._core.data.batch import Batch
from feedline._core.data.device import DeviceBuffer, downloaded, on_host
from feedline._core.graph.device_forms import form_of
from feedline._core.graph.node import Node
from feedline._core.graph.schema import Reads
from feedline._engine.planning.plan import Plan
from feedline._engine.running.step import Value
from feedline._imaging.recipes.producers import KeptOnHost
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context, rendered
from feedline._runtime.threads import ThreadPool


def open_backend(number: int, threads: ThreadPool) -> Backend:
    from feedline._cuda.backend import CudaBackend

    return CudaBackend(number, threads)


def where_read(node: Node, inputs: Sequence[Value], plan: Plan) -> list[Value]:
    """Return a node's inputs, with those that it reads on the host brought there.

    A device form uploads what it needs of the others.
    """
    form = form_of(node) if node in plan.on_gpu else None
    read_on_gpu, values = len(form.inputs_of(node)) if form else 0, []
    for position, (port, value) in enumerate(zip(node.inputs, inputs, strict=True)):
        if isinstance(value, Batch):
            if position >= read_on_gpu and node.schema.reads(position) is not Reads.Shaped:
                value = downloaded(value)
        elif form and port.node not in plan.on_gpu and value.stored_batch is None:
            value = Recipe.of(KeptOnHost(value), value.origins)
        values.append(value)
    return values


def is_moved(batch: Batch, to_gpu: bool) -> bool:
    """Return whether an output is, or has to be, on the GPU."""
    return to_gpu or isinstance(batch.buffer, DeviceBuffer)


def delivered(batch: Batch, to_gpu: bool, earlier: Sequence[Batch], context: Context) -> Batch:
    """Return such an output where it was asked for, packed and in memory of its own."""
    if not to_gpu:
        return on_host(batch).packed()
    is_shared = any(batch.buffer is other.buffer for other in earlier)
    if isinstance(batch.buffer, DeviceBuffer) and batch.is_packed and not is_shared:
        return batch
    flat = rendered(Recipe.of(replace(batch, shapes=batch.volumes[:, None], layout="")), context)
    return replace(flat, shapes=batch.shapes, layout=batch.layout)
