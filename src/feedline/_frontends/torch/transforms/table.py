"""Finds the entry for a transform's exact class, and applies it."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from feedline._core.errors import SampleError
from feedline._frontends.torch.transforms.arguments import (
    Unfused,
    is_v1,
    release_of,
    require,
    version_of,
)
from feedline._frontends.torch.transforms.columns.images import Images, Kind
from feedline._frontends.torch.transforms.draws import Draws
from feedline._frontends.torch.transforms.samples import ONE_OBJECT, Samples
from feedline._operators.context import Context

Entry = Callable[[Any, Samples, Draws], Samples]
Declared = TypeVar("Declared", bound=Entry)
Children = Callable[[Any], Iterable[Any]]


class Row(NamedTuple):
    entry: Entry
    children: Children | None  # the transforms that a container holds


LIBRARIES: dict[str, tuple[tuple[int, int], tuple[int, int]]] = {"torchvision": ((0, 18), (0, 29))}
"""The first and last releases of each library that the entries have been compared with."""

_ROWS: dict[str, dict[str, Row]] = {}  # by class, and then by module
_MODULES = {"v1": "torchvision.transforms", "v2": "torchvision.transforms.v2"}

_METHODS = frozenset(
    {"forward", "transform", "_transform", "make_params", "get_params", "_augmentation_space"}
)
_ADVICE = {
    "Lambda": "is a function of your own",
    "function": "is a function of your own",
    "MixUp": "takes a whole batch, so it belongs in collate_fn",
    "CutMix": "takes a whole batch, so it belongs in collate_fn",
}


def entry(*classes: str, children: Children | None = None) -> Callable[[Declared], Declared]:
    """Declare the entry for classes named as "module.Class". "v1" and "v2" are torchvision's."""

    def declare(function: Declared) -> Declared:
        for module, _, name in (each.rpartition(".") for each in classes):
            _ROWS.setdefault(name, {})[_MODULES.get(module, module)] = Row(function, children)
        return function

    return declare


def both(name: str) -> tuple[str, str]:
    return f"v1.{name}", f"v2.{name}"


def _library_of(module: str) -> str:
    return module.partition(".")[0]


def row_of(kind: type) -> Row | None:
    for module, row in _ROWS.get(kind.__name__, {}).items():
        if getattr(sys.modules.get(module), kind.__name__, None) is kind:
            # A program may have put a class of its own there.
            return row if _library_of(kind.__module__) == _library_of(module) else None
    return None


def imported_classes() -> list[type]:
    """Return the classes that have entries, of the modules that the user's program has imported."""
    found = (
        getattr(sys.modules.get(module), name, None) for name in _ROWS for module in _ROWS[name]
    )
    return [kind for kind in found if isinstance(kind, type) and row_of(kind)]


def knows(library: str) -> bool:
    """Return whether a library is imported, in a release that the entries were written for."""
    first, last = LIBRARIES[library]
    return first <= release_of(library) <= last


def _own_refusal(transform: object) -> str | None:
    kind: Any = type(transform)
    if not row_of(kind):
        if parent := next((each for each in kind.__mro__ if row_of(each)), None):
            return f"is a subclass of {parent.__name__}, and may do something else"
        return _ADVICE.get(kind.__name__, "is not a transform that feedline knows")
    if (library := _library_of(kind.__module__)) in LIBRARIES and not knows(library):
        return f"is from {library} {version_of(library)}, which this feedline does not know"
    state = vars(transform)
    if state.get("_forward_hooks") or state.get("_forward_pre_hooks"):
        return "has a hook"
    return (
        "has a method replaced"
        if any(callable(state[m]) for m in _METHODS & state.keys())
        else None
    )


def refusal(transform: object) -> str | None:
    """Return why a transform cannot be fused, whatever it is given. That follows its name."""
    if reason := _own_refusal(transform):
        return reason
    row = row_of(type(transform))
    for child in row.children(transform) if row and row.children else ():
        if reason := refusal(child):
            return f"holds {getattr(child, '__name__', type(child).__name__)}, which {reason}"
    return None


def in_turn(transform: Any, samples: Samples, draws: Draws) -> Samples:
    """The entry of a container that applies all its children."""
    for step in _children_of(transform):
        samples = applied(step, samples, draws.part())
    return samples


def _children_of(transform: object) -> Iterable[Any]:
    row = row_of(type(transform))
    assert row and row.children
    return row.children(transform)


def steps_of(transform: object) -> list[Any]:
    """Return the transforms that this one applies in turn, or just itself."""
    row = row_of(type(transform))
    if not row or row.entry is not in_turn or _own_refusal(transform):
        return [transform]
    return [step for child in _children_of(transform) for step in steps_of(child)]


def applied(transform: object, samples: Samples, draws: Draws) -> Samples:
    """Apply a transform that has no `refusal`."""
    row = row_of(type(transform))
    assert row
    # A container leaves it to its own transforms to look at what they are given.
    return row.entry(transform, samples if row.children else prepared(transform, samples), draws)


def prepared(transform: object, samples: Samples) -> Samples:
    """Take a plain tensor for the image where torchvision would, and refuse what its v1 does."""
    samples = samples.with_recipes([samples.plain_image], Kind.TENSOR)
    if is_v1(transform):
        leaf = samples.leaves[0]
        require(samples.spec == ONE_OBJECT, "is of torchvision's v1, and is given several objects")
        is_image = isinstance(leaf, Images) and leaf.kind in (Kind.PIL, Kind.TENSOR)
        takes_arrays = type(transform).__name__ in ("ToTensor", "ToPILImage")
        require(is_image or takes_arrays, "is fused only for PIL images and plain tensors")
    return samples


def apply(transform: object, samples: Samples, keys: np.ndarray, context: Context) -> Samples:
    """Return what a transform makes of the samples, or raise `Unfused`. Each has an int64 key."""
    if reason := refusal(transform):
        raise Unfused(reason)
    try:
        return applied(transform, replace(samples, context=context), Draws(keys))
    except SampleError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        # Its attributes may hold anything. The real one will cope, or raise an error of its own.
        raise Unfused(f"has an argument that feedline cannot use ({error})") from error


def fused(
    steps: Sequence[object], samples: Samples, keys: np.ndarray, context: Context
) -> tuple[Samples, int, str | None]:
    """Apply steps until one is refused. Return the result, the count applied, and the reason."""
    draws = Draws(keys)
    for done, step in enumerate(steps):
        try:
            samples = apply(step, samples, draws.keys(), context)
        except Unfused as reason:
            return samples, done, str(reason)
    return samples, len(steps), None
