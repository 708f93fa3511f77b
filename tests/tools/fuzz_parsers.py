"""Feeds mutated input to the other parsers: `python tests/tools/fuzz_parsers.py COUNT [SEED]`.

Each input must be read, or refused with a PipelineError. Set FEEDLINE_CHECK_BOUNDS=1, so that a
stray access stops the process.
"""

import json
import logging
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from fuzzing import mutated
from records import example, write_recordio, write_tar, write_tfrecord
from support import pipeline

from feedline import Pipeline, PipelineError, fn, tfrecord
from feedline._datasets.recordio.index import FRAMING as RECORDIO
from feedline._datasets.records.scanning import scan
from feedline._datasets.tfrecord.index import FRAMING as TFRECORD
from feedline._datasets.webdataset.index import index_text
from feedline._frontends.pipeline import checkpoint

FEATURES = {
    "text": tfrecord.FixedLenFeature((), tfrecord.string, ""),
    "ints": tfrecord.VarLenFeature(tfrecord.int64, 0),
    "floats": tfrecord.FixedLenFeature([2], tfrecord.float32, 0.0),
}
EXAMPLE = example({"text": b"words", "ints": [1, -2, 300], "other": b"", "floats": [0.5, 2.0]})
AT_ONCE = {"prefetch_queue_depth": 1, "exec_async": False, "num_threads": 1}


def record_files(folder, name):
    """Return the arguments of a small file of each format, and a graph that reads it."""
    recordio = write_recordio(folder / f"{name}-a", [([1, 2], b"payload"), (3, b"x")])
    records = write_tfrecord(folder / f"{name}-b", [EXAMPLE] * 2)
    return (
        (recordio, lambda: fn.readers.mxnet(**recordio)),
        (records, lambda: tuple(fn.readers.tfrecord(**records, features=FEATURES).values())),
    )


def overwriting(files, graph, repair=bytes):
    """Return a target that changes a file under a running reader, keeping its size."""
    path, pipe = Path(files["path"]), pipeline(graph, **AT_ONCE)
    original = path.read_bytes()
    pipe.build()

    def attempt(random):
        path.write_bytes(repair(mutated(original, random).ljust(len(original))[: len(original)]))
        return pipe.run()

    return attempt


def with_checksums(data):
    """Frame the two halves anew, so that the damage gets as far as the Example's parser."""
    with tempfile.TemporaryDirectory() as folder:
        bodies = [data[start + 12 :][: len(EXAMPLE)] for start in (0, len(data) // 2)]
        return Path(write_tfrecord(Path(folder, "set"), bodies)["path"]).read_bytes()


def rebuilding(path, graph, **settings):
    """Return a target that changes an index or a list, and then builds a reader."""
    original = Path(path).read_bytes()

    def attempt(random):
        Path(path).write_bytes(mutated(original, random))
        pipeline(graph, **AT_ONCE, **settings).run()

    return attempt


def tar_targets(folder):
    members = dict.fromkeys(["0.a", "0.b", "é/1.a", "é/1.b"], b"data")
    path, other = (str(write_tar(folder / name, members)) for name in ("a.tar", "b.tar"))
    (index := folder / "b.idx").write_bytes(index_text(other))

    def graph(**files):
        return lambda: tuple(fn.readers.webdataset(ext=["a", "b"], **files))

    yield "tar scan", rebuilding(path, graph(paths=path), on_error="skip")
    yield "tar index", rebuilding(index, graph(paths=other, index_paths=index), on_error="skip")


def scanning(files, kind):
    original = Path(files["path"]).read_bytes()

    def attempt(random):
        Path(files["path"]).write_bytes(mutated(original, random))
        assert scan(files["path"], kind)[-1] <= os.path.getsize(files["path"])

    return attempt


def serialized():
    original = (Path(__file__).parents[1] / "data" / "model.dali").read_bytes()
    return lambda random: Pipeline.deserialize(mutated(original, random))


def checkpoints(graph):
    original = pipeline(graph, enable_checkpointing=True).checkpoint()
    odd = [None, -1, 1 << 70, 1 << 40, 0.5, "", [], {}, [[0, 0, True]], {"size": None}]

    def attempt(random):
        stored = mutated(original, random)
        if random.random() < 0.5:  # a wrong field under a right checksum
            fields = json.loads(original)
            del fields["checksum"]
            fields[list(fields)[random.integers(len(fields))]] = odd[random.integers(len(odd))]
            stored = json.dumps(fields | {"checksum": checkpoint._checksum(fields)})
        pipeline(graph, checkpoint=stored, **AT_ONCE).run()

    return attempt


def targets(folder):
    for name, found in zip(("RecordIO", "TFRecord"), record_files(folder, "data"), strict=True):
        yield name, overwriting(*found)
    yield "Example", overwriting(*record_files(folder, "example")[1], with_checksums)
    indexed, scanned = record_files(folder, "index"), record_files(folder, "scan")
    for place, kind in enumerate((RECORDIO, TFRECORD)):
        yield f"{kind.name} index", rebuilding(indexed[place][0]["index_path"], indexed[place][1])
        yield f"{kind.name} scan", scanning(scanned[place][0], kind)
    yield from tar_targets(folder)
    (folder / "a b").write_text("file")
    (folder / "list").write_text("a b 12\r\n\na b -3\n")
    yield (
        "file list",
        rebuilding(folder / "list", lambda: fn.readers.file(file_list=folder / "list")),
    )
    yield "serialized pipeline", serialized()
    yield "checkpoint", checkpoints(record_files(folder, "checkpoint")[0][1])


def main(count, seed=0):
    logging.disable()
    with tempfile.TemporaryDirectory() as folder:
        for name, attempt in targets(Path(folder)):
            random, refused = np.random.default_rng(seed), 0
            for _ in range(count):
                try:
                    attempt(random)
                except PipelineError:
                    refused += 1
            print(f"{name}: {count - refused} read, {refused} refused", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
