"""Marks the pipeline that a Triton model file defines, and finds it again."""

from collections.abc import Callable
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from feedline._core.errors import PipelineError


def autoserialize(dali_pipeline: Callable[..., Any]) -> Callable[..., Any]:
    """Mark the `@pipeline_def` function that Triton's DALI backend is to serialize."""
    if not getattr(dali_pipeline, "_is_pipeline_def", False):
        raise TypeError("`@autoserialize` goes above a `@pipeline_def`.")
    dali_pipeline._is_autoserialize = True  # type: ignore[attr-defined]  # what Triton looks for
    return dali_pipeline


def invoke_autoserialize(head_module: ModuleType, filename: str | Path) -> None:
    """Serialize the one marked function of a module, or of the modules that it imports."""
    modules, seen, marked = [head_module], {id(head_module)}, set()
    while modules:
        for member in list(vars(modules.pop()).values()):
            # By type, because `isinstance` would wake other libraries' lazy proxies.
            if issubclass(type(member), ModuleType) and id(member) not in seen:
                seen.add(id(member))
                modules.append(member)
            elif type(member) is FunctionType and hasattr(member, "_is_autoserialize"):
                marked.add(member)
    if len(marked) != 1:
        names = sorted(function.__name__ for function in marked)
        raise PipelineError(
            f"{head_module.__name__} needs exactly one `@autoserialize` function; it has {names}."
        )
    marked.pop()().serialize(filename=filename)
