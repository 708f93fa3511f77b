"""A pipeline's constructor arguments, checked once and then read as properties."""

import enum
import operator
import os
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from feedline._core.enums import DALIDataType

CPU_ONLY_DEVICE_ID = -99999


class StreamPolicy(enum.Enum):
    SINGLE = 0
    PER_BACKEND = 1
    PER_OPERATOR = 2


class OperatorConcurrency(enum.Enum):
    NONE = 0
    BACKEND = 1
    FULL = 2


def _positive(name: str, value: Any) -> int:
    if not hasattr(value, "__index__") or value < 1:
        raise ValueError(f"`{name}` must be a positive integer; got {value!r}.")
    return operator.index(value)


def _require_choice(name: str, value: Any, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"`{name}` must be {' or '.join(map(repr, choices))}; got {value!r}.")


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _setting(name: str) -> Any:
    return property(lambda self: self._settings[name])


class Settings:
    """Parameters
    ----------
    batch_size
        The most samples in a batch.
    num_threads
        How many worker threads to use. By default, one for each core that the process may use.
    device_id
        The GPU for "gpu" and "mixed" operators and their outputs. By default, the current one.
    seed
        Fixes every shuffle and random draw. By default, and if negative, it is chosen at random.
    exec_pipelined, prefetch_queue_depth
        Whether to work ahead, and on how many batches. Of a dict of two depths, the larger counts.
        Above 1, a pipeline that runs no Python of yours keeps two more batches if they are small.
    exec_async
        Whether the Python part of each batch's work runs on a background thread.
    enable_checkpointing, checkpoint
        Whether `checkpoint()` may be called, and a checkpoint to resume from.
    output_dtype, output_ndim, output_layout
        What every output must be, or a list with an entry or None for each.
    optimize
        Whether the planner fuses operators. The results are the same either way.
    on_error
        With "skip", a sample that cannot be read or decoded is replaced by a good one, and listed
        in `skipped`.
    py_num_workers, py_start_method
        How many processes run the external sources with `parallel=True`, and how they start:
        "fork", "spawn" or "forkserver". Where there is no "fork", it means "spawn".
    py_callback_pickler
        What sends those sources to processes that are not forked: anything with `dumps` and
        `loads`, or a tuple of that and the keyword arguments for each.
    bytes_per_sample, set_affinity, max_streams, default_cuda_stream_priority, enable_memory_stats,
    exec_dynamic, experimental_exec_dynamic, stream_policy, concurrency
        Tuning hints for DALI. They have no effect here.
    """

    def __init__(
        self,
        batch_size: int | None = None,
        num_threads: int | None = None,
        device_id: int | None = None,
        seed: int | None = None,
        exec_pipelined: bool = True,
        prefetch_queue_depth: int | Mapping[str, int] = 2,
        exec_async: bool = True,
        bytes_per_sample: int = 0,
        set_affinity: bool = False,
        max_streams: int | None = None,
        default_cuda_stream_priority: int | None = None,
        *,
        enable_memory_stats: bool = False,
        enable_checkpointing: bool = False,
        checkpoint: bytes | str | None = None,
        py_num_workers: int = 1,
        py_start_method: str = "fork",
        py_callback_pickler: Any = None,
        output_dtype: DALIDataType | Sequence[DALIDataType | None] | None = None,
        output_ndim: int | Sequence[int | None] | None = None,
        output_layout: str | Sequence[str | None] | None = None,
        exec_dynamic: bool | None = None,
        experimental_exec_dynamic: bool | None = None,
        stream_policy: StreamPolicy | None = None,
        concurrency: OperatorConcurrency | None = None,
        optimize: bool = True,
        on_error: str = "raise",
    ) -> None:
        settings = {name: value for name, value in locals().items() if name != "self"}
        _require_choice("on_error", on_error, "raise", "skip")
        _require_choice("py_start_method", py_start_method, "fork", "spawn", "forkserver")
        separated = isinstance(prefetch_queue_depth, Mapping)
        for side in ("cpu", "gpu"):
            depth = (
                settings["prefetch_queue_depth"][f"{side}_size"]
                if separated
                else prefetch_queue_depth
            )
            settings[f"{side}_queue_size"] = _positive("prefetch_queue_depth", depth)
        settings.update(
            batch_size=None if batch_size in (None, -1) else _positive("batch_size", batch_size),
            num_threads=_usable_cores()
            if num_threads in (None, -1)
            else _positive("num_threads", num_threads),
            device_id=None if device_id in (CPU_ONLY_DEVICE_ID, -1) else device_id,
            seed=secrets.randbits(63) if seed is None or seed < 0 else int(seed),
            seed_is_chosen=seed is not None and seed >= 0,
            exec_separated=separated,
        )
        self._settings: dict[str, Any] = settings

    batch_size = max_batch_size = _setting("batch_size")
    num_threads = _setting("num_threads")
    device_id = _setting("device_id")
    seed = _setting("seed")
    exec_pipelined = _setting("exec_pipelined")
    exec_async = _setting("exec_async")
    exec_dynamic = _setting("exec_dynamic")
    exec_separated = _setting("exec_separated")
    prefetch_queue_depth = _setting("prefetch_queue_depth")
    cpu_queue_size = _setting("cpu_queue_size")
    gpu_queue_size = _setting("gpu_queue_size")
    set_affinity = _setting("set_affinity")
    max_streams = _setting("max_streams")
    default_cuda_stream_priority = _setting("default_cuda_stream_priority")
    enable_memory_stats = _setting("enable_memory_stats")
    py_num_workers = _setting("py_num_workers")
    py_start_method = _setting("py_start_method")
    stream_policy = _setting("stream_policy")
    concurrency = _setting("concurrency")
    on_error = _setting("on_error")
