"""Gives each sample to one of several functions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from feedline import fn, types
from feedline._core.errors import PipelineError
from feedline._frontends.conditionals.branches import Fork
from feedline._frontends.conditionals.functions import convert
from feedline._frontends.graph.nodes import DataNode


def select(
    ops: Sequence[Callable[..., Any]], selected_op_idx: DataNode, *op_args: Any, **op_kwargs: Any
) -> Any:
    """Apply `ops[selected_op_idx]` to each sample. An index past either end takes that end's."""
    if not ops:
        raise PipelineError("`select` needs at least one function to choose from.")

    def among(first: int, end: int) -> Any:
        if end - first == 1:
            return convert(ops[first])(*op_args, **op_kwargs)
        middle = (first + end) // 2
        fork = Fork(selected_op_idx < middle, "`select`")
        with fork.side(True):
            low = among(first, middle)
        with fork.side(False):
            high = among(middle, end)
        return fork.merge("the result", low, high)

    return among(0, len(ops))


def own_seed(seed: int | None, *purpose: int) -> int | None:
    """Operators with one seed draw the same numbers, so each use gets a seed of its own."""
    if seed is None or seed < 0:
        return None
    return int(np.random.SeedSequence([seed, *purpose]).generate_state(1)[0] >> 1)


def random_index(count: int, seed: int | None) -> DataNode:
    return fn.random.uniform(values=list(range(count)), dtype=types.INT32, seed=seed)
