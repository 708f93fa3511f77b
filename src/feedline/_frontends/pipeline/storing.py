"""Hands a pipeline's graph and settings to `serialization`."""

from feedline._frontends.pipeline.parts import Parts
from feedline._frontends.pipeline.runtime import unique_names
from feedline._frontends.serialization import messages, writer


def serialize(parts: Parts) -> bytes:
    settings, declared = parts.settings, parts.declared_outputs()
    stored = messages.StoredSettings(
        batch_size=settings.require_batch_size("serialized"),
        num_threads=settings.threads,
        device_id=settings.device_id,
        seed=None if settings.seed is None else parts.seed,
        enable_checkpointing=bool(settings.enable_checkpointing),
        prefetch_queue_depth=settings.queue_size,
        output_dtype=[output.dtype for output in declared],
        output_ndim=[output.ndim for output in declared],
    )
    return writer.serialize(unique_names(parts.plan().nodes), parts.outputs, parts.sinks, stored)
