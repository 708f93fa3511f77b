"""The plain loader for PyTorch."""

import inspect
import os
from collections.abc import Sequence
from typing import Any

import torch

from feedline._core.errors import PipelineError
from feedline._datasets.skipping import Skipped
from feedline._frontends.graph.tensors import TensorList
from feedline._frontends.iterators.loader import BaseLoader, by_name
from feedline._frontends.iterators.named import SAMPLE_ID, check_sample_ids, ids_of
from feedline._frontends.iterators.pytorch import as_tensor
from feedline._frontends.iterators.shards import Shard
from feedline._frontends.pipeline.pipeline import Pipeline


def _place(rank: int | None, world_size: int | None) -> tuple[int, int]:
    if rank is None and world_size is None:
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            return torch.distributed.get_rank(), torch.distributed.get_world_size()
        if os.environ.get("WORLD_SIZE", "1") != "1":  # every process would read the same samples
            raise PipelineError(
                "This is one of several processes: call `torch.distributed.init_process_group` "
                "before making a Loader, or give it `rank` and `world_size`."
            )
        return 0, 1
    if rank is None or world_size is None or not 0 <= rank < world_size:
        raise PipelineError(f"Give a `rank` below a `world_size`; got {rank} and {world_size}.")
    return rank, world_size


def _own_device(pipeline: Pipeline) -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    if pipeline.device_id is not None:
        return torch.device("cuda", pipeline.device_id)
    if "LOCAL_RANK" in os.environ:  # some launchers show each process only its own GPU
        return torch.device("cuda", int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    return torch.device("cuda", torch.cuda.current_device())


class Loader(BaseLoader):
    """Yields a dict of tensors for each batch of this rank's shard. Each loop is one epoch.

    Parameters
    ----------
    pipeline
        It is copied and not run. The loader shards and shuffles for its readers, in step.
    rank, world_size
        Which of how many shards to read. By default they are those of `torch.distributed`.
    device
        Where the tensors go. By default it is the pipeline's `device_id`, or else the GPU of this
        process's local rank, or the CPU if there is no GPU.
    sample_ids
        With "name" or "number", each dict also has the entry "sample_id": a NumPy array.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        names: Sequence[str],
        *,
        train: bool,
        drop_last: bool = False,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        device: torch.device | str | int | None = None,
        sample_ids: str | None = None,
    ) -> None:
        self.rank, self.world_size = _place(rank, world_size)
        super().__init__(pipeline, names, train, drop_last, seed, self.world_size)
        self.device = _own_device(pipeline) if device is None else torch.device(device)
        check_sample_ids(sample_ids, self._names)
        self._original, self._sample_ids = pipeline, sample_ids
        self._open()

    def _open(self) -> None:
        gpu = self.device.index if self.device.type == "cuda" else self._original.device_id
        self._shard = Shard(
            self._original, self._division, self.rank, self._pipeline_seed, device_id=gpu
        )
        self._dataset = self._shard.dataset

    @property
    def samples(self) -> int:
        """The size of the dataset, over all the ranks."""
        return self._shard.samples

    @property
    def skipped(self) -> list[Skipped]:
        """The samples that `on_error="skip"` has left out on this rank."""
        return self._shard.pipeline.skipped

    def __len__(self) -> int:
        return self._division.steps(self.samples, self.rank)

    def _batch(self, epoch: int, step: int) -> dict[str, Any]:
        outputs, kept = self._shard.batch(epoch, step)

        def convert(output: TensorList) -> torch.Tensor:
            return as_tensor(output, self._shard.pipeline)[kept].to(self.device)

        ids = {SAMPLE_ID: ids_of(outputs, self._sample_ids)[kept]} if self._sample_ids else {}
        return by_name(self._names, outputs, convert) | ids


Loader.__doc__ = f"{inspect.getdoc(Loader)}\n{inspect.getdoc(BaseLoader)}"
