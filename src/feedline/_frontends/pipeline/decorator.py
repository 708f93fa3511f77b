"""`@pipeline_def`."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec, Protocol, overload

from feedline._frontends.conditionals.functions import convert
from feedline._frontends.pipeline.pipeline import Pipeline

_SETTINGS = frozenset(inspect.signature(Pipeline).parameters) | {"enable_conditionals"}

Own = ParamSpec("Own")


class PipelineFunction(Protocol[Own]):
    """What editors see of a decorated function: its own arguments, and the commonest settings."""

    @overload
    def __call__(self, *args: Own.args, **kwargs: Own.kwargs) -> Pipeline: ...
    @overload
    def __call__(
        self,
        *args: Any,
        batch_size: int = ...,
        num_threads: int | None = ...,
        device_id: int | None = ...,
        seed: int = ...,
        **kwargs: Any,
    ) -> Pipeline: ...


def bind(
    fn: Callable[..., Any], defaults: Mapping[str, Any], args: Sequence[Any], kwargs: dict[str, Any]
) -> tuple[Callable[[], Sequence[Any]], dict[str, Any]]:
    """Return a function that makes the graph's outputs, and the pipeline's settings."""
    own = inspect.signature(fn).parameters
    settings = {**defaults, **{name: kwargs[name] for name in kwargs.keys() & _SETTINGS}}
    function = convert(fn) if settings.pop("enable_conditionals", False) else fn
    keywords = {k: v for k, v in kwargs.items() if k in own or k not in _SETTINGS}

    def graph() -> Sequence[Any]:
        outputs = function(*args, **keywords)
        return (
            () if outputs is None else outputs if isinstance(outputs, list | tuple) else [outputs]
        )

    return graph, settings


@overload
def pipeline_def(fn: Callable[Own, Any], **pipeline_kwargs: Any) -> PipelineFunction[Own]: ...
@overload
def pipeline_def(
    fn: None = None, **pipeline_kwargs: Any
) -> Callable[[Callable[Own, Any]], PipelineFunction[Own]]: ...
def pipeline_def(fn: Callable[..., Any] | None = None, **pipeline_kwargs: Any) -> Any:
    """Turn a function that returns a graph's outputs into one that returns a `Pipeline`.

    `Pipeline`'s arguments may be given here or to the new function, which wins. One that the
    graph function also declares goes to both. With `enable_conditionals=True`, the function and
    those that it calls may use `if`, `and`, `or` and `not` on nodes.
    """
    if fn is None:
        return functools.partial(pipeline_def, **pipeline_kwargs)

    @functools.wraps(fn)
    def make_pipeline(*args: Any, **kwargs: Any) -> Pipeline:
        graph, settings = bind(fn, pipeline_kwargs, args, kwargs)
        with Pipeline(**settings) as pipeline:
            if outputs := graph():
                pipeline.set_outputs(*outputs)
        return pipeline

    make_pipeline._is_pipeline_def = True  # type: ignore[attr-defined]
    return make_pipeline
