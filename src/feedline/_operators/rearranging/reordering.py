"""Picking and reordering the frames of sequences, and the samples of a batch."""

import itertools

import numpy as np

from feedline._core.data.batch import Batch, starts_of, volumes_of
from feedline._core.data.tables import any_of
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Ragged
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Arguments, operator
from feedline._operators.context import Context
from feedline._operators.random.drawing import fractions
from feedline._operators.tensors.regions import packed


def elements(input: Batch, samples: np.ndarray, numbers: np.ndarray) -> Batch:
    """Return a view of one element, along the first axis, of each of `samples`."""
    shapes = input.shapes[:, 1:]
    strides = volumes_of(shapes) * input.dtype.itemsize
    offsets = input.offsets[samples] + numbers * strides[samples]
    return Batch(
        input.buffer,
        offsets,
        shapes.take(samples, axis=0),
        input.dtype,
        input.layout[1:],
        is_packed=False,
    )


def _frames(input: Batch, samples: np.ndarray, numbers: np.ndarray) -> Batch:
    if not input.ndim or input.layout[:1] not in ("", "F"):
        found = f"the layout {input.layout!r}" if input.ndim else "scalars"
        raise PipelineError(f"takes sequences, whose first axis is F; got {found}.")
    counts = input.shapes[:, 0][samples]
    if any_of(outside := (numbers < 0) | (numbers >= counts)):
        place = int(outside.argmax())
        raise PipelineError(
            f"{input.name_of(samples[place])} has {counts[place]} frames, "
            f"so none is number {numbers[place]}."
        )
    return elements(input, samples, numbers)


def _check_map(arguments: Arguments) -> None:
    if min(numbers := arguments["element_map"], default=-1) < 0:
        raise PipelineError(f"`element_map` takes one or more indices from 0; got {list(numbers)}.")


@operator(
    "element_extract", outputs=lambda arguments: len(arguments["element_map"]), check=_check_map
)
@device_form(SAME_CODE)
def element_extract(input: Batch, /, *, element_map: tuple[int, ...]) -> tuple[Batch, ...]:
    """Take elements along the first axis, such as frames of a sequence, each as its own output.

    Parameters
    ----------
    element_map
        The index of the element for each output.
    """
    samples = np.arange(len(input))
    return tuple(_frames(input, samples, np.full(len(input), number)) for number in element_map)


def _integers(name: str, values: Batch) -> np.ndarray:
    if values.dtype.kind not in "iu" or values.ndim > 1:
        raise PipelineError(f"`{name}` takes integers; got {values.ndim}-D {values.dtype}.")
    return values.flat().astype(np.int64)


@operator("sequence_rearrange")
@device_form(SAME_CODE)
def sequence_rearrange(
    input: Batch, /, *, new_order: Ragged[tuple[int, ...]], context: Context
) -> Batch:
    """Reorder, repeat or drop the frames of each sequence.

    Parameters
    ----------
    new_order
        The input's frame for each of the output's.
    """
    counts = new_order.volumes
    if any_of(counts == 0):
        raise PipelineError("`new_order` is empty.")
    samples = np.arange(len(input)).repeat(counts)
    frames = packed(_frames(input, samples, _integers("new_order", new_order)), context)
    shapes = input.shapes.copy()
    shapes[:, 0] = counts
    offsets = frames.offsets[starts_of(counts)]
    return Batch(frames.buffer, offsets, shapes, input.dtype, input.layout)


@operator("batch_permutation", devices=("cpu",), spans_batch=True, across_batch=True)
def batch_permutation(
    *,
    allow_repetitions: bool = False,
    no_fixed_points: bool = False,
    seed: int = -1,
    context: Context,
) -> Batch:
    """Draw an int32 index into the batch for each sample, as `permute_batch` takes them.

    Inside an `if`, the batch is the samples that took that branch. The draw depends on the batch's
    size and its first sample's position, so it changes with the number of ranks.

    Parameters
    ----------
    allow_repetitions
        Whether the indices are drawn independently, so that some repeat and others are missing.
    no_fixed_points
        Whether no sample may get its own index, unless it is alone in the batch.
    seed
        Fixes the indices. By default it is derived from the pipeline's seed.
    """
    count = context.batch_size
    own, must_move = np.arange(count), no_fixed_points and count > 1
    for attempt in itertools.count():  # one in three has no fixed point, or more
        (drawn,) = fractions(context.keys(seed, attempt)[:1], count)
        if allow_repetitions:
            order = (own + must_move + (drawn * (count - must_move)).astype(np.int64)) % count
        else:
            order = drawn.argsort()
        if not (must_move and (order == own).any()):
            break
    return Batch.from_dense(order.astype(np.int32))


@operator("permute_batch", across_batch=True)
@device_form(SAME_CODE)
def permute_batch(input: Batch, /, *, indices: Ragged[tuple[int, ...]]) -> Batch:
    """Reorder, repeat or drop the samples of a batch, without copying them.

    Parameters
    ----------
    indices
        The input's sample for each of the output's: a list, or a node with one for each sample.
    """
    order = _integers("indices", indices)
    if not indices.is_uniform or indices.volumes[0] not in (1, len(input)):
        raise PipelineError(f"`indices` takes one index for each of the {len(input)} samples.")
    order = order[: len(input)]  # a list is the same for every sample
    if any_of(outside := (order < 0) | (order >= len(input))):
        raise PipelineError(f"a batch of {len(input)} has no sample {order[outside][0]}.")
    return input.take(order)
