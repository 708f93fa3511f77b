"""Decompresses samples whose shapes are known beforehand."""

from dataclasses import dataclass

import numpy as np

from feedline._core.data.batch import Batch, check_layout, starts_of
from feedline._core.data.encoded import require_bytes
from feedline._core.data.rows import owners_of, places_of
from feedline._core.data.sizes import LARGEST_SAMPLE, TOO_LARGE
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Hint, PerSample, Ragged
from feedline._core.graph.schema import Arguments, operator
from feedline._operators.context import Context

_BYTES_PER_TASK = 1 << 18


@dataclass(frozen=True)
class Chunks:
    """chunk_offsets, chunk_sizes
        Where each compressed chunk of a sample starts, and its size. Given only one of them, the
        chunks lie end to end. Given either, the output has a new first axis that runs over them.
    sequence_axis_name
        The letter for that axis in the layout.
    """

    chunk_offsets: Ragged[tuple[int, ...]] | None = None
    chunk_sizes: Ragged[tuple[int, ...]] | None = None
    sequence_axis_name: str = "F"

    @staticmethod
    def check(arguments: Arguments) -> None:
        if len(name := arguments["sequence_axis_name"]) != 1:
            raise PipelineError(f"`sequence_axis_name` takes one letter; got {name!r}.")

    def located(self, input: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each sample's count of chunks, and each chunk's offset and size."""
        given = [batch for batch in (self.chunk_offsets, self.chunk_sizes) if batch is not None]
        if not given:
            return np.ones(len(input), np.int64), np.zeros(len(input), np.int64), input.volumes
        counts = given[0].volumes
        if any(
            b.dtype.kind not in "iu" or b.ndim > 1 or (b.volumes != counts).any() for b in given
        ):
            raise PipelineError("`chunk_offsets` and `chunk_sizes` take equally many integers.")
        offsets, sizes = (given[end].flat().astype(np.int64) for end in (0, -1))
        owners, places = owners_of(counts), places_of(counts)
        ends = input.volumes[owners]
        if self.chunk_offsets is None:
            offsets = starts_of(sizes) - starts_of(sizes)[np.arange(len(sizes)) - places]
        elif self.chunk_sizes is None:
            sizes = np.where(places + 1 == counts[owners], ends, np.roll(offsets, -1)) - offsets
        if (outside := (offsets < 0) | (sizes < 0) | (sizes > ends - offsets)).any():
            chunk = outside.argmax()
            raise input.undecodable(
                owners[chunk],
                f"a chunk of {sizes[chunk]} bytes at {offsets[chunk]} does not fit in its "
                f"{ends[chunk]} bytes",
            )
        return counts, offsets, sizes


def _check_algorithm(arguments: Arguments) -> None:
    if arguments["algorithm"].upper() != "LZ4":
        raise PipelineError(f"`algorithm` takes 'LZ4'; got {arguments['algorithm']!r}.")


@operator("decoders.inflate", check=_check_algorithm)
def inflate(
    input: Batch,
    /,
    *,
    shape: PerSample[tuple[int, ...]],
    dtype: DALIDataType = DALIDataType.UINT8,
    layout: str = "",
    algorithm: str = "LZ4",
    chunks: Chunks,
    check_output_size: Hint[bool] = False,
    context: Context,
) -> Batch:
    """Decompress LZ4 blocks, which have neither a frame nor a stored size.

    A block that holds more than `shape` is an error. One that holds less is followed by zeros.

    Parameters
    ----------
    shape, dtype, layout
        Those of one decompressed chunk.
    algorithm
        The compression, which must be "LZ4".
    """
    import imagecodecs

    require_bytes(input)
    check_layout(layout, shape.shape[1])
    if (shape < 0).any():
        raise PipelineError(f"`shape` cannot be negative; got {shape.min()}.")
    counts, offsets, sizes = chunks.located(input)
    wanted = shape.prod(axis=1, dtype=float) * np.maximum(counts, 1) * dtype.numpy.itemsize
    if wanted.max() > LARGEST_SAMPLE:
        raise input.undecodable(wanted.argmax(), TOO_LARGE)
    owners = owners_of(counts)
    rooms = shape.prod(axis=1)[owners] * dtype.numpy.itemsize
    if chunks.chunk_offsets is not None or chunks.chunk_sizes is not None:
        shape = np.column_stack([counts, shape])
        layout = layout and chunks.sequence_axis_name + layout
    output, starts = context.empty(shape, dtype.numpy, layout), starts_of(rooms)
    table = np.column_stack([owners, input.offsets[owners] + offsets, sizes, starts, rooms])

    def decompress(rows: np.ndarray) -> None:
        for sample, offset, size, start, room in rows.tolist():
            source, target = (
                input.buffer[offset : offset + size],
                output.buffer[start : start + room],
            )
            try:
                filled = len(imagecodecs.lz4_decode(source, out=target))
            except (RuntimeError, ValueError):
                cause = f"it is not an LZ4 block of at most {room} bytes"
                raise input.undecodable(sample, cause) from None
            target[filled:] = 0

    cuts = np.flatnonzero(np.diff(starts // _BYTES_PER_TASK)) + 1
    context.threads.map(decompress, np.split(table, cuts))
    return output
