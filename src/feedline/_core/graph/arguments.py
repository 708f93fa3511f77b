"""The types that an operator's keyword arguments may have, and how users' values become them."""

import enum
import functools
import math
import numbers
import os
import types
import typing
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar

import numpy as np

from feedline._core.enums import DALIDataType, to_dali_type
from feedline._core.errors import PipelineError

T = TypeVar("T")

if TYPE_CHECKING:
    from typing_extensions import TypeAliasType

    # The default is of type T, but the operator's body gets an array.
    PerSample = TypeAliasType("PerSample", Any, type_params=(T,))
    Ragged = TypeAliasType("Ragged", Any, type_params=(T,))
    Uneven = TypeAliasType("Uneven", Any, type_params=(T,))
    PerFrame = TypeAliasType("PerFrame", Any, type_params=(T,))
else:

    class PerSample(Generic[T]):
        """Takes a constant or a node. The body gets an array with a row for each sample."""

    class Ragged(Generic[T]):
        """Takes a constant or a node. The body gets a `Batch`, whose shapes may differ."""

    class Uneven(Generic[T]):
        """As `PerSample`, for lists by axis whose lengths may differ. Last values fill the rows."""

    class PerFrame(Generic[T]):
        """As `PerSample`, but given `fn.per_frame` values, the body gets frames as its samples."""


_HINT = "a tuning hint"
Hint = Annotated[T, _HINT]
"""Accepted as DALI accepts it, but without effect: it never changes an operator's results."""

_ELEMENT = "a value for a tensor"
Element = Annotated[T, _ELEMENT]
"""Any number, as a fill value may be. Other floats must be finite, and integers fit in int64."""

_LIMIT = "a limit"
Limit = Annotated[T, _LIMIT]
"""A float that may be infinite, though not NaN."""

Label = int | float | str
"""A number, which is an int if it is whole, or the name of a class."""

_MARKERS = {_HINT: "hint", _ELEMENT: "element", _LIMIT: "limit"}
_LARGEST_FLOAT = float(np.finfo(np.float32).max)

REQUIRED: Any = object()


def _number(value: Any) -> Any:
    if isinstance(value, str):  # as YAML reads 1e-5
        return int(value) if value.lstrip("+-").isdigit() else float(value)
    if hasattr(value, "item"):  # an array of any library, which must have one element
        value = value.item()
    if not isinstance(value, numbers.Real):
        raise TypeError
    return value


def _to_float32(value: Any) -> float:
    """DALI holds floats so, which shows wherever they are later rounded to whole pixels."""
    with np.errstate(over="ignore"):
        return float(np.float32(_number(value)))


def _are_integers(value: Any) -> bool:
    is_plain = isinstance(value, numbers.Integral | Sequence | np.ndarray)
    return is_plain and np.asarray(value).dtype.kind in "iu"


def _to_label(value: Any) -> Label:
    if isinstance(value, str):
        return str(value)
    number = _number(value)
    return int(number) if abs(number) <= 2**53 and number == int(number) else float(number)


def _to_enum(kind: type[enum.Enum]) -> Callable[[Any], Any]:
    def convert(value: Any) -> Any:
        if kind is DALIDataType and not isinstance(value, numbers.Real | str):
            return to_dali_type(value)
        if isinstance(value, enum.Enum) and not isinstance(value, kind):
            raise TypeError
        return kind(value)

    return convert


def _to_list(convert_item: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    def convert(value: Any) -> tuple[Any, ...]:
        if hasattr(value, "ravel"):
            value = value.ravel().tolist()
        is_single = isinstance(value, str | bytes) or not isinstance(value, Iterable)
        return tuple(map(convert_item, [value] if is_single else value))

    return convert


_SCALARS: dict[Any, tuple[str, Callable[[Any], Any]]] = {
    int: ("an int", lambda value: int(_number(value))),
    float: ("a number", _to_float32),
    bool: ("a bool", lambda value: bool(_number(value))),
    str: ("a string", os.fsdecode),
    Label: ("a number or a class name", _to_label),
}


def _converter(kind: Any) -> tuple[str, Callable[[Any], Any]]:
    """Return how to describe a type in an error, and how to convert a value to it."""
    origin, members = typing.get_origin(kind), typing.get_args(kind)
    if kind in _SCALARS:
        return _SCALARS[kind]
    if origin is tuple:
        description, convert = _converter(members[0])
        return f"{description} or a list of them", _to_list(convert)
    if origin is typing.Literal:
        choices = {each.lower() if isinstance(each, str) else each: each for each in members}
        return (
            f"one of {', '.join(map(repr, members))}",
            lambda value: choices[value.lower() if isinstance(value, str) else value],
        )
    if isinstance(kind, type) and issubclass(kind, enum.Enum):
        return f"a member of types.{kind.__name__}", _to_enum(kind)
    wanted = object if kind is Any else origin or kind

    def check(value: Any) -> Any:
        if not isinstance(value, wanted):
            raise TypeError
        return value

    return f"a {wanted.__name__}", check


@dataclass(frozen=True)
class Argument:
    name: str
    kind: Any  # without the markers below; a list is `tuple[T, ...]`
    default: Any
    per_sample: bool = False
    ragged: bool = False
    per_frame: bool = False
    uneven: bool = False
    hint: bool = False
    element: bool = False
    limit: bool = False

    @classmethod
    def declared(cls, name: str, annotation: Any, default: Any) -> "Argument":
        markers: dict[str, bool] = {}
        while True:
            origin, members = typing.get_origin(annotation), typing.get_args(annotation)
            if origin is Annotated:
                markers.update((_MARKERS[marker], True) for marker in members[1:])
            elif origin is PerSample or origin is Ragged:
                markers.update(per_sample=True, ragged=origin is Ragged)
            elif origin is Uneven:
                markers.update(per_sample=True, uneven=True)
            elif origin is PerFrame:
                markers.update(per_sample=True, per_frame=True)
            elif origin not in (typing.Union, types.UnionType):  # which is `T | None`
                break
            annotation = members[0]
        if default is not None and default is not REQUIRED:
            default = _converter(annotation)[1](default)
        return cls(name, annotation, default, **markers)

    @functools.cached_property
    def is_list(self) -> bool:
        return typing.get_origin(self.kind) is tuple

    @functools.cached_property
    def dtype(self) -> np.dtype:
        """The type of the array that a per-sample argument arrives in."""
        item = typing.get_args(self.kind)[0] if self.is_list else self.kind
        return np.dtype(np.float64 if item is float else np.int64)

    def require_usable(self, values: np.ndarray) -> None:
        """Refuse floats that are NaN, or infinite in float32, unless they are declared to be so."""
        if values.size and not self.element:
            most = math.inf if self.limit else _LARGEST_FLOAT
            low, high = values.item(values.argmin()), values.item(values.argmax())  # or NaN
            if not -most <= low <= high <= most:
                wanted = "a number" if self.limit else "finite"
                raise PipelineError(
                    f"`{self.name}` must be {wanted}; got {high if low >= -most else low}."
                )

    def convert(self, value: Any) -> Any:
        converted = self._converted(value)
        items = converted if self.is_list else (converted,)
        if not items or self.hint or self.element or self.name.endswith("seed"):
            return converted
        if (
            self.kind == tuple[Label, ...]
        ):  # they may be of several types, so the reader checks them
            return converted
        if type(items[0]) is float:
            self.require_usable(np.array(items))
        elif type(items[0]) is int and not -(2**63) <= min(items) <= max(items) < 2**63:
            raise PipelineError(f"`{self.name}` must fit in 64 bits; got {value!r:.200}.")
        return converted

    def _converted(self, value: Any) -> Any:
        description, convert = _converter(self.kind)
        try:
            converted = convert(value)
            is_whole = self.element and self.dtype.kind == "f" and _are_integers(value)
            if is_whole:  # float32 would change the id that pads a mask
                exact = tuple(np.ravel(value).astype(float).tolist())
                return exact if self.is_list else exact[0]
            return converted
        except (TypeError, ValueError, KeyError, OverflowError, RuntimeError) as error:
            also = ", or a DataNode with a value for each sample" if self.per_sample else ""
            is_choice = typing.get_origin(self.kind) is typing.Literal and isinstance(
                error, KeyError
            )
            fault = PipelineError if is_choice else TypeError
            raise fault(f"`{self.name}` takes {description}{also}; got {value!r:.200}.") from None
