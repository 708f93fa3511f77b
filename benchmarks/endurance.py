"""Checks of long runs and large datasets, which are too slow for the test suite.

    python endurance.py PHOTOS soak [--minutes 20]   1% damaged files, skipped; memory; SIGKILL
    python endurance.py PHOTOS scale                 readers over 1.4 and 14 million records
    python endurance.py PHOTOS start                 the first batch, with and without the cache

It needs Linux, and exits 1 if a sample is lost or a resumed run differs.
"""

import argparse
import hashlib
import logging
import os
import random
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import race_data
from race_workloads import IMAGENET, WORKLOADS

BATCH, KILLS = 128, 20


def child(*arguments, **options):
    command = [sys.executable, __file__, "--child", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def memory(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) // 1024


def training(folder, **settings):
    from feedline import fn, pipeline_def

    logging.disable()

    @pipeline_def(batch_size=BATCH, seed=1, on_error="skip", enable_checkpointing=True)
    def graph():
        jpeg, number = fn.readers.file(
            files=sorted(Path(folder).glob("*.jpg")), random_shuffle=True
        )
        image = fn.resize(fn.decoders.image_random_crop(jpeg), size=(224, 224))
        return fn.crop_mirror_normalize(image, mirror=fn.random.coin_flip(), **IMAGENET), number

    return graph(**settings)


def write_damaged_copy(root, folder):
    """Return the numbers of the files that were left whole."""
    sources, damaged = sorted(root.glob("photos/*/*")), range(7, 8 * BATCH, 100)
    for number in range(8 * BATCH):
        data = sources[number % len(sources)].read_bytes()
        forms = data[: len(data) * 3 // 4], b"", b"<html>", data[:-4000] + bytes(3998) + data[-2:]
        (folder / f"{number:04}.jpg").write_bytes(
            forms[number // 100 % 4] if number in damaged else data
        )
    return set(range(8 * BATCH)).difference(damaged)


def resume_and_print(folder):
    """Print each batch's number and hash, saving a checkpoint after every third."""
    saved = Path(folder, "checkpoint")
    start, _, stored = saved.read_bytes().partition(b" ") if saved.exists() else (0, 0, None)
    pipe = training(folder, checkpoint=stored, num_threads=random.randint(1, 4))
    for step in range(int(start), 1 << 30):
        digest = hashlib.sha256(b"".join(batch.as_array().data for batch in pipe.run()))
        os.write(1, f"{step} {digest.hexdigest()}\n".encode())
        if step % 3 == 0:
            saved.with_suffix(".new").write_bytes(b"%d %s" % (step + 1, pipe.checkpoint()))
            saved.with_suffix(".new").replace(saved)


def kill_and_resume(folder):
    seen = []
    for _ in range(KILLS):
        with child("resume_and_print", folder) as process:
            seen.append(process.stdout.readline())
            time.sleep(random.uniform(0, 3))
            process.kill()
            seen += process.stdout
    Path(folder, "checkpoint").unlink()
    with child("resume_and_print", folder) as process:
        last = max(int(line.split()[0]) for line in seen)
        unbroken = {process.stdout.readline() for _ in range(last + 1)}
        process.kill()
    print(f"{KILLS} kills over {last + 1} batches: {len(set(seen) - unbroken)} differ")
    return set(seen) == unbroken


def soak(root, args):
    with tempfile.TemporaryDirectory() as folder:
        good, pipe = write_damaged_copy(root, Path(folder)), training(folder)
        began, sizes = time.monotonic(), []
        while time.monotonic() - began < 60 * args.minutes or len(sizes) < 20:
            numbers = np.concatenate([pipe.run()[1].as_array().copy() for _ in range(8)])
            if set(numbers.ravel().tolist()) != good:
                sys.exit(f"epoch {len(sizes)} does not have exactly the good samples")
            sizes.append(memory("VmRSS"))
            time.sleep(args.pause)
        tenths = [max(part) for part in np.array_split(sizes, 10)]
        print(f"{len(sizes)} whole epochs, {len(pipe.skipped)} files skipped")
        print("most resident MB in each tenth of the run:", *tenths, flush=True)
        sys.exit(not kill_and_resume(folder))


def build_reader(kind, folder):
    began = time.perf_counter()
    from feedline import fn, pipeline_def, tfrecord

    features = {"label": tfrecord.FixedLenFeature([1], tfrecord.int64, -1)}
    options = {"random_shuffle": True, "name": "reader"}
    readers = {
        "mxnet": lambda: fn.readers.mxnet(
            path=f"{folder}/a.rec", index_path=f"{folder}/a.idx", **options
        ),
        "tfrecord": lambda: fn.readers.tfrecord(
            path=f"{folder}/a.tfrecord",
            index_path=f"{folder}/a.tfidx",
            features=features,
            **options,
        )["label"],
        "file": lambda: fn.readers.file(file_list=f"{folder}/list", **options),
    }
    pipe = pipeline_def(readers[kind])(batch_size=256)
    count, built = pipe.epoch_size("reader"), time.perf_counter() - began
    pipe.run()
    first = time.perf_counter() - began
    print(f"{kind}, {count:,}: built in {built:.1f} s, ran in {first:.1f} s, {memory('VmHWM')} MB")


def scale(_root, _args):
    for count in (1_400_000, 14_000_000):
        with tempfile.TemporaryDirectory() as folder:
            stem, name = Path(folder, "a"), "n01440764/n01440764_10026.JPEG"
            race_data.write_recordio(stem, [struct.pack("<I", 0)])
            race_data.write_tfrecord(stem, [b""])
            for data, index, line in (
                (".rec", ".idx", "{0}\t{1}\n"),
                (".tfrecord", ".tfidx", "{1} {2}\n"),
            ):
                record = stem.with_suffix(data).read_bytes()
                stem.with_suffix(data).write_bytes(record * count)
                with stem.with_suffix(index).open("w") as file:
                    file.writelines(
                        line.format(n, n * len(record), len(record)) for n in range(count)
                    )
            Path(folder, name).parent.mkdir()
            Path(folder, name).touch()
            Path(folder, "list").write_text(f"{name} 123\n" * count)
            for kind in ("mxnet", "tfrecord", "file"):
                print(child("build_reader", kind, folder).communicate()[0], end="", flush=True)


def workload_pipeline(name, root, **settings):
    import feedline

    workload = WORKLOADS[name]
    settings = {"batch_size": workload.batch, **workload.options, **settings}
    return feedline.pipeline_def(lambda: workload.graph(feedline, Path(root)))(**settings)


def first_batch(name, root):
    began = time.perf_counter()
    workload_pipeline(name, root).run()
    print(f"{time.perf_counter() - began:.1f}")


def start(root, args):
    for name in (name for name in WORKLOADS if args.speech or name != "speech"):
        cache = tempfile.mkdtemp()
        options = {"env": os.environ | {"FEEDLINE_CACHE_DIR": cache}, "stderr": subprocess.DEVNULL}
        cold, warm = (
            child("first_batch", name, root, **options).communicate()[0].strip() for _ in "12"
        )
        print(f"{name}: {cold} s with an empty cache, {warm} s with a warm one", flush=True)
        shutil.rmtree(cache)


def main():
    if sys.argv[1:2] == ["--child"]:
        return globals()[sys.argv[2]](*sys.argv[3:])
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path, help="a folder of JPEG photographs")
    parser.add_argument("check", choices=["soak", "scale", "start"])
    parser.add_argument("--speech", type=Path, help="a folder of 16 kHz FLAC clips, for `start`")
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--pause", type=float, default=0, help="seconds to rest after each epoch")
    args = parser.parse_args()
    return globals()[args.check](race_data.prepare(args.photos, args.speech) / "timed", args)


if __name__ == "__main__":
    main()
