"""Draws a plan in Graphviz's language."""

from collections.abc import Mapping

from feedline._core.graph.node import Node, Port
from feedline._engine.planning.plan import Plan

_COLOURS = {"cpu": "blue", "gpu": "green", "mixed": "cyan"}


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'


def to_dot(plan: Plan, names: Mapping[Node, str], show_tensors: bool, use_colours: bool) -> str:
    identifiers = {node: f"operator_{number}" for number, node in enumerate(plan.nodes)}
    lines = []

    def source(port: Port) -> str:
        return identifiers[port.node] + (f"_{port.output}" if show_tensors else "")

    def arrow(port: Port, target: str, label: str = "") -> None:
        style = "dashed" if port in plan.fused else "solid"
        lines.append(f"{source(port)} -> {target} [style={style}, label={_quoted(label)}]")

    for node, identifier in identifiers.items():
        label = _quoted(f"{names[node]}\n{node.spelling}")
        colour = _COLOURS[node.device] if use_colours else "black"
        lines.append(f"{identifier} [label={label}, color={colour}]")
        for output in range(node.output_count if show_tensors else 0):
            tensor, label = source(Port(node, output)), _quoted(f"{names[node]}[{output}]")
            lines += [f"{tensor} [shape=box, label={label}]", f"{identifier} -> {tensor}"]
        for port in node.inputs:
            arrow(port, identifier)
        for argument, port in node.tensors.items():
            arrow(port, identifier, argument)
    for number, port in enumerate(plan.outputs):
        lines.append(f'output_{number} [shape=plaintext, label="output {number}"]')
        arrow(port, f"output_{number}")
    return "digraph pipeline {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"
