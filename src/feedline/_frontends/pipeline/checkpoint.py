"""The checkpoint format: a line of JSON.

Samples and random draws depend only on the seed, the iteration's number and the pace that an
iterator has set, so those are the whole state. The rest guards against resuming something else.
"""

import dataclasses
import json
import os
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from feedline._core.errors import PipelineError
from feedline._core.graph.node import Node
from feedline._datasets.reader import Reader

FORMAT, VERSION = "feedline checkpoint", 2

_ORDERING = "random_shuffle", "initial_fill", "shuffle_after_epoch", "shuffle_after_epoch_seed"
_NAMES_CHECKED = 64


def _checksum(value: Any) -> int:
    return zlib.crc32(json.dumps(value, sort_keys=True).encode())


def dataset_facts(node: Node, reader: Reader, version: int = VERSION) -> dict[str, Any]:
    """Folders are left out of the names, so that a dataset may move between runs."""
    name_of = reader.source.describe if version == 1 else reader.source.outline
    numbers = np.linspace(0, len(reader.source) - 1, _NAMES_CHECKED).astype(int).tolist()
    names = [os.path.basename(name_of(number)) for number in numbers]
    ordering = {name: node.constants.get(name) for name in _ORDERING}
    return {**reader.meta, **ordering, "names": _checksum(names)}


def describe(nodes: Sequence[Node], readers: Mapping[Node, Reader]) -> dict[str, Any]:
    """Return what a resumed graph must share with the first. Other arguments may change."""
    return {
        "operators": sorted({n.schema.name for n in nodes if not n.schema.name.startswith("_")}),
        "random operators' seeds": [
            [node.schema.name, node.constants["seed"]] for node in nodes if node.schema.is_random
        ],
        "datasets": [dataset_facts(node, reader) for node, reader in readers.items()],
    }


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 1 << 64


@dataclass(frozen=True)
class Checkpoint:
    seed: int
    iteration: int
    batch_size: int
    graph: dict[str, Any]  # from `describe`
    iterator: dict[str, Any] | None
    sources: list[Any]  # each external source's place
    # What version 2 added:
    paced: list[Any] | None = None  # the name of an iterator's reader, and then its `Pace`
    old_iterations: int = 0  # the epochs that so many began are in the order of version 1
    relisted: list[Any] | None = None  # for each reader, any old listing's facts and its `Change`
    version: int = VERSION  # that it was stored in

    def to_bytes(self) -> bytes:
        fields = {"format": FORMAT, "version": VERSION, **dataclasses.asdict(self)}
        return json.dumps(fields | {"checksum": _checksum(fields)}).encode()

    @property
    def _is_well_formed(self) -> bool:
        kinds: list[Any] = [(self.graph, dict), (self.iterator, dict | None), (self.sources, list)]
        counts = [self.seed, self.iteration, self.iteration * self.batch_size * 4]
        counts += (self.old_iterations, self.old_iterations * self.batch_size * 4)
        if self.paced is not None:
            name, first, epoch, steps = self.paced
            kinds += ((name, str),)
            counts += (abs(first), epoch, steps - 1, epoch + self.iteration)
        for _, saved_at, epoch, start in filter(None, self.relisted or ()):
            counts += (saved_at, self.iteration - saved_at, epoch, start)
        return all(map(_is_count, counts)) and all(isinstance(*pair) for pair in kinds)

    def _upgraded(self) -> "Checkpoint":
        """The old order lasts to the end of the iterator's epoch, if there is one."""
        left = max(self.iterator["size"] - self.iterator["counted"], 0) if self.iterator else 0
        return dataclasses.replace(self, old_iterations=self.iteration - (-left // self.batch_size))

    @classmethod
    def from_bytes(cls, stored: bytes | str) -> "Checkpoint":
        try:
            fields = json.loads(stored)
            is_whole = fields.pop("checksum", None) == _checksum(fields)
            kind, version = fields.pop("format"), fields.pop("version")
            if kind == FORMAT and version not in (1, VERSION):
                raise PipelineError(
                    f"This feedline reads checkpoints up to version {VERSION}, not {version}."
                )
            checkpoint = cls(**fields, version=version)
            if version == 1:
                checkpoint = checkpoint._upgraded()
            if is_whole and _is_count(checkpoint.batch_size) and checkpoint._is_well_formed:
                return checkpoint
        except PipelineError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError, ZeroDivisionError):
            pass
        raise PipelineError("`checkpoint` is damaged, or was not written by feedline.")

    def require_same_pipeline(self, current: "Checkpoint") -> None:
        stored, found = ({"batch size": c.batch_size, **c.graph} for c in (self, current))
        for what in found:
            if stored.get(what) != found[what]:
                raise PipelineError(
                    f"The checkpoint is for the {what} {stored.get(what)}; "
                    f"this pipeline has {found[what]}."
                )
