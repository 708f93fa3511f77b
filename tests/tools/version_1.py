"""The runs behind tests/data/version-1-runs.json, which commit cd2faae wrote with this program.

Each was saved in mid-epoch, and the file has its states and what it read before and after them.
"""

import itertools
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from records import write_recordio
from support import pipeline

from feedline import fn
from feedline.plugin.pytorch import DALIGenericIterator, LastBatchPolicy, Loader

COUNT, BATCH, RANKS = 47, 4, 2
WEIGHTS = [n % 3 for n in range(COUNT)]
READING = {
    "shuffled": {"random_shuffle": True, "initial_fill": 128},
    "padded": {"random_shuffle": True, "pad_last_batch": True, "stick_to_shard": True},
    "after_epoch": {"shuffle_after_epoch": True},
    "weighted": {"weights": WEIGHTS},
}
LOADING = {"train": {}, "drop_last": {}, "weighted": {"weights": WEIGHTS}, "evaluate": {}}
KINDS = "file", "mxnet"


def write_data(folder):
    (folder / "file").write_bytes(b"x")
    for part, numbers in enumerate(np.array_split(np.arange(COUNT), 3)):
        write_recordio(folder / str(part), [(n, b"x") for n in numbers.tolist()])


def numbers(folder, kind, options, batch_size=BATCH, **settings):
    def graph():
        if kind == "file":
            return fn.readers.file(files=[folder / "file"] * COUNT, name="R", **options)[1]
        paths = [[folder / f"{part}.{ending}" for part in range(3)] for ending in ("rec", "idx")]
        return fn.readers.mxnet(path=paths[0], index_path=paths[1], name="R", **options)[1]

    return pipeline(graph, batch_size, **settings)


def sharded(folder, kind, reading, rank, checkpoint=None):
    options = READING[reading] | {"shard_id": rank, "num_shards": RANKS}
    return numbers(
        folder, kind, options, seed=rank, enable_checkpointing=True, checkpoint=checkpoint
    )


def iterator(pipe, policy):
    policy = LastBatchPolicy[policy]
    return DALIGenericIterator(pipe, ["n"], reader_name="R", last_batch_policy=policy)


def flat(batches):
    return [int(n) for batch in batches for n in np.ravel(batch)]


def run(pipe, batches):
    return flat(pipe.run()[0].as_array() for _ in range(batches))


def steps(iterator, count=None):
    return flat(step[0]["n"] for step in itertools.islice(iterator, count))


def _pipeline_run(pipe):
    before = run(pipe, 8)
    return {"before": before, "state": pipe.checkpoint().decode(), "after": run(pipe, 4)}


def _iterator_run(iterator):
    steps(iterator), steps(iterator, 2)
    return {"state": iterator.checkpoints()[0].decode(), "after": steps(iterator)}


def _loader_run(folder, kind, loading, rank):
    options = {"train": loading != "evaluate", "drop_last": loading == "drop_last", "seed": 5}
    pipe = numbers(folder, kind, LOADING[loading] | {"initial_fill": 128})
    loader = Loader(pipe, ["n"], rank=rank, world_size=RANKS, **options)
    list(loader)
    batches = (batch["n"] for batch in loader)
    before = flat(itertools.islice(batches, 2))
    return {"before": before, "state": loader.state_dict(), "after": flat(batches)}


def main(folder):
    write_data(folder)
    runs, ranks = {}, range(RANKS)
    for kind, reading in itertools.product(KINDS, READING):
        pipes = [sharded(folder, kind, reading, rank) for rank in ranks]
        runs[f"pipeline {kind} {reading}"] = list(map(_pipeline_run, pipes))
    for reading, policy in itertools.product(["shuffled", "padded"], ["FILL", "PARTIAL", "DROP"]):
        pipes = [sharded(folder, "file", reading, rank) for rank in ranks]
        runs[f"iterator {reading} {policy}"] = [_iterator_run(iterator(p, policy)) for p in pipes]
    for kind, loading in itertools.product(KINDS, LOADING):
        runs[f"loader {kind} {loading}"] = [_loader_run(folder, kind, loading, r) for r in ranks]
    lines = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in runs.items()]
    Path(sys.argv[1]).write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
