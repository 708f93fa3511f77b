"""Writes a plan as text."""

from collections.abc import Iterator

from feedline._core.graph.node import Node, Port
from feedline._core.graph.schema import Role
from feedline._engine.planning.plan import Plan

_UNCONFIRMED = (
    "No batch has run yet. A step folds into a store only if its input's type and axes allow, "
    "so ask again after one has."
)


def _describe(node: Node, plan: Plan) -> str:
    notes = []
    if node in plan.constants:
        notes.append("constant: computed once")
    if Port(node, 0) in plan.unstored:
        notes.append("its pixels are not used, and so not made")
    if node in plan.on_gpu:
        notes.append(f"runs on GPU {plan.gpu}")
    elif node.device != "cpu":
        notes.append(f'placed on "{node.device}", runs on the CPU')
    positions = [str(i) for i, port in enumerate(plan.outputs) if port.node is node]
    if positions:
        notes.append(f"gives output {' and '.join(positions)}")
    if Port(node, 0) in plan.shared and Port(node, 0) in plan.fused:
        notes.append("made once for its consumers, in scratch memory")
    return f"{node!r} ({'; '.join(notes)})" if notes else repr(node)


def _chains(plan: Plan) -> list[list[Node]]:
    carried = {port.node for node in plan.nodes for port in plan.fused_into(node)}
    together = [port.node for port in plan.together]
    return [
        plan.chain_of(*together) if node in together else plan.chain_of(node)
        for node in plan.nodes
        if node not in carried and node not in together[:-1]
    ]


def _steps_of(chain: list[Node], plan: Plan) -> Iterator[str]:
    makers: dict[Node, Node] = {}  # of each node's pixels
    for node in chain:
        yield f"     {_describe(node, plan)}"
        makers[node], effects = node, dict[str, None]()
        for port in plan.fused_into(node):
            rule = plan.fused[port]
            effect = rule.effect.format(makers[port.node].spelling)
            if node in plan.on_gpu and port.node not in plan.on_gpu:
                effect = "only the window that it needs is made on the CPU, and uploaded"
            effects[f"       {rule.name}: {effect}"] = None
            if node.role in (Role.STORE, Role.SPLIT):
                makers[node] = makers[port.node]
        yield from effects


def explain(plan: Plan, has_run: bool = False) -> str:
    lines = []
    for number, chain in enumerate(_chains(plan), 1):
        if len(chain) == 1:
            lines.append(f"{number}. {_describe(chain[0], plan)}")
            continue
        if chain[-1] in plan.on_gpu:
            lines.append(
                f"{number}. One chain, with a launch for each stage of a batch on the GPU:"
            )
        else:
            lines.append(
                f"{number}. One chain, which takes each sample from start to end on one thread:"
            )
        lines += _steps_of(chain, plan)
    if node := plan.needs_single_batches:
        lines.append(f"Batches are planned one by one, and not many at once, for {node!r}.")
    folded = (port for node in plan.nodes if node.role is Role.STORE for port in node.inputs)
    if not has_run and any(port in plan.fused for port in folded):
        lines.append(_UNCONFIRMED)
    return "\n".join(lines)
