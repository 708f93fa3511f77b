"""Finds a process's rank and GPU. That waits until they are needed, as Lightning sets them late."""

import torch

from feedline._core.errors import PipelineError
from feedline._runtime.launchers import launch, process_group


def checked_rank(rank: int | None, world_size: int | None) -> tuple[int, int] | None:
    if rank is None and world_size is None:
        return None
    if rank is None or world_size is None or not 0 <= rank < world_size:
        raise PipelineError(f"Give a `rank` below a `world_size`; got {rank} and {world_size}.")
    return rank, world_size


def own_rank() -> tuple[int, int]:
    """Return the rank and the world size. A guess could give every process the same samples."""
    if found := process_group():
        return found
    if (started := launch()).world_size > 1:
        raise PipelineError(
            f"This is one of several processes ({started.evidence}), and the Loader does not know "
            "which samples are its own. Call `torch.distributed.init_process_group` before a loop "
            "or `len`, or give it `rank` and `world_size`. For all the samples, those are 0 and 1."
        )
    return 0, 1


def own_device(device_id: int | None) -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    if device_id is not None:
        return torch.device("cuda", device_id)
    # A program that has chosen a GPU knows best, but asking would start CUDA before a fork.
    chosen = torch.cuda.current_device() if torch.cuda.is_initialized() else 0
    # Some launchers show each process only its own GPU.
    return torch.device("cuda", chosen or (launch().local_rank or 0) % torch.cuda.device_count())
