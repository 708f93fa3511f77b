"""What `Pipeline` does to describe, profile and preview itself."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from feedline._core.data.device import downloaded
from feedline._core.errors import PipelineError
from feedline._datasets.lazy import LazyMeta
from feedline._engine.profiling.profile import Profile
from feedline._engine.profiling.spans import labels_of
from feedline._engine.profiling.timeline import Timeline
from feedline._frontends.pipeline.feeding import source_of
from feedline._frontends.pipeline.lock import SharingLock
from feedline._frontends.pipeline.parts import Parts
from feedline._frontends.pipeline.runtime import Runtime


def describe(class_name: str, parts: Parts | None) -> str:
    """Return a summary that neither defines the graph nor builds it."""
    if parts is None:  # a subclass has not called the constructor yet
        return f"<{class_name} batch_size=None, num_threads=None, seed=None; unbuilt>"
    settings, runtime = parts.settings, parts.runtime
    facts = f"batch_size={settings.batch_size}, num_threads={settings.threads}, seed={parts.seed}"
    state = f"batches taken: {runtime.schedule.consumed}" if runtime else "unbuilt"
    lines = [f"<{class_name} {facts}; {state}"]
    for name, meta in runtime.readers.items() if runtime else ():
        if isinstance(meta, LazyMeta) and not meta.reader.is_open:
            lines.append(f"reader {name!r}: not opened yet")
            continue
        shard = f"shard {meta['shard_id']} of {meta['number_of_shards']}"
        lines.append(f"reader {name!r}: {meta['epoch_size']:,} samples, {shard}")
    for position, output in enumerate(parts.outputs):
        lines.append(f"output {position} on {output.device}: {output._port.node!r}")
    return "\n  ".join(lines) + ">"


def can_copy(parts: Parts) -> bool:
    """Return whether a copy would get data of its own, and take none of this pipeline's."""
    return all(
        source.takes_info
        or not (source.origin is None or source.is_called or hasattr(source.origin, "__next__"))
        for source in filter(None, map(source_of, parts.plan().nodes))
    )


@contextlib.contextmanager
def profiling(runtime: Runtime, threads: int, lock: SharingLock) -> Iterator[Profile]:
    executor = runtime.executor
    if executor.timeline is not None:
        raise PipelineError("The pipeline is already being profiled.")
    readers = {node for node, (_, kind) in labels_of(executor._plan).items() if kind == "reader"}
    report, timeline = Profile(executor._plan, threads), Timeline(readers)
    executor.timeline = timeline
    with lock:
        runtime.schedule.scheduler.forget_passes()  # or their reading would go unrecorded
    try:
        yield report
    finally:
        executor.timeline = None
        report._read(timeline.events.copy())


def run_batches(run: Callable[[], object], reset: Callable[[], None], count: int) -> None:
    """Go on into the next epoch, unless that is empty."""
    with contextlib.suppress(StopIteration):
        for _ in range(count):
            try:
                run()
            except StopIteration:
                reset()
                run()


def preview(parts: Parts, runtime: Runtime, *options: Any) -> Any:
    """Draw the oldest scheduled batch."""
    from feedline._frontends.preview import outputs as preview  # Pillow is slow to import

    try:
        batches = runtime.schedule.take(removes=False)
    except StopIteration:
        raise PipelineError("The epoch is over, so `reset` must come before a preview.") from None
    ports = [node._port for node in parts.outputs]
    return preview.preview(list(map(preview.Output, ports, map(downloaded, batches))), *options)
