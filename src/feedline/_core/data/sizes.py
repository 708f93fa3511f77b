"""The sizes that can be. Kernels trust every shape and coordinate, so these checks come first.

- Every batch and every recipe has its shapes checked by `require_possible`, so no volume, stride or
  offset can overflow. Operators need not call it, unless they multiply extents themselves.
- A number from a user becomes an extent or a coordinate through `as_whole`.
- `require_memory` refuses a buffer that the system would grant, only to kill us for filling it.
"""

import contextlib
import functools
import math
from pathlib import Path

import numpy as np

from feedline._core.environment import number_setting
from feedline._core.errors import PipelineError

_MOST_AXES = 63  # NumPy's limit, less one for the batch
_USUAL_LARGEST = 1 << 33
_COUNTABLE = 1 << 42  # no memory holds more, and int64 counts the bytes of a batch of such samples

LARGEST_SAMPLE = min(number_setting("FEEDLINE_MAX_SAMPLE_BYTES", _USUAL_LARGEST), _COUNTABLE)
"""The most bytes in a file, in a record, and in a sample that an operator makes."""

TOO_LARGE = f"it has over {LARGEST_SAMPLE} bytes (the limit set by FEEDLINE_MAX_SAMPLE_BYTES)"

LARGEST_SCRATCH = max(LARGEST_SAMPLE, _USUAL_LARGEST)
"""The most bytes that one stage of a chain may work in."""

FARTHEST = 1 << 53
"""The largest coordinate. float64 holds it exactly, and sums of many stay within int64."""

LONGEST_SIDE = 1 << 24
"""The largest extent or coordinate where pixels are placed in float32, as when they are resized."""


def require_possible(shapes: np.ndarray, item_size: int) -> np.ndarray:
    """Return int64 shapes, unless one has a negative extent or makes too large a sample."""
    if not shapes.size:
        return shapes
    if shapes.shape[1] > _MOST_AXES:
        raise PipelineError(f"a sample may have {_MOST_AXES} axes; got {shapes.shape[1]}.")
    # No extent is greater than this, or negative unless this is huge. It settles most batches.
    unsigned = shapes.astype(np.uint64)
    if unsigned.item(unsigned.argmax()) ** shapes.shape[1] * item_size <= LARGEST_SAMPLE:
        return shapes
    # An empty sample counts as if it were not, since it has strides all the same.
    with np.errstate(over="ignore"):
        volumes = np.multiply.reduce(np.maximum(unsigned, 1), axis=1, dtype=np.float64)
    if volumes.item(worst := volumes.argmax()) * item_size <= LARGEST_SAMPLE:
        return shapes
    shape = shapes[worst].tolist()
    if min(shape) < 0:
        raise PipelineError(f"a sample cannot have the shape {shape}.")
    raise PipelineError(f"a sample of shape {shape} is too large: {TOO_LARGE}.")


def require_within(what: str, values: np.ndarray, limit: int = FARTHEST) -> np.ndarray:
    """Return extents or coordinates, unless one is NaN or is farther than `limit` from zero."""
    if not values.size:
        return values
    low, high = values.item(values.argmin()), values.item(values.argmax())  # NaN, if there is one
    if not -limit <= low <= high <= limit:
        raise PipelineError(
            f"{what} must be finite, and at most {limit} from zero; "
            f"got {high if low >= -limit else low}."
        )
    return values


def as_whole(what: str, values: np.ndarray, limit: int = FARTHEST) -> np.ndarray:
    """Return such numbers as int64, without their fractions."""
    return require_within(what, values, limit).astype(np.int64, copy=False)


@functools.cache
def _machine_memory() -> float:
    """Return the bytes that Linux's control groups allow. Other limits fail an allocation."""
    limits = [math.inf]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)


def require_memory(size: int) -> None:
    if size > _machine_memory():
        raise MemoryError(f"{size} bytes are wanted, and this container has {_machine_memory()}")
