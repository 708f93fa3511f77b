"""The values of one iteration, and the native work that is still filling them in."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from feedline._core.data.batch import Batch
from feedline._core.data.sizes import require_possible
from feedline._core.errors import PipelineError
from feedline._core.graph.node import Port
from feedline._engine.planning.plan import Plan
from feedline._engine.running.step import Step, Value
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.render import render
from feedline._operators.context import Context
from feedline._operators.tensors.regions import copied
from feedline._runtime.threads import SharedWork


def _blame(plan: Plan, step: Step, error: BaseException) -> None:
    """Label an error. Memory is wanted by a whole chain, so a lack of it names all of its nodes."""
    if not isinstance(error, MemoryError):
        step.blame.mark(error)
        return
    chain = [step.node]
    for node in chain:
        chain += [port.node for port in node.inputs if port in plan.fused]
    shortage = PipelineError(f"there is not enough memory: {str(error) or 'a request failed'}.")
    shortage.operator = ", with ".join(map(repr, chain))
    raise shortage from error


class Iteration:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._values: dict[Port, Value] = {}
        self.unfinished: dict[Port, SharedWork] = {}

    def _finished(self, port: Port) -> Value:
        if work := self.unfinished.pop(port, None):
            work.finish()
        return self._values[port]

    def batch(self, port: Port) -> Batch:
        """Return a value that was not fused, waiting for its elements."""
        value = self._finished(port)
        assert isinstance(value, Batch)
        return value

    def adopt(self, values: Mapping[Port, Batch]) -> None:
        self._values.update(values)

    def _for_gpu(self, port: Port, value: Value, gpu: Any) -> Value:
        stays = isinstance(value, Recipe) and port.node not in self._plan.on_gpu
        return gpu.from_host(value) if stays else value

    def _started(self, recipe: Recipe, port: Port, step: Step) -> Batch:
        context = step.context
        if context.gpu:
            return context.render(recipe)
        batch, work = render(recipe, context.threads, context.buffers.allocate)
        if work:
            self.unfinished[port], work.blame = work, functools.partial(_blame, self._plan, step)
        return batch

    def run(self, step: Step) -> Sequence[Port]:
        """Run a step. Recipes that nothing will add to are started, and not waited for."""
        node, context = step.node, step.context
        for port in step.awaited if self.unfinished else ():
            self._finished(port)
        values = self._values
        inputs = list(map(values.__getitem__, node.inputs))
        if context.gpu:
            inputs = [
                self._for_gpu(*pair, context.gpu) for pair in zip(node.inputs, inputs, strict=True)
            ]
        tensors = {}
        for name, port in node.tensors.items():
            tensors[name] = self.batch(port)
        try:  # `with step.blame` would add two calls to every step
            for port, value in zip(step.ports, step.run(inputs, tensors), strict=False):
                if type(value) is Recipe:
                    if port in self._plan.fused:  # here, while it is known who asked for the size
                        require_possible(value.shapes, value.dtype.itemsize)
                    else:
                        stored = value.stored_batch
                        value = self._started(value, port, step) if stored is None else stored
                values[port] = value
        except Exception as error:
            _blame(self._plan, step, error)
            raise
        for port in self._plan.last_read_by.get(node, ()):
            del values[port]
        return step.ports

    def outputs(self, shared: Sequence[Batch], gpu: Any, context: Context) -> list[Batch]:
        """Return packed outputs that share memory with nothing, as users may change them."""
        outputs: list[Batch] = []
        taken = {id(batch.buffer) for batch in shared} if shared else set()
        for position, port in enumerate(self._plan.outputs):
            batch = self._values[port]
            assert isinstance(batch, Batch)
            if gpu and gpu.moves(position, batch):
                batch = gpu.deliver(position, self.batch(port), outputs)
            elif not batch.is_packed or id(batch.buffer) in taken:
                batch = copied(self.batch(port), context)
            taken.add(id(batch.buffer))
            outputs.append(batch)
        return outputs
