"""Runs a file as two ranks, as a launcher would."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch


def run_ranks(program, folder, variables, rank_variables):
    """Return what each rank printed last, as JSON."""
    loopback = [name for _, name in socket.if_nameindex() if name in ("lo", "lo0")]
    if not loopback:
        pytest.skip("the loopback interface has no name to give to gloo")
    shared = {**os.environ, **variables, "PYTHONPATH": os.pathsep.join(sys.path)}
    shared |= {"GLOO_SOCKET_IFNAME": loopback[0], "CUDA_VISIBLE_DEVICES": ""}
    ranks = []
    for rank in "01":
        with open(folder / f"{rank}.out", "w") as output:
            own = shared | dict.fromkeys(rank_variables, rank)
            ranks.append(
                subprocess.Popen([sys.executable, program], cwd=folder, env=own, stdout=output)
            )
    try:
        assert [rank.wait(300) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    return [json.loads((folder / f"{rank}.out").read_text().splitlines()[-1]) for rank in "01"]


def meet_in_a_file(rank_variable):
    """Torch's own store listens on every interface."""
    place, rank = Path("meeting").absolute().as_uri(), int(os.environ[rank_variable])
    torch.distributed.init_process_group("gloo", place, rank=rank, world_size=2)
