"""`numba_function`: its arguments, and the operator that runs what was compiled from them."""

import itertools
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from feedline._core.callbacks import call_user
from feedline._core.data.batch import Batch
from feedline._core.enums import to_dali_type
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import SCHEMAS, operator
from feedline._frontends.graph.nodes import call_site, invoke
from feedline._operators.context import Context
from feedline.plugin.numba._drivers import Operand, compile_run, compile_setup, jitted
from feedline.plugin.numba._grid import over_grid

_SPELLING = "plugin.numba.fn.numba_function"
_TASKS_PER_THREAD = 4
_SHORTEST_TASK = 2e-4  # seconds; a shorter one does not pay for waking a thread


class _Compiled(NamedTuple):
    outputs: list[Operand]
    inputs: list[Operand]
    run: Callable[[np.ndarray, int, int], None]
    setup: Callable[[np.ndarray], None] | None
    by_batch: bool


def _describe(plane: np.ndarray, batch: Batch) -> None:
    plane[:, 0], plane[:, 1 : 1 + batch.ndim] = batch.extents[:, 0], batch.shapes


def _run(compiled: _Compiled, table: np.ndarray, context: Context) -> None:
    def timed(span: tuple[int, int]) -> float:
        start = time.perf_counter()
        call_user(compiled.run, table, *span)
        return time.perf_counter() - start

    # Only the last batch can tell how much work the user's function is.
    times: list[float] = context.state(list)
    count = table.shape[1]
    tasks = 1 if compiled.by_batch else min(count, _TASKS_PER_THREAD * context.threads.size)
    if times:
        tasks = min(tasks, 1 + int(sum(times) / _SHORTEST_TASK))
    edges = [count * task // tasks for task in range(tasks + 1)]
    times[:] = context.threads.map(timed, list(itertools.pairwise(edges)))


@operator(
    "_numba_function",
    outputs=lambda arguments: len(arguments["compiled"].outputs),
    has_effects=True,
)
def _body(*inputs: Batch, compiled: Any, context: Context) -> tuple[Batch, ...]:
    """Run a compiled function on the samples, which several threads share out."""
    count, operands = context.batch_size, compiled.outputs + compiled.inputs
    table = np.zeros((len(operands), count, 1 + max(each.ndim for each in operands)), np.int64)
    for number, (batch, declared) in enumerate(zip(inputs, compiled.inputs, strict=True)):
        if (batch.dtype, batch.ndim) != declared:
            raise PipelineError(
                f"input {number} is {batch.ndim}-D {batch.dtype}, but `in_types` and `ins_ndim` "
                f"say {declared.ndim}-D {declared.dtype}."
            )
        _describe(table[len(compiled.outputs) + number], batch)
    if compiled.setup:
        # The function gets a copy, so that it cannot misdescribe the inputs.
        call_user(compiled.setup, filled := table.copy())
    else:
        filled = table[len(compiled.outputs) :]
    outputs = []
    for number, (dtype, ndim) in enumerate(compiled.outputs):
        shapes = filled[number, :, 1 : 1 + ndim].copy()
        if (shapes < 0).any():
            raise PipelineError(f"`setup_fn` gave output {number} a negative extent.")
        outputs.append(context.empty(shapes, dtype))
        _describe(table[number], outputs[-1])
    _run(compiled, table, context)
    return tuple(outputs)


def _operands(side: str, types: Any, ranks: Any) -> list[Operand]:
    types, ranks = (list(v) if isinstance(v, list | tuple) else [v] for v in (types, ranks))
    if not types or len(types) != len(ranks) or min(ranks) < 0:
        raise PipelineError(f"`{side}_types` and `{side}s_ndim` need an entry for each {side}put.")
    dtypes = [to_dali_type(kind).numpy for kind in types]
    if np.dtype(np.float16) in dtypes:
        raise PipelineError("Numba has no float16 arrays on the CPU.")
    return [Operand(dtype, int(ndim)) for dtype, ndim in zip(dtypes, ranks, strict=True)]


def _grid_size(name: str, value: Any) -> list[int]:
    if not isinstance(value, list | tuple) or len(value) != 3 or min(value) < 1:
        raise PipelineError(f'with device="gpu", `{name}` takes 3 positive ints; got {value!r}.')
    return list(map(int, value))


class NumbaFunction:
    """Compile a function with Numba, and run it on the pipeline's threads without the GIL.

    Parameters
    ----------
    run_fn
        Takes an array for each output and then one for each input. It must fill the outputs and
        leave the inputs as they are. As always in Numba, indices are not checked.
    out_types, in_types, outs_ndim, ins_ndim
        The element type and rank of each output and each input.
    setup_fn
        Takes `outs` and `ins`, which hold a shape for each operand and sample, as in
        `outs[0][sample]`, and fills in `outs`. Without it, each output has the shape of the input
        in the same position.
    batch_processing
        Whether `run_fn` is called once for each batch, with a list in place of each array.
    blocks, threads_per_block
        For a `run_fn` that is a CUDA kernel, the three extents of its grid and of a block.
    """

    def __init__(
        self,
        run_fn: Callable[..., None],
        out_types: Any,
        in_types: Any,
        outs_ndim: int | Sequence[int],
        ins_ndim: int | Sequence[int],
        setup_fn: Callable[..., None] | None = None,
        device: str | None = "cpu",
        batch_processing: bool = False,
        blocks: Sequence[int] | None = None,
        threads_per_block: Sequence[int] | None = None,
        **common: Any,
    ) -> None:
        self.device, self._common = device or "cpu", common
        self.preserve, self.schema_name = bool(common.get("preserve")), "NumbaFunction"
        try:
            outputs = _operands("out", out_types, outs_ndim)
            inputs = _operands("in", in_types, ins_ndim)
            ranks = [[each.ndim for each in side[: len(outputs)]] for side in (outputs, inputs)]
            if setup_fn is None and ranks[0] != ranks[1]:
                raise PipelineError("without `setup_fn`, each output needs an input of its rank.")
            if device != "gpu":
                function = jitted(run_fn)
            elif batch_processing:
                raise PipelineError('`batch_processing` cannot go with device="gpu".')
            else:
                threads = _grid_size("threads_per_block", threads_per_block)
                function = over_grid(run_fn, _grid_size("blocks", blocks), threads)
        except (TypeError, PipelineError) as error:
            raise type(error)(f"{_SPELLING} at {call_site()}: {error}") from None
        run = compile_run(function, outputs + inputs, batch_processing)
        setup = setup_fn and compile_setup(jitted(setup_fn), outputs + inputs, len(outputs))
        self._compiled = _Compiled(outputs, inputs, run, setup, batch_processing)

    def __call__(self, *inputs: Any, **common: Any) -> Any:
        if len(inputs) != len(self._compiled.inputs):
            raise PipelineError(
                f"{_SPELLING} at {call_site()}: `in_types` declares "
                f"{len(self._compiled.inputs)} inputs; got {len(inputs)}."
            )
        arguments = {"compiled": self._compiled, "device": self.device, **self._common, **common}
        return invoke(SCHEMAS["_numba_function"], _SPELLING, inputs, arguments)


def numba_function(*inputs: Any, device: str | None = None, **arguments: Any) -> Any:
    on_gpu = any(getattr(node, "device", None) == "gpu" for node in inputs)
    return NumbaFunction(device=device or ("gpu" if on_gpu else "cpu"), **arguments)(*inputs)


numba_function.__doc__ = NumbaFunction.__doc__
