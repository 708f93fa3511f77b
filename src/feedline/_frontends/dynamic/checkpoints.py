"""Stores the states of readers and generators together, as one JSON text."""

import json
import os
import re
import string
from pathlib import Path
from typing import Any, NamedTuple

from feedline._core.cache_folder import publishing
from feedline._core.errors import PipelineError

FORMAT, VERSION = "feedline dynamic checkpoint", 1
_UNNAMED = "__op_"


class _Entry(NamedTuple):
    state: Any
    kind: str | None  # the name of its owner's class


def _numbered(pattern: str) -> dict[int, str]:
    """Return the files that a pattern gives for any `seq`, by that number."""
    parts = list(string.Formatter().parse(pattern))
    if fields := {field for _, field, _, _ in parts} - {None, "seq"}:
        raise ValueError(f"The only field of a file name is {{seq}}; got {{{fields.pop()}}}.")
    first = os.path.split(pattern.format(seq=0))
    if first[0] != os.path.dirname(pattern.format(seq=1)):
        raise ValueError(f"{{seq}} belongs in the file's name, not in its folder's: {pattern!r}.")
    found = {}
    for name in os.listdir(first[0] or ".") if os.path.isdir(first[0] or ".") else ():
        for digits in re.findall(r"\d+", name):
            runs = {digits[a:b] for b in range(len(digits) + 1) for a in range(b)}
            for number in map(int, runs):
                if os.path.basename(path := pattern.format(seq=number)) == name:
                    found[number] = path
    return found


class Checkpoint:
    """The states of some readers and generators, or of anything with `get_state` and `set_state`.

    To save, `register` them, `collect` and `save`. To resume, `load` and then `register` them.
    """

    is_complete: bool  # whether the states are those that `collect` took
    is_loaded: bool  # or those that `load` or `deserialize` read

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        """Forget all the objects and states."""
        self._owners: dict[str, Any] = {}
        self._entries: dict[str, _Entry] = {}
        self._unapplied: set[str] = set()
        self.is_complete = self.is_loaded = False

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._owners)

    def __len__(self) -> int:
        return len(self._owners)

    def __contains__(self, name: str) -> bool:
        return name in self._owners

    def _name_for(self, op: Any) -> str:
        known = (name for name, owner in self._owners.items() if owner is op)
        return next(known, f"{_UNNAMED}{sum(name.startswith(_UNNAMED) for name in self._owners)}")

    def register(self, op: Any, name: str | None = None) -> str:
        """Add an object, give it any state that waits for it, and return its name.

        Those with no name are known by their order.
        """
        if not (hasattr(op, "get_state") and hasattr(op, "set_state")):
            raise TypeError(f"Only what has a state can be registered; got {op!r:.100}.")
        if name is not None and name.startswith(_UNNAMED):
            raise ValueError(f"Names that start with {_UNNAMED!r} are for objects that have none.")
        name = self._name_for(op) if name is None else name
        if self.is_complete and name not in self._owners:
            raise PipelineError(f"The states were collected without {name!r}: `clear` them first.")
        if self.is_loaded and name not in self._entries:
            raise KeyError(f"The checkpoint has states for {list(self._entries)}, not {name!r}.")
        self._apply(name, op)
        self._owners[name] = op
        return name

    def _apply(self, name: str, op: Any) -> None:
        if name in self._unapplied:
            state, kind = self._entries[name]
            if kind not in (None, found := type(op).__qualname__):
                raise TypeError(f"The state of {name!r} is for a {kind}, not for a {found}.")
            op.set_state(state)
            self._unapplied.remove(name)

    def _require_owners(self) -> None:
        if unowned := sorted(self._entries.keys() - self._owners):
            raise PipelineError(f"Nothing has been registered for the states of {unowned}.")

    def collect(self) -> None:
        """Take the present state of every registered object."""
        self._require_owners()
        self._entries = {
            name: _Entry(op.get_state(), type(op).__qualname__) for name, op in self._owners.items()
        }
        self._unapplied, self.is_complete, self.is_loaded = set(), True, False

    def restore(self) -> None:
        """Give the registered objects the states that have been loaded or set since."""
        self._require_owners()
        if self._entries and (stateless := sorted(self._owners.keys() - self._entries)):
            raise PipelineError(f"The checkpoint has no state for {stateless}.")
        for name, op in self._owners.items():
            self._apply(name, op)

    def get_state(self, name: str) -> Any:
        """Return the state that is kept for a registered object, or None."""
        if name not in self._owners:
            raise KeyError(f"Nothing has been registered as {name!r}.")
        return self._entries[name].state if name in self._entries else None

    def set_state(self, name: str, value: Any, op_type: type | str | None = None) -> None:
        """Keep a state for `register` or `restore` to give to an object of class `op_type`."""
        if not isinstance(op_type, type | str | None):
            raise TypeError(f"`op_type` takes a class or its name; got {op_type!r:.100}.")
        if self.is_complete and name not in self._owners:
            raise KeyError(f"Nothing has been registered as {name!r}.")
        kind = op_type.__qualname__ if isinstance(op_type, type) else op_type
        self._entries[name] = _Entry(value, kind)
        self._unapplied.add(name)

    def serialize(self) -> str:
        if not self._entries:
            raise PipelineError("The checkpoint has no states: call `collect` first.")
        states = {
            name: {"state": str(state), "type": kind}
            for name, (state, kind) in self._entries.items()
        }
        return json.dumps({"format": FORMAT, "version": VERSION, "states": states})

    def deserialize(self, data: str | bytes) -> None:
        """Take the states from what `serialize` returned."""
        try:
            fields = json.loads(data)
            kind, version, states = fields["format"], fields["version"], fields["states"]
            entries = {name: _Entry(each["state"], each["type"]) for name, each in states.items()}
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            kind = None
        if kind != FORMAT:
            raise PipelineError("The checkpoint is damaged, or was not written by feedline.")
        if version != VERSION:
            raise PipelineError(f"This feedline reads checkpoints of version 1, not {version}.")
        self._entries, self._unapplied = entries, set(entries)
        self.is_complete, self.is_loaded = False, True

    def save(self, filename: str | os.PathLike[str]) -> str:
        """Write a file, and return its path. `{seq}` in the name is one more than any so far."""
        text, pattern = self.serialize(), os.fspath(filename)
        path = pattern.format(seq=max(_numbered(pattern), default=-1) + 1)
        with publishing(Path(path)) as file:
            file.write(text.encode())
        return path

    def load(self, filename: str | os.PathLike[str]) -> str:
        """Read a file, and return its path. `{seq}` in the name is the highest that there is."""
        pattern = os.fspath(filename)
        path = pattern.format(seq=max(_numbered(pattern), default=0))
        try:
            self.deserialize(Path(path).read_bytes())
        except PipelineError as error:
            raise PipelineError(f"{path}: {error}") from None
        return path
