"""What the environment says of the other processes that were started together with this one."""

import glob
import os
import re
import sys
from typing import NamedTuple

_MPI = (  # the names of the world's size, the machine's share of it, and the local rank
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
    ("MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_RANK"),
    ("PMI_SIZE", "MPI_LOCALNRANKS", "MPI_LOCALRANKID"),
)
_INTERACTIVE_STEP = "4294967290", "-6"  # the shell of `salloc`


class Launch(NamedTuple):
    evidence: str = ""  # for messages
    world_size: int = 1
    local_size: int = 1  # of the ranks on this machine, this one included
    local_rank: int | None = None
    is_parent: bool = False  # whether the launcher is the process that started this one


def number_in(*names: str) -> int | None:
    """Return the first of these variables that holds a count."""
    values = (os.environ.get(name, "") for name in names)
    return next((int(value) for value in values if value.isdecimal()), None)


def process_group() -> tuple[int, int] | None:
    """Return the rank and the world size of `torch.distributed`, once it has them."""
    torch = sys.modules.get("torch.distributed")
    if torch and torch.is_available() and torch.is_initialized():
        return torch.get_rank(), torch.get_world_size()
    return None


def _likely_local_size(world_size: int) -> int:
    """Lightning and `spawn` do not say. Ranks that meet on the loopback interface are all here."""
    if os.environ.get("MASTER_ADDR") in ("127.0.0.1", "localhost", "::1"):
        return world_size
    shown = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = glob.glob("/dev/nvidia[0-9]*") if shown is None else shown.split(",")
    return min(max(len(gpus), 1), world_size)


def _slurm_local_size() -> int | None:
    """A list such as "4(x2),3" gives the tasks of each node."""
    listed = os.environ.get("SLURM_STEP_TASKS_PER_NODE") or os.environ.get("SLURM_TASKS_PER_NODE")
    node = number_in("SLURM_NODEID") or 0
    for tasks, nodes in re.findall(r"(\d+)(?:\(x(\d+)\))?", listed or ""):
        if (node := node - int(nodes or 1)) < 0:
            return int(tasks)
    return number_in("SLURM_NTASKS_PER_NODE")


def _slurm() -> Launch | None:
    """An allocation's shell and a batch script are told the count of tasks, but are not tasks."""
    step = os.environ.get("SLURM_STEP_ID")
    is_script = step is None and os.environ.get("ENVIRONMENT") == "BATCH"
    if is_script or step in _INTERACTIVE_STEP or "SLURM_PROCID" not in os.environ:
        return None
    size = number_in("SLURM_STEP_NUM_TASKS", "SLURM_NTASKS") or 1
    local_size = _slurm_local_size() or -(-size // (number_in("SLURM_NNODES") or 1))
    if size == 1:
        return None
    return Launch(f"SLURM_NTASKS={size}", size, min(local_size, size), number_in("SLURM_LOCALID"))


def _mpi() -> Launch | None:
    for world, local, rank in _MPI:
        if size := number_in(world):
            local_size = number_in(local) or _likely_local_size(size)
            return Launch(f"{world}={size}", size, local_size, number_in(rank))
    return None


def launch() -> Launch:
    """Launchers nest, as torchrun does under SLURM, and the innermost knows best."""
    outer = _slurm() or _mpi() or Launch()
    size = number_in("WORLD_SIZE") or (process_group() or (0, 0))[1]
    local_size, local_rank = number_in("LOCAL_WORLD_SIZE"), number_in("LOCAL_RANK")
    if not local_size and size in (0, outer.world_size):  # a script has copied the outer one's
        return outer if local_rank is None else outer._replace(local_rank=local_rank)
    size = size or local_size or 1
    local_size = local_size or _likely_local_size(size)
    return Launch(f"WORLD_SIZE={size}", size, local_size, local_rank, is_parent=True)
