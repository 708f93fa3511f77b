"""Accelerate prepares, saves, loads and skips a loader, on two ranks."""

import itertools
import json
import sys

import torch
from accelerate import Accelerator
from numbered import numbers
from support import pipeline
from two_ranks import meet_in_a_file, run_ranks

from feedline import fn
from feedline.plugin.pytorch import Loader


def loader(batch_size):
    pipe = pipeline(lambda: (numbers(24), fn.random.uniform()), batch_size, seed=None)
    return Loader(pipe, ["n", "draw"], train=True)


def listed(batches):
    return [list(zip(b["n"].tolist(), b["draw"].tolist(), strict=True)) for b in batches]


def prepared(is_registered=True):
    accelerator, model = Accelerator(cpu=True), torch.nn.Linear(1, 1)
    _, batches = accelerator.prepare(model, loader(2))
    if is_registered:
        accelerator.register_for_checkpointing(batches)
    return accelerator, batches


def ways_to_resume():
    accelerator, batches = prepared()
    list(batches)
    list(itertools.islice(batches, 2))
    accelerator.save_state("saved")
    accelerator.wait_for_everyone()
    for loads, skips in [(True, False), (True, True), (False, True)]:
        accelerator, batches = prepared(loads)
        accelerator.load_state("saved") if loads else batches.set_epoch(1)
        rest = accelerator.skip_first_batches(batches, 2) if skips else batches
        assert len(rest) == 6 - 2 * skips
        yield listed(rest) + listed(batches)


def test_every_way_to_resume_gives_the_run_of_one_process(tmp_path):
    job = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1"}
    ranks = run_ranks(__file__, tmp_path, job, ["RANK", "LOCAL_RANK"])
    alone = loader(4)
    wanted = json.loads(json.dumps(listed(itertools.chain(alone, alone, alone))[8:]))
    assert len(ranks[0]) == 3
    for first, second in zip(*ranks, strict=True):
        assert [a + b for a, b in zip(first, second, strict=True)] == wanted


if __name__ == "__main__":
    meet_in_a_file("RANK")
    json.dump(list(ways_to_resume()), sys.stdout)
