"""The errors for a wrong argument or bad data found while a pipeline runs."""

from collections.abc import Sequence
from typing import Any, TypeVar

Error = TypeVar("Error", bound=BaseException)


class PipelineError(RuntimeError, ValueError):
    """An operator cannot do its work.

    DALI raises RuntimeError for some such faults and ValueError for others. This is both, so
    handlers written for either keep working.
    """

    operator: str | None = None

    def __str__(self) -> str:
        message = super().__str__()
        return f"{self.operator}: {message}" if self.operator else message


class SampleError(PipelineError):
    """Samples cannot be read or decoded. `on_error="skip"` replaces them."""

    samples: Sequence[tuple[Any, int, str]] = ()  # the dataset, number and cause of each
    is_lasting = False  # whether the data itself is at fault, and not perhaps its storage


def detached(error: Error) -> Error:
    """Drop the tracebacks. Their cycles would hold whole batches until the collector ran."""
    cause: BaseException | None = error
    while cause is not None:
        cause.__traceback__, cause = None, cause.__context__
    return error
