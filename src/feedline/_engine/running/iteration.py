"""The values of one iteration, and the native work that is still filling them in."""

import functools
from collections.abc import Mapping, Sequence

from feedline._core.data.batch import Batch
from feedline._core.data.device import downloaded
from feedline._core.data.sizes import require_possible
from feedline._core.errors import PipelineError
from feedline._core.graph.node import Port
from feedline._engine.planning.plan import Plan
from feedline._engine.running import transfers
from feedline._engine.running.step import Step, Value
from feedline._imaging.recipes.drafts import shared
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.render import render, render_together
from feedline._operators.context import Context, rendered
from feedline._operators.flow.conditional import sides_of
from feedline._operators.tensors.regions import copied
from feedline._runtime.launch import Run


def _blame(plan: Plan, step: Step, error: BaseException) -> None:
    """Label an error. Memory is wanted by a whole chain, so a lack of it names all of its nodes."""
    if not isinstance(error, MemoryError):
        step.blame.mark(error)
        return
    chain = plan.chain_of(step.node)[::-1]
    shortage = PipelineError(f"there is not enough memory: {str(error) or 'a request failed'}.")
    shortage.operator = ", with ".join(map(repr, chain))
    raise shortage from error


class Iteration:
    def __init__(self, plan: Plan, defers: bool = False) -> None:
        """If it `defers`, the outputs that nothing else reads are left as recipes."""
        self._plan, self._defers = plan, defers
        self._left_for_last = plan.only_output if defers else plan.together
        self._values: dict[Port, Value] = {}
        self.unfinished: dict[Port, Run] = {}

    def value(self, port: Port) -> Value:
        """Return a value, once any chain that was started for it has ended."""
        if work := self.unfinished.pop(port, None):
            work.finish()
        return self._values[port]

    def batch(self, port: Port) -> Batch:
        """Return a value that was not fused, waiting for its elements."""
        value = self.value(port)
        assert isinstance(value, Batch)
        return value

    def adopt(self, values: Mapping[Port, Batch]) -> None:
        self._values.update(values)

    def _started(self, recipe: Recipe, port: Port, step: Step) -> Batch:
        context = step.context
        if context.backend:
            return rendered(recipe, context)
        batch, work = render(recipe, context.threads, context.buffers.allocate)
        if work:
            self.unfinished[port], work.blame = work, functools.partial(_blame, self._plan, step)
        return batch

    def _start_together(self, step: Step) -> None:
        values, context = self._values, step.context
        recipes = {p: value for p in self._plan.together if type(value := values[p]) is Recipe}
        if not recipes:
            return
        started = render_together(list(recipes.values()), context.threads, context.buffers.allocate)
        for port, (values[port], work) in zip(recipes, started, strict=True):
            if work:
                self.unfinished[port] = work
                work.blame = functools.partial(_blame, self._plan, step)

    def run(self, step: Step) -> Sequence[Port]:
        """Run a step. Recipes that nothing will add to are started, and not waited for."""
        node, plan, values = step.node, self._plan, self._values
        for port in step.awaited if self.unfinished else ():
            self.value(port)
        inputs, tensors = [], {}
        for port in node.inputs:
            inputs.append(values[port])
        for name, port in node.tensors.items():
            tensors[name] = self.batch(port)
        try:  # `with step.blame` would add two calls to every step
            if plan.gpu is not None:
                inputs = transfers.where_read(node, inputs, plan)
                tensors = {name: downloaded(batch) for name, batch in tensors.items()}
            if plan.unstored:
                step.context.is_only_described = Port(node, 0) in plan.unstored
            for condition, side in step.random_branch:
                chosen = sides_of(downloaded(self.batch(condition)))[side]
                step.context.positions = step.context.positions[chosen]
            for port, value in zip(step.ports, step.run(inputs, tensors)):  # noqa: B905  (it is slow)
                if port in plan.fused:
                    if type(value) is Recipe and value.stored_batch is None:
                        # Here, while it is known who asked for the size.
                        require_possible(value.shapes, value.dtype.itemsize)
                        value = shared(value) if port in plan.shared else value
                    elif step.context.batch_size:
                        step.context.has_stored_output = True
                elif type(value) is Recipe and port not in plan.unstored:
                    if value.stored_batch is not None:
                        value = value.stored_batch
                    elif port not in self._left_for_last:
                        value = self._started(value, port, step)
                values[port] = value
            if plan.together and node is plan.together[-1].node and not self._defers:
                self._start_together(step)
        except Exception as error:
            _blame(plan, step, error)
            raise
        for port in plan.last_read_by.get(node, ()):
            del values[port]
        return step.ports

    def outputs(self, lasting: Sequence[Batch], context: Context) -> list[Batch]:
        """Return packed outputs that share memory with nothing, as users may change them."""
        outputs: list[Batch] = []
        to_gpu = self._plan.gpu_outputs
        taken = {id(batch.buffer) for batch in lasting} if lasting else set()
        for position, port in enumerate(self._plan.outputs):
            batch = self._values[port]
            assert isinstance(batch, Batch)
            if to_gpu and transfers.is_moved(batch, to_gpu[position]):
                batch = transfers.delivered(self.batch(port), to_gpu[position], outputs, context)
            elif not batch.is_packed or id(batch.buffer) in taken:
                batch = copied(self.batch(port), context)
            taken.add(id(batch.buffer))
            outputs.append(batch)
        return outputs
