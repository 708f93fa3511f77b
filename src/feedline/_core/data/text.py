"""Text: 1-D uint8 samples of valid UTF-8, in a batch that is marked as such.

The mark survives whatever only picks or moves samples. Any other operator sees plain bytes, and
gives plain bytes.
"""

import codecs
from collections.abc import Callable, Sequence

import numpy as np

from feedline._core.data import buffers
from feedline._core.data.batch import Allocator, Batch
from feedline._core.data.device import downloaded

_BYTE = np.dtype(np.uint8)


def texts_of(batch: Batch) -> list[str] | None:
    """Return the samples as strings, or None if the batch is not text."""
    if not batch.is_text:
        return None
    data, ends = downloaded(batch).buffer.data, batch.offsets + batch.volumes
    spans = map(slice, batch.offsets.tolist(), ends.tolist())
    return list(map(bytes.decode, map(bytes, map(data.__getitem__, spans))))


def from_bytes(samples: Sequence[bytes], allocate: Allocator = buffers.allocate) -> Batch:
    lengths = np.fromiter(map(len, samples), np.int64, len(samples))
    batch = Batch.empty(lengths[:, None], _BYTE, "", allocate)
    batch.buffer[:] = np.frombuffer(b"".join(samples), _BYTE)
    return batch


def from_texts(texts: Sequence[str], allocate: Allocator = buffers.allocate) -> Batch:
    return from_bytes(list(map(str.encode, texts)), allocate).as_text()


def checked_text(batch: Batch, fault: Callable[[int, object], Exception]) -> Batch:
    """Mark a packed batch of bytes as text, or blame its first sample that is not UTF-8."""
    try:
        codecs.decode(batch.buffer.data)
        firsts = batch.buffer[batch.offsets[batch.volumes > 0]]
        if not np.count_nonzero(firsts >> 6 == 2):  # or a character lies across two samples
            return batch.as_text()
    except UnicodeDecodeError:
        pass
    for index, sample in enumerate(batch.samples()):
        try:
            codecs.decode(sample.data)
        except UnicodeDecodeError as error:
            cause = f"it is not UTF-8 text ({error.reason} at byte {error.start})"
            raise fault(index, cause) from None
    raise AssertionError("valid samples make a valid whole")
