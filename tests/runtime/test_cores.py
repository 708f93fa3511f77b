"""The default thread count is this process's share of the machine."""

import os

import pytest

from feedline import Pipeline
from feedline._runtime import cores

SRUN = "SLURM_PROCID=0 SLURM_STEP_ID=0 SLURM_NTASKS=4 SLURM_NNODES=1"
TORCHRUN = "WORLD_SIZE=8 LOCAL_WORLD_SIZE=4"


@pytest.fixture
def threads(monkeypatch, tmp_path):
    """Return the count on a machine of 64 cores, of which this process and its parent have some."""

    def count(variables="", own=64, parent=64, groups="", files=()):
        allowed = {os.getppid(): parent, 1: 64, 0: own}
        monkeypatch.setattr(os, "sched_getaffinity", lambda p: range(allowed[p]), raising=False)
        for pair in variables.split():
            monkeypatch.setenv(*pair.split("="))
        for name, text in {"own": groups, **dict(files)}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        monkeypatch.setattr(cores, "_OWN_GROUPS", tmp_path / "own")
        monkeypatch.setattr(cores, "_GROUPS", tmp_path)
        return Pipeline().num_threads

    return count


@pytest.mark.parametrize(
    ("variables", "own", "parent", "wanted"),
    [
        ("", 64, 64, 64),
        ("", 6, 64, 6),
        (TORCHRUN, 64, 64, 16),
        (TORCHRUN, 16, 64, 16),  # pinned to its own cores
        (TORCHRUN, 32, 64, 16),  # to a socket
        (TORCHRUN, 16, 16, 4),  # the whole job is
        (TORCHRUN, 2, 2, 1),
        (f"{TORCHRUN} SLURM_PROCID=0 SLURM_NTASKS=2 SLURM_CPUS_ON_NODE=32", 32, 32, 8),
        ("WORLD_SIZE=2 MASTER_ADDR=127.0.0.1", 64, 64, 32),
        ("WORLD_SIZE=16 MASTER_ADDR=head CUDA_VISIBLE_DEVICES=0,1,2,3", 64, 64, 16),
        (f"{SRUN} SLURM_CPUS_ON_NODE=32", 8, 8, 8),
        (f"{SRUN} SLURM_CPUS_ON_NODE=32 WORLD_SIZE=4", 8, 8, 8),
        (f"{SRUN} SLURM_CPUS_ON_NODE=32", 32, 32, 8),
        (f"{SRUN} SLURM_STEP_TASKS_PER_NODE=1(x2),2 SLURM_NODEID=2", 64, 64, 32),
        (f"{SRUN} SLURM_STEP_NUM_TASKS=1", 64, 64, 64),
        (f"{SRUN} SLURM_STEP_ID=4294967290", 64, 64, 64),
        ("SLURM_NTASKS=4", 64, 64, 64),
        ("SLURM_PROCID=0 SLURM_NTASKS=4 ENVIRONMENT=BATCH", 64, 64, 64),
        ("OMPI_COMM_WORLD_SIZE=16 OMPI_COMM_WORLD_LOCAL_SIZE=8", 64, 64, 8),
        ("PMI_SIZE=16 MPI_LOCALNRANKS=8", 8, 8, 8),
        ("WORLD_SIZE= LOCAL_WORLD_SIZE=auto", 64, 64, 64),
    ],
)
def test_ranks_share_the_cores(threads, variables, own, parent, wanted):
    assert threads(variables, own, parent) == wanted


def first_version(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "1000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "alone", "of_four"),
    [
        ("0::/", {"cpu.max": "max 100000\n"}, 64, 16),
        ("0::/", {"cpu.max": "50000 100000\n"}, 1, 1),
        ("0::/pod/box", {"pod/cpu.max": "7500 1000\n", "pod/box/cpu.max": "9000 1000\n"}, 8, 2),
        ("3:cpuset:/\n2:cpu,cpuacct:/docker/1f\n0::/", first_version("cpu", 12000), 12, 3),
        ("2:cpu:/job", first_version("cpu", -1) | first_version("cpu/job", 4000), 4, 1),
        ("2:cpu:/", first_version("cpu", -1), 64, 16),
    ],
)
def test_a_containers_quota(threads, groups, files, alone, of_four):
    assert threads(groups=groups, files=files) == alone
    assert threads(TORCHRUN, groups=groups, files=files) == of_four
