"""Checks arguments where they are given, and puts them in the forms that torchvision keeps."""

import enum
import numbers
from collections.abc import Sequence
from typing import Any

from feedline._frontends.torch.pixels.geometry import MODES
from feedline._frontends.torch.transforms.arguments import PILLOW_FILTERS

Size = int | Sequence[int]
Range = float | Sequence[float]


class InterpolationMode(enum.Enum):
    """A filter. torchvision's own members, their strings and Pillow's numbers serve as well."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


def check(holds: object, name: str, wanted: str, got: object) -> None:
    if not holds:
        raise ValueError(f"`{name}` takes {wanted}; got {got!r}.")


def listed(name: str, value: Any, kind: type, *counts: int) -> list[Any]:
    """Return a number, or a sequence of so many, as a list."""
    values = value.tolist() if hasattr(value, "tolist") else value
    values = [values] if isinstance(values, numbers.Number) else values
    if not isinstance(values, Sequence) or isinstance(values, str):
        raise TypeError(f"`{name}` takes a number or a sequence of numbers; got {value!r}.")
    wanted = "whole numbers" if kind is numbers.Integral else "numbers"
    check(all(isinstance(each, kind) for each in values), name, wanted, value)
    lengths = " or ".join(map(str, counts))
    check(len(values) in counts if counts else values, name, f"{lengths or 'some'} {wanted}", value)
    return list(values)


def size(name: str, value: Size) -> list[int]:
    sides = listed(name, value, numbers.Integral, 1, 2)
    check(min(sides) > 0, name, "positive numbers", value)
    return sides


def padding(value: Size) -> list[int]:
    return listed("padding", value, numbers.Integral, 1, 2, 4)


def padding_mode(value: str) -> str:
    check(
        value in MODES and value != "wrap",
        "padding_mode",
        "constant, edge, reflect or symmetric",
        value,
    )
    return value


def fill(value: Any) -> dict[Any, Any]:
    fills = value if isinstance(value, dict) else {"others": value}
    return {kind: each and listed("fill", each, numbers.Real) for kind, each in fills.items()}


def chance(value: float) -> float:
    check(isinstance(value, numbers.Real) and 0 <= float(value) <= 1, "p", "0 to 1", value)
    return value


def positive_range(name: str, value: Range) -> tuple[float, float]:
    ends = listed(name, value, numbers.Real, 1, 2)
    check(0 < ends[0] <= ends[-1], name, "positive numbers, the least first", value)
    return ends[0], ends[-1]


def jitter(name: str, value: Range | None, middle: float) -> tuple[float, float] | None:
    """Return the range of a factor, or None if it is always the `middle`, which changes nothing."""
    least, most = (0, float("inf")) if middle else (-0.5, 0.5)
    ends = listed(name, value or 0, numbers.Real, 1, 2)
    if len(ends) == 1:
        ends = [max(middle - ends[0], least), middle + ends[0]]
    check(least <= ends[0] <= ends[1] <= most, name, f"a range within {least} to {most}", value)
    return None if ends == [middle, middle] else (ends[0], ends[1])


def interpolation(value: Any) -> InterpolationMode:
    if isinstance(value, int):
        check(0 <= value < len(PILLOW_FILTERS), "interpolation", "a filter", value)
        return InterpolationMode(PILLOW_FILTERS[value])
    return InterpolationMode(getattr(value, "value", value))
