"""Stateful loading, with torchdata's nodes and PyTorch's distributed checkpoints."""

import itertools
import json
import sys

import pytest
from numbered import numbers
from support import pipeline
from torch.distributed import checkpoint
from torchdata import nodes
from two_ranks import meet_in_a_file, run_ranks

from feedline import fn
from feedline.plugin.pytorch import Loader


def loader(batch_size):
    pipe = pipeline(lambda: (numbers(16), fn.random.uniform()), batch_size, seed=None)
    return Loader(pipe, train=True)


def wrapped(batch_size, prefetches=False):
    node = nodes.IterableWrapper(loader(batch_size))
    return nodes.Loader(nodes.Prefetcher(node, 2) if prefetches else node)


def take(epochs, count):
    batches = itertools.islice(itertools.chain.from_iterable(itertools.repeat(epochs)), count)
    return [list(zip(n.tolist(), draws.tolist(), strict=True)) for n, draws in batches]


@pytest.mark.parametrize("prefetches", [False, True])
@pytest.mark.parametrize("taken", [0, 1, 3, 4, 5, 8])
def test_nodes_resume(taken, prefetches):
    first, second = wrapped(4, prefetches), wrapped(4, prefetches)
    before = take(first, taken)
    second.load_state_dict(first.state_dict())
    assert before + take(second, 12 - taken) == take(loader(4), 12)


def test_one_process_resumes_the_checkpoint_of_two(tmp_path):
    ranks = run_ranks(__file__, tmp_path, {"WORLD_SIZE": "2"}, ["RANK"])
    whole = take(loader(4), 12)
    assert [a + b for a, b in zip(*ranks, strict=True)] == json.loads(json.dumps(whole[:6]))
    resumed = loader(4)
    checkpoint.load({"loader": resumed}, checkpoint_id=tmp_path / "saved")
    assert take(resumed, 6) == whole[6:]


if __name__ == "__main__":
    plain, through_nodes = loader(2), wrapped(2)
    meet_in_a_file("RANK")
    taken = take(plain, 6)
    assert take(through_nodes, 6) == taken
    checkpoint.save({"loader": plain}, checkpoint_id="saved")
    json.dump(taken, sys.stdout)
