"""A pipeline's constructor arguments, declared and checked once."""

import enum
import operator
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._runtime.cores import usable_cores

CPU_ONLY_DEVICE_ID = -99999


class StreamPolicy(enum.Enum):
    SINGLE = 0
    PER_BACKEND = 1
    PER_OPERATOR = 2
    UNSPECIFIED = 3


class OperatorConcurrency(enum.Enum):
    NONE = 0
    BACKEND = 1
    FULL = 2
    UNSPECIFIED = 3


def _positive(name: str, value: Any) -> int:
    if not hasattr(value, "__index__") or value < 1:
        raise ValueError(f"`{name}` must be a positive integer; got {value!r}.")
    return operator.index(value)


def _positive_or_open(name: str, value: Any) -> int | None:
    return None if value in (None, -1) else _positive(name, value)


def _require_choice(name: str, value: Any, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"`{name}` must be {' or '.join(map(repr, choices))}; got {value!r}.")


def _for_each_output(name: str, value: Any, count: int) -> list[Any]:
    values = list(value) if isinstance(value, list | tuple) else [value] * count
    if len(values) != count:
        raise PipelineError(f"`{name}` has {len(values)} entries, for {count} outputs.")
    return values


@dataclass(frozen=True)
class DeclaredOutput:
    """What an output must be. None leaves that open."""

    dtype: DALIDataType | None
    ndim: int | None
    layout: str | None


@dataclass
class Settings:
    """Parameters
    ----------
    batch_size
        The most samples in a batch.
    num_threads
        How many worker threads to use. By default, one for each core that the process may use,
        within its container's quota and shared with the other ranks on the machine.
    device_id
        The GPU for "gpu" and "mixed" operators and their outputs. By default, the current one.
    seed
        Fixes every shuffle and random draw. By default, and if negative, it is chosen at random.
    exec_pipelined, prefetch_queue_depth
        Whether to work ahead, and on how many batches. Of a dict of two depths, the larger counts.
        Above 1, a pipeline that runs no Python of yours keeps two more batches if they are small,
        and reads and plans up to 256 batches ahead, within `FEEDLINE_LOOKAHEAD_MB`.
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

    batch_size: int | None = None
    num_threads: int | None = None
    device_id: int | None = None
    seed: int | None = None
    exec_pipelined: bool = True
    prefetch_queue_depth: int | Mapping[str, int] = 2
    exec_async: bool = True
    bytes_per_sample: int = 0
    set_affinity: bool = False
    max_streams: int | None = None
    default_cuda_stream_priority: int | None = None
    _: KW_ONLY
    enable_memory_stats: bool = False
    enable_checkpointing: bool = False
    checkpoint: bytes | str | None = None
    py_num_workers: int = 1
    py_start_method: str = "fork"
    py_callback_pickler: Any = None
    output_dtype: DALIDataType | Sequence[DALIDataType | None] | None = None
    output_ndim: int | Sequence[int | None] | None = None
    output_layout: str | Sequence[str | None] | None = None
    exec_dynamic: bool | None = None
    experimental_exec_dynamic: bool | None = None
    stream_policy: StreamPolicy | None = None
    concurrency: OperatorConcurrency | None = None
    optimize: bool = True
    on_error: str = "raise"

    def __post_init__(self) -> None:
        """Check the values. DALI's old ways to leave one open, such as -1, become None."""
        _require_choice("on_error", self.on_error, "raise", "skip")
        _require_choice("py_start_method", self.py_start_method, "fork", "spawn", "forkserver")
        depth = self.prefetch_queue_depth
        self.exec_separated = isinstance(depth, Mapping)
        self.cpu_queue_size, self.gpu_queue_size = (
            _positive("prefetch_queue_depth", depth[side] if isinstance(depth, Mapping) else depth)
            for side in ("cpu_size", "gpu_size")
        )
        if self.exec_dynamic is None:  # programs ask, to learn whether they may keep a batch
            self.exec_dynamic = self.experimental_exec_dynamic is not False
        self.queue_size = max(self.cpu_queue_size, self.gpu_queue_size)
        self.batch_size = _positive_or_open("batch_size", self.batch_size)
        self.threads = _positive_or_open("num_threads", self.num_threads) or usable_cores()
        self.device_id = None if self.device_id in (CPU_ONLY_DEVICE_ID, -1) else self.device_id
        self.seed = None if self.seed is None or self.seed < 0 else int(self.seed)

    def require_batch_size(self, before: str) -> int:
        if self.batch_size is None:
            raise PipelineError(f"A pipeline needs a `batch_size` before it is {before}.")
        return self.batch_size

    def declared_outputs(self, count: int) -> list[DeclaredOutput]:
        dtypes = _for_each_output("output_dtype", self.output_dtype, count)
        ndims = _for_each_output("output_ndim", self.output_ndim, count)
        layouts = _for_each_output("output_layout", self.output_layout, count)
        return list(map(DeclaredOutput, dtypes, ndims, layouts))
