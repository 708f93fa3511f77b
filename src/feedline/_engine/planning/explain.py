"""Writes a plan as text."""

from feedline._core.graph.node import Node, Port
from feedline._core.graph.schema import Role
from feedline._engine.planning.plan import Plan

_UNCONFIRMED = (
    "No batch has run yet. A step folds into a store only if its input's type and axes allow, "
    "so ask again after one has."
)


def _chain_ending_at(node: Node, plan: Plan) -> list[Node]:
    before = [port.node for port in plan.fused_into(node)]
    return [*(_chain_ending_at(before[0], plan) if before else []), node]


def _side_inputs(plan: Plan) -> dict[Node, Node]:
    """Return the nodes that join another's chain beside its first input, and the node they join."""
    return {port.node: node for node in plan.nodes for port in plan.fused_into(node)[1:]}


def _describe(node: Node, plan: Plan, joins: Node | None) -> str:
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
    if joins:
        notes.append(f"is handed unstored to {joins!r}")
    return f"{node!r} ({'; '.join(notes)})" if notes else repr(node)


def explain(plan: Plan, has_run: bool = False) -> str:
    lines, joins = [], _side_inputs(plan)
    ends = [node for node in plan.nodes if Port(node, 0) not in plan.fused or node in joins]
    for number, end in enumerate(ends, 1):
        chain = _chain_ending_at(end, plan)
        if len(chain) == 1:
            lines.append(f"{number}. {_describe(end, plan, joins.get(end))}")
            continue
        if end in plan.on_gpu:
            lines.append(
                f"{number}. One chain, with a launch for each stage of a batch on the GPU:"
            )
        else:
            lines.append(
                f"{number}. One chain, which takes each sample from start to end on one thread:"
            )
        producer = chain[0]
        for before, node in zip([None, *chain], chain, strict=False):
            lines.append(f"     {_describe(node, plan, joins.get(node))}")
            if before:
                rule = plan.fused[Port(before, 0)]
                effect = rule.effect.format(producer.spelling)
                if node in plan.on_gpu and before not in plan.on_gpu:
                    effect = "only the window that it needs is made on the CPU, and uploaded"
                lines.append(f"       {rule.name}: {effect}")
            if node.role is Role.PRODUCER:
                producer = node
    folded = (port for node in plan.nodes if node.role is Role.STORE for port in node.inputs)
    if not has_run and any(port in plan.fused for port in folded):
        lines.append(_UNCONFIRMED)
    return "\n".join(lines)
