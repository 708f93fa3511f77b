"""Two processes train the example together."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "torch_resnet.py"


def test_the_loss_falls_and_the_ranks_cover_the_data(tmp_path):
    pytest.importorskip("torch")
    loopback = [name for _, name in socket.if_nameindex() if name in ("lo", "lo0")]
    if not loopback:
        pytest.skip("the loopback interface has no name to give to gloo")
    # The processes meet in files. Torch's own store listens on every interface, and asks the DNS.
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-conf=store_type=file", "--local-addr=127.0.0.1"]
    torchrun += [f"--rdzv-endpoint={tmp_path / 'agent'}", "--rdzv-id=test"]
    settings = {"GLOO_SOCKET_IFNAME": loopback[0], "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"}
    done = subprocess.run(
        [*torchrun, EXAMPLE, "--meet-at", (tmp_path / "ranks").as_uri()],
        env={**os.environ, **settings, "CUDA_VISIBLE_DEVICES": ""},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    epochs = re.findall(r"loss (\S+) on (\d+) pictures; (\d+) of (\d+) right", done.stdout)
    losses, seen, right, tested = (list(map(float, c)) for c in zip(*epochs, strict=True))
    assert (seen, tested) == ([201] * 4, [45] * 4)
    assert losses[-1] < losses[0] / 2
    assert right[-1] > 35
