"""What `Pipeline` does to describe, profile and preview itself."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from feedline._core.errors import PipelineError
from feedline._engine.profiling.profile import Profile
from feedline._engine.profiling.timeline import Timeline
from feedline._frontends.pipeline.definition import Definition
from feedline._frontends.pipeline.feeding import source_of


def describe(pipe: Definition, state: str, readers: Mapping[str, Mapping[str, Any]]) -> str:
    """Return a summary that neither defines the graph nor builds it."""
    settings = getattr(pipe, "_settings", {})  # a subclass may not have called the constructor yet
    facts = [f"{name}={settings.get(name)}" for name in ("batch_size", "num_threads", "seed")]
    lines = [f"<{type(pipe).__name__} {', '.join(facts)}; {state}"]
    for name, meta in readers.items():
        shard = f"shard {meta['shard_id']} of {meta['number_of_shards']}"
        lines.append(f"reader {name!r}: {meta['epoch_size']:,} samples, {shard}")
    for position, output in enumerate(pipe._output_nodes or ()):
        lines.append(f"output {position} on {output.device}: {output._port.node!r}")
    return "\n  ".join(lines) + ">"


def can_copy(pipe: Definition) -> bool:
    """Return whether a copy would get data of its own, and take none of this pipeline's."""
    return all(
        source.takes_info
        or not (source.origin is None or source.is_called or hasattr(source.origin, "__next__"))
        for source in filter(None, map(source_of, pipe._plan().nodes))
    )


@contextlib.contextmanager
def profiling(pipe: Any) -> Iterator[Profile]:
    executor = pipe._runtime.executor
    if executor.timeline is not None:
        raise PipelineError("The pipeline is already being profiled.")
    report, timeline = Profile(executor._plan, pipe.num_threads), Timeline()
    executor.timeline = timeline
    try:
        yield report
    finally:
        executor.timeline = None
        report._read(timeline.events.copy())


def profile(pipe: Any, batches: int) -> Profile:
    if batches < 1:
        raise PipelineError(f"`batches` must be positive; got {batches}.")
    # The first batch, which may have to wait for the compiler, is not measured.
    with profiling(pipe) as report, contextlib.suppress(StopIteration):
        for _ in range(batches + 1):
            try:
                pipe.run()
            except StopIteration:
                pipe.reset()
                pipe.run()
    return report


def preview(pipe: Any, *options: Any) -> Any:
    from feedline._frontends.preview import outputs as preview  # Pillow is slow to import

    pipe.schedule_run()
    try:
        batches = pipe._runtime.schedule.take(removes=False)
    except StopIteration:
        raise PipelineError("The epoch is over, so `reset` must come before a preview.") from None
    ports = [node._port for node in pipe._defined_outputs()]
    return preview.preview(list(map(preview.Output, ports, batches)), *options)
