"""A loader's state as plain data. It is a stored format: every later release must resume it.

Each state has the same keys, and no dict in it is empty or optional, since
`torch.distributed.checkpoint` loads only the keys that a fresh loader's state has.
"""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from feedline._core.errors import PipelineError
from feedline._frontends.loaders.progress import Bookmark

VERSION = 1

_COUNTS = "seed", "pipeline_seed", "epoch", "position", "step_size", "checksum"
_TEXTS = "order", "dataset", "old_state"
_OLD_COUNTS = "seed", "pipeline_seed", "epoch", "step", "shards", "batch_size"
_OLD_KEYS = {"train", "drop_last", "dataset", *_OLD_COUNTS}


class State(NamedTuple):
    train: bool
    order: str  # the argument that decides it, or "reader"
    seed: int
    pipeline_seed: int
    dataset: Any  # enough to tell it from another
    bookmark: Bookmark

    def to_dict(self) -> dict[str, Any]:
        fields = {"version": VERSION, **self._asdict(), **self.bookmark._asdict()}
        del fields["bookmark"]
        return fields | {name: json.dumps(fields[name]) for name in ("dataset", "old_state")}

    def require_fit(self, own: "State") -> None:
        is_begun = self.bookmark.position or self.bookmark.old_state
        for name in ("train", "order", "dataset") if is_begun else ("train",):
            stored, found = (json.loads(json.dumps(getattr(s, name))) for s in (self, own))
            if stored != found:
                raise PipelineError(f"The state is for {name}={stored!r}; this has {found!r}.")


def _require_counts(fields: Mapping[str, Any], names: tuple[str, ...]) -> None:
    for name in names:
        if type(fields[name]) is not int or not 0 <= fields[name] < 1 << 64:
            raise PipelineError(f"The state is damaged: its {name} is {fields[name]!r:.50}.")


def _unversioned(old: Any) -> State:
    if not isinstance(old, Mapping) or old.keys() != _OLD_KEYS:
        raise PipelineError("This is not the state of a feedline loader.")
    _require_counts(old, _OLD_COUNTS)
    if not (old["shards"] and old["batch_size"]):
        raise PipelineError("The state is damaged: it is for no samples in a step.")
    bookmark = Bookmark(old["epoch"], old_state=dict(old) if old["step"] else None)
    seeds = old["seed"], old["pipeline_seed"]
    return State(old["train"], "reader", *seeds, old["dataset"], bookmark)


def from_dict(fields: Any) -> State:
    if not (isinstance(fields, Mapping) and "version" in fields):
        return _unversioned(fields)
    if fields["version"] != VERSION:
        raise PipelineError(
            f"This feedline reads loader states up to version {VERSION}, not {fields['version']!r}."
        )
    if missing := sorted({"train", *_COUNTS, *_TEXTS} - fields.keys()):
        raise PipelineError(f"The state is damaged: it has no {missing[0]}.")
    _require_counts(fields, _COUNTS)
    try:
        dataset, old = json.loads(fields["dataset"]), json.loads(fields["old_state"])
    except (TypeError, ValueError, RecursionError):
        raise PipelineError("The state is damaged: its dataset cannot be read.") from None
    if old is not None:
        _unversioned(old)
    bookmark = Bookmark._make([*(fields[name] for name in Bookmark._fields[:-1]), old])
    seeds = fields["seed"], fields["pipeline_seed"]
    return State(fields["train"], fields["order"], *seeds, dataset, bookmark)
