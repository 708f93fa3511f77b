"""Turns `node[...]` into operators."""

import numbers
from collections.abc import Iterator
from types import EllipsisType
from typing import Any

from feedline._frontends.graph.scalars import ScalarConstant

Call = tuple[str, dict[str, Any]]
"""An operator's name and arguments."""


class NewAxis:
    """In an index, inserts an axis of extent 1. `newaxis("C")` also gives it a letter."""

    def __init__(self, name: str | None = None) -> None:
        if name is not None and not (isinstance(name, str) and len(name) == 1):
            raise TypeError(f"An axis is named by one letter; got {name!r}.")
        self.name = name

    def __call__(self, name: str | None = None) -> "NewAxis":
        return NewAxis(name)

    def __repr__(self) -> str:
        return f"newaxis({self.name!r})" if self.name else "newaxis"


newaxis = NewAxis()


def _parts(item: Any, node_type: type) -> dict[str, Any]:
    """Return the parts of one subscript that are set."""
    is_range = isinstance(item, slice)
    parts = {"lo": item.start, "hi": item.stop, "step": item.step} if is_range else {"at": item}
    parts = {name: value for name, value in parts.items() if value is not None}
    for value in parts.values():
        if not isinstance(value, node_type | ScalarConstant | numbers.Integral):
            raise TypeError(f"an index is an int or a DataNode; got {value!r:.100}.")
    return parts


def _new_axes(items: list[Any]) -> Call:
    """Insert the new axes into a node that has been indexed by the other items."""
    kept = [item for item in items if isinstance(item, EllipsisType | slice | NewAxis)]
    axes, names, first = [], "", 0
    for place, item in enumerate(kept):
        if item is ...:
            first = -len(kept)  # what follows is counted from the back
        elif isinstance(item, NewAxis):
            axes.append(first + place)
            names += item.name or ""
    if names and len(names) != len(axes):
        raise ValueError("name all the new axes, or none of them.")
    return "expand_dims", {"axes": axes, "new_axis_names": names}


def calls_for(index: Any, node_type: type) -> Iterator[Call]:
    """Yield the operators that apply an index, in turn."""
    given = index if isinstance(index, tuple) else [index]
    items = [newaxis if item is None else item for item in given]
    if sum(item is ... for item in items) > 1:
        raise IndexError("an index can have only one ellipsis.")
    arguments: dict[str, Any] = {}
    count = 0
    for item in items:
        if item is ...:
            arguments["ellipsis_at"] = count
        elif not isinstance(item, NewAxis):
            arguments |= {
                f"{name}_{count}": value for name, value in _parts(item, node_type).items()
            }
            count += 1
    if arguments or count:
        operator = "_tensor_subscript" if arguments else "_subscript_dim_check"
        yield operator, {**arguments, "num_subscripts": count}
    if any(isinstance(item, NewAxis) for item in items):
        yield _new_axes(items)
