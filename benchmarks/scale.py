"""Start one of 1,024 ranks on 400 million samples, and report its time and memory.

    python scale.py                          exit 1 unless each start needs under 10 s and 1 GB
    python scale.py --formats tar --shards 4000

The 40,000 shards are links to a few files of 10,000 small samples. Each row is a fresh process,
whose time runs from before it imports feedline to its first batch. PyTorch, which only `Loader`
needs, is imported before that, but counts towards the memory. A row is fresh, or resumed from
the state that the fresh one left. With indexes only, the fresh rows start with no counts in the
cache. feedline counts the links to one index once; `--distinct` gives each shard an index of its
own, as a real dataset has, which takes up to 20 GB of disk.
It needs feedline's `test` extra.
"""

import argparse
import io
import json
import os
import pickle
import resource
import shutil
import struct
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

FILES, BATCH, RANK = 2, 256, 700
FORMATS = "tar", "rec", "tfrecord"
MOST_SECONDS, MOST_BYTES = 10, 1e9


def payload(file, number):
    return struct.pack("<qq", file, number) * 8


def write_rec(out, payloads):
    for key, data in enumerate(payloads):
        out.write(struct.pack("<IIIfQQ", 0xCED7230A, 24 + len(data), 0, 0, key, 0) + data)


def write_tar(out, payloads):
    with tarfile.open(fileobj=out, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for key, data in enumerate(payloads):
            for extension, contents in ("jpg", data), ("cls", b"7"):
                member = tarfile.TarInfo(f"{key:09}.{extension}")
                member.size = len(contents)
                archive.addfile(member, io.BytesIO(contents))


def write_tfrecord(out, payloads):
    import google_crc32c

    def checked(data):
        crc = google_crc32c.value(data)
        return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    def field(number, data):  # of 128 bytes or more
        return bytes([number << 3 | 2, len(data) & 127 | 128, len(data) >> 7]) + data

    for data in payloads:
        example = field(1, field(1, b"\n\x01x" + field(2, field(1, field(1, data)))))
        out.write(checked(struct.pack("<Q", len(example))) + checked(example))


def prepare(folder, kind, args):
    folder.mkdir()
    write = {"tar": write_tar, "rec": write_rec, "tfrecord": write_tfrecord}[kind]
    for shard in range(args.shards):
        if shard >= FILES:
            os.link(folder / f"{shard % FILES:05}.{kind}", folder / f"{shard:05}.{kind}")
            continue
        with open(folder / f"{shard:05}.{kind}", "wb") as out:
            write(out, (payload(shard, number) for number in range(args.samples)))
    command = [sys.executable, "-m", "feedline", "index", folder]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    for index in folder.glob("*.idx") if args.distinct else ():
        text = index.read_bytes()
        index.unlink()
        index.write_bytes(text)


def batches_of(case, saved):
    """Return an iterator over each batch's payloads and names, and a function for its state."""
    import feedline
    from feedline import fn

    kind, ranks = case["kind"], case["ranks"]
    paths = f"{case['folder']}/{{00000..{case['shards'] - 1:05}}}.{kind}"
    indexes = None if case["counts"] == "manifest" else case["folder"]

    @feedline.pipeline_def(batch_size=BATCH, num_threads=2, device_id=None, seed=1)
    def read(**options):
        if kind == "tar":
            return fn.readers.webdataset(
                paths=paths, index_paths=indexes, ext=["jpg", "cls"], **options
            )[0]
        if kind == "rec":
            return fn.readers.mxnet(path=paths, index_path=indexes, **options)[0]
        features = {"x": feedline.tfrecord.FixedLenFeature((), feedline.tfrecord.string, "")}
        return fn.readers.tfrecord(path=paths, index_path=indexes, features=features, **options)[
            "x"
        ]

    if case["through"] == "Loader":
        from feedline.plugin.pytorch import Loader

        place = {"rank": RANK % ranks, "world_size": ranks}
        loader = Loader(read(), ["data"], train=True, sample_ids="number", **place)
        if saved:
            loader.load_state_dict(saved)
        return ((batch["data"], batch["sample_id"]) for batch in loader), loader.state_dict
    shard = {"shard_id": RANK % ranks, "num_shards": ranks, "random_shuffle": True}
    pipe = read(enable_checkpointing=True, checkpoint=saved, **shard)
    return ((pipe.run()[0].as_array(), None) for _ in iter(int, 1)), pipe.checkpoint


def peak_memory():
    status = Path("/proc/self/status")  # Linux's `ru_maxrss` takes over the parent's
    if status.exists():
        return 1024 * int(status.read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(case):
    import numpy as np

    if case["through"] == "Loader":
        import torch  # noqa: F401
    state = Path(case["state"])
    saved = pickle.loads(state.read_bytes()) if case["start"] == "resumed" else None
    began, spent = time.perf_counter(), time.process_time()
    batches, state_of = batches_of(case, saved and saved["state"])
    data, numbers = next(batches)
    found = {"seconds": time.perf_counter() - began, "cpu": time.process_time() - spent}
    found["first"] = peak_memory()
    if saved and not np.array_equal(np.stack(list(data)), saved["next"]):
        sys.exit("The resumed run did not go on where the first had stopped.")
    began = time.perf_counter()
    for _ in range(case["steps"]):
        data, numbers = next(batches)
    found["rate"] = case["steps"] * BATCH / (time.perf_counter() - began)
    for sample, number in zip(data, numbers, strict=True) if numbers is not None else ():
        shard, record = divmod(int(number), case["samples"])
        if np.asarray(sample).tobytes() != payload(shard % FILES, record):
            sys.exit(f"Sample {number} has another's bytes.")
    kept = state_of()
    state.write_bytes(pickle.dumps({"state": kept, "next": np.stack(list(next(batches)[0]))}))
    return found | {"later": peak_memory()}


def run(case):
    output = subprocess.check_output([sys.executable, __file__, "--child", json.dumps(case)])
    return json.loads(output)


def rows(root, kind, args):
    folder = root / kind
    prepare(folder, kind, args)
    common = vars(args) | {"kind": kind, "folder": str(folder), "state": str(root / "state")}
    # This compiles the kernels, if they are not in the cache yet.
    run(common | {"counts": "manifest", "through": "shard_id", "start": "fresh", "shards": FILES})
    for counts in "manifest", "indexes":
        for through in "Loader", "shard_id":
            if counts == "indexes":  # new times make the cache's counts useless
                (folder / "feedline-manifest.json").unlink(missing_ok=True)
                for shard in range(FILES):
                    os.utime(folder / f"{shard:05}.{kind}")
            for start in "fresh", "resumed":
                case = {"counts": counts, "through": through, "start": start}
                steps = args.steps if start == "fresh" else args.steps // 10 + 1
                yield case.values(), run(common | case | {"steps": steps})
    shutil.rmtree(folder)


def main():
    if sys.argv[1:2] == ["--child"]:
        print(json.dumps(measure(json.loads(sys.argv[2]))))
        return 0
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    parser.add_argument("--shards", type=int, default=40_000)
    parser.add_argument("--samples", type=int, default=10_000, help="in each shard")
    parser.add_argument("--ranks", type=int, default=1024)
    parser.add_argument("--steps", type=int, default=400, help="a resumed row takes a tenth")
    parser.add_argument("--distinct", action="store_true", help="copy the indexes, not link them")
    args, has_failed = parser.parse_args(), False
    print(f"{'':38}first batch     CPU  memory  after the steps  samples/s")
    with tempfile.TemporaryDirectory() as root:
        for kind in args.formats:
            for names, row in rows(Path(root), kind, args):
                has_failed |= row["seconds"] > MOST_SECONDS or row["later"] > MOST_BYTES
                print(
                    "".join(f"{name:10}" for name in (kind, *names)),
                    f"{row['seconds']:6.1f} s {row['cpu']:5.1f} s {row['first'] / 1e6:4.0f} MB",
                    f"{row['later'] / 1e6:13.0f} MB {row['rate']:10,.0f}",
                    flush=True,
                )
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
