"""Runs a CUDA kernel on the CPU, one thread of its grid after another.

The kernel's source gets a first parameter that hides the `cuda` module, and says where in the grid
it is. Barriers, shared memory and the rest of that module do not exist on it, so Numba refuses a
kernel that needs them.
"""

import ast
import inspect
import sys
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numba
from numba.extending import overload_method

from feedline._core.errors import PipelineError


class Dim3(NamedTuple):
    x: int
    y: int
    z: int


class CudaOnTheCpu(NamedTuple):
    threadIdx: Dim3
    blockIdx: Dim3
    blockDim: Dim3
    gridDim: Dim3


@numba.njit
def _position(cuda: Any, axis: int) -> int:
    return cuda.blockIdx[axis] * cuda.blockDim[axis] + cuda.threadIdx[axis]


@numba.njit
def _extent(cuda: Any, axis: int) -> int:
    return cuda.gridDim[axis] * cuda.blockDim[axis]


def _declare_method(name: str, along: Any) -> None:
    by_rank = {
        1: lambda cuda, ndim: along(cuda, 0),
        2: lambda cuda, ndim: (along(cuda, 0), along(cuda, 1)),
        3: lambda cuda, ndim: (along(cuda, 0), along(cuda, 1), along(cuda, 2)),
    }

    @overload_method(numba.types.BaseNamedTuple, name, prefer_literal=True)
    def choose(cuda, ndim):  # type: ignore[no-untyped-def]  # it must match the lambdas exactly
        is_ours = cuda.instance_class is CudaOnTheCpu
        return by_rank.get(getattr(ndim, "literal_value", 0)) if is_ours else None


_declare_method("grid", _position)
_declare_method("gridsize", _extent)


def _with_cuda_parameter(kernel: Any) -> Any:
    scope = kernel.__globals__ | dict(inspect.getclosurevars(kernel).nonlocals)
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(kernel)))
    except (OSError, SyntaxError):
        tree = None
    if tree is None or not isinstance(definition := tree.body[0], ast.FunctionDef):
        raise PipelineError("a GPU kernel must be a `def` whose source is in a file.")
    used = (*kernel.__code__.co_names, *kernel.__code__.co_freevars)
    module = sys.modules.get("numba.cuda", sys)
    alias = next((name for name in used if scope.get(name) is module), "_cuda")
    definition.args.posonlyargs.insert(0, ast.arg(alias))
    definition.decorator_list = []
    ast.increment_lineno(ast.fix_missing_locations(tree), kernel.__code__.co_firstlineno - 1)
    exec(compile(tree, kernel.__code__.co_filename, "exec"), scope)
    return scope[definition.name]


@numba.njit
def _unravel(number: int, size: Dim3) -> Dim3:
    return Dim3(number % size.x, number // size.x % size.y, number // (size.x * size.y))


def over_grid(kernel: Any, blocks: Sequence[int], threads: Sequence[int]) -> Any:
    """Return a compiled function of one sample's arrays, which runs the whole grid on them."""
    body = numba.njit(_with_cuda_parameter(getattr(kernel, "py_func", kernel)))
    grid, block = Dim3(*blocks), Dim3(*threads)

    @numba.njit
    def launch(*arrays: Any) -> None:
        for outer in range(grid.x * grid.y * grid.z):
            place = _unravel(outer, grid)
            for z in range(block.z):
                for y in range(block.y):
                    for x in range(block.x):
                        body(CudaOnTheCpu(Dim3(x, y, z), place, block, grid), *arrays)

    return launch
