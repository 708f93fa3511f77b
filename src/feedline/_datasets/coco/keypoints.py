"""Turns objects' keypoints into an array."""

from array import array
from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from feedline._core.data.rows import places_of
from feedline._core.data.sizes import require_possible
from feedline._core.errors import PipelineError
from feedline._datasets.coco.records import DetailedObject, decode_keypoints


def read_keypoints(
    objects: Sequence[DetailedObject], least: int, describe: Callable[[int], str]
) -> np.ndarray:
    """Return as many rows of x, y and visibility for each object, and no fewer than `least`."""
    values, counts = array("f"), np.zeros(len(objects), np.int64)
    for number, found in enumerate(objects):
        try:
            numbers = decode_keypoints(found.keypoints) or []
            if len(numbers) % 3:
                raise ValueError(f"{len(numbers)} numbers do not make rows of x, y and visibility")
        except (ValueError, msgspec.MsgspecError) as error:
            message = f"cannot read the keypoints of {describe(number)}: {error}."
            raise PipelineError(message) from None
        values.fromlist(numbers)
        counts[number] = len(numbers) // 3
    points, owners = np.frombuffer(values, np.float32), np.arange(len(counts)).repeat(counts)
    if not (finite := np.isfinite(points)).all():
        place = describe(int(owners[finite.argmin() // 3]))
        raise PipelineError(f"a keypoint of {place} is not finite.")
    shape = np.array([len(counts), counts.max(initial=least), 3])
    table = np.zeros(require_possible(shape[None], 4)[0], np.float32)
    table[owners, places_of(counts)] = points.reshape(-1, 3)
    return table
