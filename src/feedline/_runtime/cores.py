"""How many cores are this process's to use: its share of what the machine or container has."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from feedline._runtime.launchers import Launch, launch, number_in

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_INIT = 1  # the process whose cores are the whole machine's, or the container's


def _allowed(process: int) -> int:
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    try:
        return len(os.sched_getaffinity(process))
    except OSError:  # it is gone, or hidden
        return os.cpu_count() or 1


def _limit_files() -> Iterator[list[Path]]:
    """Yield what holds the quota and its period, for the process's group and each above it."""
    for line in _OWN_GROUPS.read_text(errors="replace").splitlines():
        _, controllers, name = line.split(":", 2)
        group = PurePosixPath(name.lstrip("/"))
        for folder in (group, *group.parents):  # a container sees its own group as the root
            if not controllers:
                yield [_GROUPS / folder / "cpu.max"]
            elif "cpu" in controllers.split(","):
                place = _GROUPS / "cpu" / folder
                yield [place / "cpu.cfs_quota_us", place / "cpu.cfs_period_us"]


def _quota() -> float:
    """Return the cores' worth of time that control groups allow."""
    least = math.inf
    with contextlib.suppress(OSError, ValueError):
        for files in _limit_files():
            with contextlib.suppress(OSError, ValueError):  # "max" is no limit, and nor is -1
                quota, period = map(int, " ".join(file.read_text() for file in files).split())
                least = min(least, quota / period) if quota > 0 else least
    return least


def _shared(ranks: Launch, own: int) -> int:
    """Return the cores of all the local ranks, which exceed its `own` if each rank is pinned."""
    launchers = _allowed(os.getppid() if ranks.is_parent else _INIT)
    return max(own, min(launchers, number_in("SLURM_CPUS_ON_NODE") or launchers))


def usable_cores() -> int:
    own, ranks = _allowed(0), launch()
    share = min(_shared(ranks, own), _quota()) / ranks.local_size
    return min(own, math.ceil(share))
