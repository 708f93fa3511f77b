"""Checks on encoded samples, and on what is decoded from them."""

from collections.abc import Callable

from feedline._core.data.batch import Batch
from feedline._core.errors import PipelineError


def require_bytes(batch: Batch) -> None:
    if batch.dtype != "uint8" or batch.ndim != 1:
        raise PipelineError(f"takes bytes, as 1-D uint8; got {batch.ndim}-D {batch.dtype}.")


def require_alike(kinds: list, fault: Callable[[int, object], Exception]) -> None:
    """Blame the first sample that is not of the commonest kind."""
    if len(set(kinds)) > 1:
        usual = max(dict.fromkeys(kinds), key=kinds.count)
        odd = next(index for index, kind in enumerate(kinds) if kind != usual)
        raise fault(odd, f"it has {kinds[odd]}, while others in its batch have {usual}")
