"""Lets an operator that knows only samples work on sequences, by making each frame a sample."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from feedline._core.data.batch import Batch, Shaped, starts_of
from feedline._core.data.device import downloaded
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import Schema


def _is_sequence(value: Shaped) -> bool:
    return value.layout.startswith("F")


def is_taken_for_video(schema: Schema, unnamed: Shaped, tensors: Mapping[str, Batch]) -> bool:
    """Return whether samples with no layout count as FHWC."""
    if unnamed.shapes.shape[1] != 4:
        return False
    return schema.by_frame or any(map(_is_sequence, tensors.values()))


def counts_to_split_by(
    schema: Schema, inputs: Sequence[Shaped], tensors: Mapping[str, Batch]
) -> np.ndarray | None:
    """Return each sample's number of frames, or None if the operator can take whole samples."""
    varying: list[Shaped] = [
        batch
        for name, batch in tensors.items()
        if _is_sequence(batch) and schema.arguments[name].per_frame
    ]
    if schema.by_frame:
        varying += filter(_is_sequence, inputs)
    elif any(argument.per_frame for argument in schema.arguments.values()):
        varying += filter(_is_sequence, inputs[1:])
    if not varying:
        return None
    if not inputs or (schema.by_frame and not inputs[0].layout.strip("*")):  # such as a matrix
        return np.max([value.shapes[:, 0] for value in varying], axis=0)
    if not _is_sequence(inputs[0]):
        raise PipelineError(
            "values for each frame need an input whose layout starts with F; "
            f"got {inputs[0].layout!r}."
        )
    return inputs[0].shapes[:, 0]


def split(batch: Batch, counts: np.ndarray) -> Batch:
    """Return a sample for each frame. What has no frames, or only one, is repeated."""
    samples = np.arange(len(batch)).repeat(counts)
    repeated = batch.take(samples)
    if not _is_sequence(batch):
        return repeated
    own = batch.shapes[:, 0]
    if (wrong := (own != counts) & (own != 1)).any():
        sample = int(wrong.argmax())
        raise PipelineError(
            f"{batch.name_of(sample)} has {counts[sample]} frames, and values for {own[sample]}."
        )
    frames = (np.arange(len(samples)) - starts_of(counts)[samples]) * (own != 1)[samples]
    shapes = np.ascontiguousarray(repeated.shapes[:, 1:])
    return replace(
        repeated,
        offsets=repeated.offsets + frames * shapes.prod(axis=1) * batch.dtype.itemsize,
        shapes=shapes,
        layout=batch.layout[1:],
        is_packed=batch.is_packed and bool((own == counts).all()),
    )


def join(frames: Batch, counts: np.ndarray) -> Batch:
    """Return the sequences that `frames` make, with this many in each."""
    frames, filled = frames if frames.is_packed else downloaded(frames).copy(), counts > 0
    shapes = np.zeros((len(counts), frames.ndim + 1), np.int64)
    shapes[filled, 0], shapes[filled, 1:] = counts[filled], frames.shapes[starts_of(counts)[filled]]
    if (shapes[:, 1:].repeat(counts, axis=0) != frames.shapes).any():
        raise PipelineError("the frames of a sequence would have different shapes.")
    offsets = starts_of(shapes.prod(axis=1) * frames.dtype.itemsize)
    layout = "F" + (frames.layout or "*" * frames.ndim)
    return Batch(frames.buffer, offsets, shapes, frames.dtype, layout)
