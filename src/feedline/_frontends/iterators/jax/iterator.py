"""The iterator for JAX, and the decorator that makes one with a pipeline for each device."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from feedline._core.errors import PipelineError
from feedline._frontends.graph.tensors import TensorList, TensorListGPU, device_array
from feedline._frontends.iterators.base import Step, require
from feedline._frontends.iterators.epochs import LastBatchPolicy
from feedline._frontends.iterators.jax import arrays
from feedline._frontends.iterators.named import SAMPLE_ID, NamedIterator, ids_of
from feedline._frontends.pipeline.decorator import pipeline_def
from feedline._frontends.pipeline.pipeline import Pipeline


class DALIGenericIterator(NamedIterator):
    """Yields a dict with one array for each output, which holds the batches of all the pipelines.

    With `sharding`, the batches are joined along the first axis and laid out so. Otherwise those
    of several pipelines, or with `pmap_compatible` even of one, are stacked along a new first axis.
    `LastBatchPolicy.PARTIAL` is refused. The other arguments are those of every iterator.
    """

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: float = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
        sharding: Any = None,
        pmap_compatible: bool | None = None,
        *,
        sample_ids: str | None = None,
    ) -> None:
        require(
            sharding is None or isinstance(sharding, jax.sharding.Sharding),
            f"`sharding` must be a jax.sharding.Sharding; got {sharding!r:.100}.",
        )
        require(
            last_batch_policy is not LastBatchPolicy.PARTIAL,
            "JAX needs batches of one size, so `last_batch_policy` cannot be PARTIAL.",
        )
        self._sharding, self._always_stacks = sharding, pmap_compatible
        super().__init__(
            pipelines,
            output_map,
            size,
            reader_name,
            auto_reset,
            last_batch_padded=last_batch_padded,
            last_batch_policy=last_batch_policy,
            prepare_first_batch=prepare_first_batch,
            sample_ids=sample_ids,
        )

    def _joined(self, position: int, batches: Sequence[TensorList]) -> jax.Array:
        name = f"Output {self.output_map[position]!r}"
        parts = [arrays.on_same_gpu(device_array(batch)) for batch in batches]
        if any(part is None for part in parts):
            parts = [
                arrays.narrowed(self._dense_output(position, batch), name) for batch in batches
            ]
        if len(shapes := {part.shape for part in parts}) > 1:
            raise PipelineError(f"{name} differs in shape between pipelines: {sorted(shapes)}.")
        if self._sharding is not None:
            return arrays.sharded(parts, self._sharding)
        devices = [
            arrays.device_for("gpu" if isinstance(batch, TensorListGPU) else "cpu", pipe.device_id)
            for batch, pipe in zip(batches, self._pipes, strict=True)
        ]
        if len(parts) > 1 or self._always_stacks:
            return arrays.stacked(parts, devices)
        return jax.device_put(parts[0], devices[0])

    def _convert_step(self, outputs: Step, counts: Sequence[int | None]) -> dict[str, jax.Array]:
        step = {
            name: self._joined(position, [batches[position] for batches in outputs])
            for position, name in enumerate(self.output_map)
        }
        if kind := self._sample_id_kind:
            stacks = self._sharding is None and (len(outputs) > 1 or self._always_stacks)
            ids = [ids_of(batches, kind) for batches in outputs]
            step[SAMPLE_ID] = np.stack(ids) if stacks else np.concatenate(ids)
        return step


def _settings_by_device(sharding: Any, devices: Any, batch_size: int) -> list[dict[str, int]]:
    local = jax.local_devices()
    if sharding is not None:
        devices = sorted(sharding.device_set, key=lambda device: device.id)
    elif jax.process_count() > 1:
        raise PipelineError("With several processes, give `sharding` and not `devices`.")
    return [
        {
            "batch_size": batch_size // len(devices),
            "device_id": local.index(device) if device in local else 0,
            "shard_id": shard,
            "num_shards": len(devices),
        }
        for shard, device in enumerate(devices)
        if device.process_index == jax.process_index()
    ]


def decorator_for(iterator_class: type[DALIGenericIterator], name: str) -> Callable[..., Any]:
    def decorator(
        pipeline_fn: Callable[..., Any] | None = None,
        output_map: Sequence[str] = (),
        size: float = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
        sharding: Any = None,
        devices: Sequence[Any] | None = None,
        pmap_compatible: bool | None = None,
        *,
        sample_ids: str | None = None,
    ) -> Any:
        """Turn a function that returns a graph's outputs into one that returns an iterator.

        The new function also takes `Pipeline`'s arguments, and `checkpoints` to resume from.
        With `sharding`, or with `devices` for `jax.pmap`, each device gets a pipeline and its part
        of `batch_size`, and the graph function must take `shard_id` and `num_shards`. The other
        arguments are the iterator's.
        """
        if sharding is not None and devices is not None:
            raise PipelineError("Give at most one of `sharding` and `devices`.")
        make_iterator = functools.partial(
            iterator_class,
            output_map=output_map,
            size=size,
            reader_name=reader_name,
            auto_reset=auto_reset,
            last_batch_padded=last_batch_padded,
            last_batch_policy=last_batch_policy,
            prepare_first_batch=prepare_first_batch,
            sharding=sharding,
            pmap_compatible=devices is not None if pmap_compatible is None else pmap_compatible,
            sample_ids=sample_ids,
        )

        def decorate(graph: Callable[..., Any]) -> Callable[..., DALIGenericIterator]:
            @functools.wraps(graph)
            def create(*args: Any, checkpoints: Any = None, **kwargs: Any) -> DALIGenericIterator:
                settings: list[dict[str, int]] = [{}]
                if sharding is not None or devices is not None:
                    if "batch_size" not in kwargs:
                        raise TypeError(f"{graph.__name__} needs the global `batch_size`.")
                    settings = _settings_by_device(sharding, devices, kwargs["batch_size"])
                checkpoints = checkpoints or [None] * len(settings)
                if len(checkpoints) != len(settings):
                    raise PipelineError(
                        f"`checkpoints` has {len(checkpoints)} entries, "
                        f"for {len(settings)} pipelines."
                    )
                return make_iterator(
                    [
                        pipeline_def(graph)(*args, **kwargs | own, checkpoint=checkpoint)
                        for own, checkpoint in zip(settings, checkpoints, strict=True)
                    ]
                )

            return create

        return decorate if pipeline_fn is None else decorate(pipeline_fn)

    decorator.__name__ = decorator.__qualname__ = name
    return decorator


data_iterator = decorator_for(DALIGenericIterator, "data_iterator")
