"""Reads from the graph what an output's numbers mean: their scale, colours or box layout."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from feedline._core.enums import DALIImageType
from feedline._core.graph.node import Node, Port


class Affine(NamedTuple):
    """The map `value * scale + shift`. Each part has one number, or one for each channel."""

    scale: Any = 1.0
    shift: Any = 0.0

    def then(self, other: "Affine") -> "Affine":
        return Affine(self.scale * other.scale, self.shift * other.scale + other.shift)

    @property
    def is_identity(self) -> bool:
        return bool(np.all(self.scale == 1) and np.all(self.shift == 0))


def _constant(port: Port) -> np.ndarray | None:
    """Return a constant node's value, if it is a number or runs along only one axis."""
    node = port.node
    if node.schema.name == "copy":
        return _constant(node.inputs[0])
    if node.schema.name != "_array":
        return None
    value = np.asarray(node.constants["value"], np.float64).squeeze()
    return value if value.ndim < 2 else None


def ancestors(port: Port) -> Iterator[Node]:
    """Yield the nodes that a value came through, last first."""
    while True:
        yield port.node
        varying = [input for input in port.node.inputs if _constant(input) is None]
        if not varying:
            return
        port = varying[0]


def came_through(port: Port, *operators: str) -> bool:
    return any(node.schema.name in operators for node in ancestors(port))


def _argument(node: Node, name: str) -> np.ndarray | None:
    if name in node.tensors:
        return _constant(node.tensors[name])
    value = node.constants[name]
    return None if value is None else np.asarray(value, np.float64).squeeze()


def _undo_normalizer(node: Node) -> Affine | None:
    spread_name = "stddev" if node.schema.name == "normalize" else "std"
    mean, spread = _argument(node, "mean"), _argument(node, spread_name)
    if mean is None or spread is None or not node.constants["scale"]:
        return None
    scale = np.sqrt(spread**2 + node.constants.get("epsilon", 0)) / node.constants["scale"]
    return Affine(scale, mean - node.constants["shift"] * scale)


def _undo_arithmetic(node: Node) -> Affine | None:
    inputs = map(_constant, node.inputs)
    operands = [next(inputs) if value is None else value for value in node.constants["operands"]]
    known = [np.asarray(value, np.float64) for value in operands if value is not None]
    if len(operands) != 2 or len(known) != 1:
        return None
    (value,), function, is_first = known, node.constants["function"], operands[0] is None
    if function == "+":
        return Affine(shift=-value)
    if function == "-":
        return Affine(shift=value) if is_first else Affine(-1.0, value)
    if function == "*" and value.all():
        return Affine(1 / value)
    return Affine(value) if function == "/" and is_first else None


def denormalizer(port: Port, is_float: bool) -> Affine | None:
    """Return what undoes a picture's normalization, or None if that depends on the data.

    That is the last normalizing operator, or else the last run of arithmetic with constants.
    Arithmetic before those, or on the way to integers, is an augmentation, and is to be seen.
    """
    undo = Affine()
    for node in ancestors(port):
        name = node.schema.name
        if name in ("crop_mirror_normalize", "normalize"):
            if (step := _undo_normalizer(node)) is None:
                return None
            if not step.is_identity:
                return undo.then(step)
        elif name == "_arithmetic" and is_float and (step := _undo_arithmetic(node)):
            undo = undo.then(step)
        elif not undo.is_identity and name not in ("cast", "copy", "transpose"):
            break
    return undo


def colour_space(port: Port) -> DALIImageType:
    for node in ancestors(port):
        if node.schema.name != "crop_mirror_normalize":  # whose `image_type` says nothing
            for name in ("output_type", "image_type"):
                if isinstance(space := node.constants.get(name), DALIImageType):
                    return space
    return DALIImageType.RGB


def box_layout(port: Port) -> str | None:
    """Return a letter for each coordinate, where u and v are the centre's; None for offsets."""
    for node in ancestors(port):
        if node.schema.name == "box_encoder":
            return None if node.constants["offset"] else "uvWH"
        if layout := node.constants.get("bbox_layout"):
            return layout
        if "ltrb" in node.constants:
            return "xyXY" if node.constants["ltrb"] else "xyWH"
    return "xyXY"
