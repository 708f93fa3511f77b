"""Chooses the GPU, and the steps of a plan that run on it, from the operators' declarations."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from feedline._core.errors import PipelineError
from feedline._core.graph.device_forms import DeviceForm, form_of
from feedline._core.graph.node import Node, Port
from feedline._core.graph.schema import Reads
from feedline._engine.planning.plan import Plan, without_sharing
from feedline._engine.planning.rules import Rule
from feedline._runtime.devices import note_gpu_work_on_cpu, obstacle_to_cuda


def placed(plan: Plan, device_id: int | None, gpu_outputs: Sequence[bool] = ()) -> Plan:
    """Return the plan with its steps on the GPU, if it asks for one and one can be used."""
    if not any(gpu_outputs) and all(node.device == "cpu" for node in plan.nodes):
        return plan
    if (number := usable_gpu(device_id)) is None:
        return plan
    from feedline._cuda import self_test

    if not self_test.passes(number, "images"):
        return plan
    able = {
        node: form
        for node in plan.nodes
        if node.device != "cpu" and node not in plan.constants
        if (form := form_of(node)) and self_test.passes(number, form.self_test)
    }
    on_gpu, plan = _chosen(plan, able), without_sharing(plan)
    fused = _fusions_kept(plan, on_gpu)
    return replace(plan, fused=fused, gpu=number, on_gpu=on_gpu, gpu_outputs=tuple(gpu_outputs))


def usable_gpu(device_id: int | None) -> int | None:
    if not (obstacle := obstacle_to_cuda()):
        try:
            from feedline._cuda import driver

            count = driver.device_count()
        except Exception as error:  # whatever a broken installation or driver raises
            obstacle = f"CUDA does not start ({' '.join(str(error).split())[:300]})"
    if obstacle:
        note_gpu_work_on_cpu(obstacle)
        return None
    number = driver.current_device() if device_id is None else device_id
    if not 0 <= number < count:
        raise PipelineError(f"`device_id` is {number}, but the GPUs are numbered 0 to {count - 1}.")
    return number


def _chosen(plan: Plan, able: Mapping[Node, DeviceForm]) -> frozenset[Node]:
    """Keep what starts on the GPU there for as long as possible, and go back only to stay.

    So data comes down once at most, and goes up once after that, however the steps alternate.
    """
    starts: set[Node] = set()
    for node, form in able.items():
        if form.is_entry or any(port.node in starts for port in form.inputs_of(node)):
            starts.add(node)
    ends, needed_on_host = set(), set()
    for node in reversed(plan.nodes):
        if node in able and node not in needed_on_host:
            ends.add(node)
        if node.device != "cpu":
            stays = able[node].inputs_of(node) if node in ends or node in starts else ()
            for position, port in enumerate(node.inputs):
                if port not in stays and node.schema.reads(position) is not Reads.Shaped:
                    needed_on_host.add(port.node)
    return frozenset(starts | ends)


def _fusions_kept(plan: Plan, on_gpu: frozenset[Node]) -> dict[Port, Rule]:
    # A CPU chain would make the GPU's part again, so it is given the finished pixels.
    leaving = {
        port
        for node in plan.nodes
        for position, port in enumerate(node.inputs)
        if port.node in on_gpu
        and node not in on_gpu
        and node.schema.reads(position) is Reads.Recipe
    }
    return {port: rule for port, rule in plan.fused.items() if port not in leaving}
