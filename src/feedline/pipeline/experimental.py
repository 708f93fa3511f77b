"""`pipeline_def` with a debug mode."""

import functools
from collections.abc import Callable
from typing import Any

from feedline._frontends.dynamic.debug import DebugPipeline
from feedline._frontends.pipeline import decorator


def pipeline_def(fn: Callable[..., Any] | None = None, **pipeline_kwargs: Any) -> Any:
    """As `feedline.pipeline_def`, but `debug=True` makes a `DebugPipeline`."""
    if fn is None:
        return functools.partial(pipeline_def, **pipeline_kwargs)
    default = pipeline_kwargs.pop("debug", False)
    ordinary = decorator.pipeline_def(fn, **pipeline_kwargs)

    @functools.wraps(ordinary)
    def make_pipeline(*args: Any, debug: bool = default, **kwargs: Any) -> Any:
        if not debug:
            return ordinary(*args, **kwargs)
        graph, settings = decorator.bind(fn, pipeline_kwargs, args, kwargs)
        return DebugPipeline(graph, **settings)

    return make_pipeline
