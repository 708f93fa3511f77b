"""Says which outputs of a dataset are its media and which its labels, for `feedline check`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.errors import PipelineError
from feedline._datasets.reader import RecordSource


@dataclass(frozen=True)
class Choices:
    """What the user said of the dataset's layout."""

    data: Sequence[str] = ()  # features or extensions
    label: str | None = None
    root: Path | None = None
    num_labels: int = 1
    float_labels: bool = False
    yolo: bool = False

    def require_among(self, known: Sequence[str], what: str, path: str) -> None:
        if unknown := [name for name in (*self.data, self.label) if name and name not in known]:
            raise PipelineError(f"{path} has no {what} {unknown[0]!r}, but {sorted(known)}.")


class Part(NamedTuple):
    """A folder, a list or a record file. Its source's outputs are the media, then any labels."""

    source: RecordSource
    labels_in: Callable[[Batch], list[Any]] | None
    present: np.ndarray | None = None  # whether each sample has each medium; by default it has
    media: Sequence[str] = ("",)  # their names
    labels_at: int = -1  # among the outputs


def number_labels(batch: Batch) -> list[Any]:
    return batch.flat().tolist()


def text_labels(batch: Batch) -> list[Any]:
    texts = (sample.tobytes().decode(errors="replace").strip() for sample in batch.samples())
    return [int(text) if text.isdecimal() and len(text) < 20 else text for text in texts if text]
