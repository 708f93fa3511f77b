"""Finds readers that are meant to go in step, as those of images and of their masks, and do not."""

import itertools
import logging
import os
import string
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from feedline._core.errors import PipelineError
from feedline._core.graph.node import Node
from feedline._datasets.reader import Reader, RecordSource

_COMPARED = 64


def _of_one_length(readers: Mapping[Node, Reader]) -> Iterator[tuple[Node, Node]]:
    for one, other in itertools.combinations(readers, 2):
        if len(readers[one].source) == len(readers[other].source):
            yield one, other


def _affixes(names: list[str]) -> tuple[str, str]:
    """Return what all the names start and end with, less the digits next to the rest."""
    start, end = map(os.path.commonprefix, (names, [name[::-1] for name in names]))
    return start.rstrip(string.digits), end.rstrip(string.digits)[::-1]


def _stems(source: RecordSource, numbers: Iterable[int]) -> list[str]:
    return [os.path.splitext(source.describe(number))[0] for number in numbers]


def _first_mismatch(sources: list[RecordSource]) -> list[str] | None:
    """Two sorted lists of one set of samples can differ in order only if their names end apart."""
    if any(source.file_starts is not None for source in sources):
        return None
    some = np.linspace(0, len(sources[0]) - 1, _COMPARED).astype(int).tolist()
    if len({_affixes(_stems(source, some))[1] for source in sources}) == 1:
        return None
    lists = [_stems(source, range(len(source))) for source in sources]
    one, other = (
        [name.removeprefix(start).removesuffix(end) for name in names]
        for names, (start, end) in zip(lists, map(_affixes, lists), strict=True)
    )
    if one == other or sorted(one) != sorted(other):
        return None
    place = next(place for place, core in enumerate(one) if core != other[place])
    return [source.describe(place) for source in sources]


def require_paired(readers: Mapping[Node, Reader]) -> None:
    """`1.png` sorts before `10.png`, but `1_mask.png` after `10_mask.png`."""
    for one, other in _of_one_length(readers):
        if names := _first_mismatch([readers[one].source, readers[other].source]):
            raise PipelineError(
                f"{one!r} and {other!r} list the same samples in different orders, so {names[0]} "
                f"would be paired with {names[1]}. Give both `files=`, and make the second list "
                "from the first."
            )


def report_shuffled_apart(readers: Mapping[Node, Reader]) -> None:
    """It is only a warning, as it may be meant: mixup can read one dataset twice."""
    for one, other in _of_one_length(readers):
        first, second = readers[one].stream, readers[other].stream
        if first.shards != second.shards:
            continue
        positions = np.linspace(0, first.order.size(0) - 1, _COMPARED).astype(np.int64)
        if not np.array_equal(first.order.at(0, positions), second.order.at(0, positions)):
            logging.getLogger("feedline").warning(
                "feedline: %r and %r have one length but are shuffled apart, so their samples are "
                "not pairs. If they should be, give both the same `seed` and the same arguments "
                "for shuffling, or use a `Loader`, which keeps its readers in step.",
                one,
                other,
            )
