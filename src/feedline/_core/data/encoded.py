"""Checks on encoded samples, and on what is decoded from them."""

import re
from collections.abc import Callable

from feedline._core.data.batch import Batch
from feedline._core.data.device import downloaded
from feedline._core.errors import PipelineError

_SIGNATURES = {
    "audio": rb"(RIFF|RF64)....WAVE|fLaC|OggS|ID3|FORM....AIF|\xff[\xfb\xf3\xf2]|....ftypM4A",
    "image": rb"\xff\xd8\xff|\x89PNG|GIF8|RIFF....WEBP|II\*\0|MM\0\*|BM....\0\0\0\0",
}


def not_decoded(found: str, kind: str) -> PipelineError:
    return PipelineError(f"its input {found}. Decode it first, with `fn.decoders.{kind}`.")


def require_decoded(batch: Batch, kind: str) -> None:
    """Refuse files. It is for operators that could take their bytes for samples."""
    if batch.dtype == "uint8" and batch.ndim == 1:
        on_host = downloaded(batch)
        heads = (on_host.sample(index)[:12].tobytes() for index in range(len(batch)))
        if all(re.match(_SIGNATURES[kind], head, re.DOTALL) for head in heads):
            raise not_decoded(f"holds the bytes of an {kind} file", kind)


def require_bytes(batch: Batch) -> None:
    if batch.dtype != "uint8" or batch.ndim != 1:
        raise PipelineError(f"takes bytes, as 1-D uint8; got {batch.ndim}-D {batch.dtype}.")


def require_alike(kinds: list, fault: Callable[[int, object], Exception]) -> None:
    """Blame the first sample that is not of the commonest kind."""
    if len(set(kinds)) > 1:
        usual = max(dict.fromkeys(kinds), key=kinds.count)
        odd = next(index for index, kind in enumerate(kinds) if kind != usual)
        raise fault(odd, f"it has {kinds[odd]}, while others in its batch have {usual}")
