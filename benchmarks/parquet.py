"""Time ResNet-50's training input from Parquet, against RecordIO and against `datasets`.

    python parquet.py PHOTOS                 every core
    python parquet.py PHOTOS --need 0.9 4    exit 1 below 90% of RecordIO, or 4x `datasets`

The same 1,000 photographs are stored in each format, and linked to as 24 shards, so that nothing
that has been decoded can be used again. Two epochs are timed. The links share their seek indexes,
so only the start of the first makes any. "parquet" is what `datasets` writes, and "snappy" what the
Hugging Face hub has long held: groups of 100 rows, with pyarrow's defaults. `datasets` reads its
own Arrow copy, as after `load_dataset`, with a DataLoader worker for each thread. Each measurement
is a fresh process. It needs feedline's `test` extra.
"""

import argparse
import itertools
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.dont_write_bytecode = True

import numpy as np  # noqa: E402
import race_data  # noqa: E402
from race_workloads import IMAGENET  # noqa: E402

BATCH, SHARDS, SIDE = 50, 24, 224
ENDINGS = {"recordio": "rec", "parquet": "parquet", "snappy": "pq"}


def write(folder, images):
    import datasets
    import pyarrow.parquet

    datasets.disable_progress_bars()
    sources = [
        f.read_bytes() for f in sorted(images.rglob("*")) if f.suffix.lower() in (".jpg", ".jpeg")
    ]
    # A numbered comment makes every repeat of a photograph a different file.
    photos = [
        b"\xff\xd8\xff\xfe\x00\x0a%08d" % i + sources[i % len(sources)][2:]
        for i in range(race_data.PHOTOS)
    ]
    race_data.write_recordio(folder / "0", photos)
    rows = {"image": [{"bytes": photo, "path": None} for photo in photos]}
    rows["label"] = [i % 10 for i in range(len(photos))]
    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(10))
    data = datasets.Dataset.from_dict(rows, features)
    data.to_parquet(folder / "0.parquet")
    data.save_to_disk(folder / "arrow")
    pyarrow.parquet.write_table(data.data.table, folder / "0.pq", row_group_size=100)
    for shard, ending in itertools.product(range(1, SHARDS), [*ENDINGS.values(), "idx"]):
        os.link(folder / f"0.{ending}", folder / f"{shard}.{ending}")
    for file in folder.glob("0.*"):  # or the system would write them out during a measurement
        with file.open("ab") as opened:
            os.fsync(opened.fileno())


def feedline_batches(side, folder, threads):
    import feedline
    from feedline import fn
    from feedline.plugin.pytorch import Loader

    paths, indexes = ([folder / f"{n}.{e}" for n in range(SHARDS)] for e in (ENDINGS[side], "idx"))

    @feedline.pipeline_def(batch_size=BATCH, num_threads=threads, seed=1)
    def train():
        if side == "recordio":
            jpeg, label = fn.readers.mxnet(path=paths, index_path=indexes)
        else:
            jpeg, label = fn.readers.parquet(paths=paths, columns=["image", "label"]).values()
        image = fn.decoders.image_random_crop(jpeg, random_area=[0.08, 1.0])
        image = fn.resize(image, size=(SIDE, SIDE), interp_type=feedline.types.INTERP_TRIANGULAR)
        return fn.crop_mirror_normalize(image, mirror=fn.random.coin_flip(), **IMAGENET), label

    return Loader(train(), ["image", "label"], train=True)


def augmented(image):
    """RandomResizedCrop, RandomHorizontalFlip, ToTensor and Normalize."""
    import torch
    from PIL import Image

    image = image.convert("RGB")
    for _ in range(10):
        area = image.width * image.height * random.uniform(0.08, 1)
        ratio = math.exp(random.uniform(math.log(3 / 4), math.log(4 / 3)))
        width, height = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if 0 < width <= image.width and 0 < height <= image.height:
            x, y = random.randint(0, image.width - width), random.randint(0, image.height - height)
            image = image.crop((x, y, x + width, y + height))
            break
    image = image.resize((SIDE, SIDE), Image.BILINEAR)
    if random.random() < 0.5:
        image = image.transpose(Image.FLIP_LEFT_RIGHT)
    mean, std = (torch.tensor(IMAGENET[name]).view(3, 1, 1) for name in ("mean", "std"))
    return (
        torch.from_numpy(np.array(image)).permute(2, 0, 1).contiguous().float().sub_(mean).div_(std)
    )


def transform(rows):
    return rows | {"image": list(map(augmented, rows["image"]))}


def datasets_batches(folder, threads):
    import datasets
    import torch

    data = datasets.concatenate_datasets([datasets.load_from_disk(folder / "arrow")] * SHARDS)
    data.set_transform(transform)
    return torch.utils.data.DataLoader(data, BATCH, shuffle=True, num_workers=threads)


def timed(batches, skipped, steps):
    """Return images a second, and this process's CPU time for each."""
    for _ in range(skipped):
        next(batches)
    began, spent = time.perf_counter(), time.process_time()
    for _ in range(steps):
        assert next(batches)["image"].shape == (BATCH, 3, SIDE, SIDE)
    seconds, spent = time.perf_counter() - began, time.process_time() - spent
    return steps * BATCH / seconds, spent / (steps * BATCH)


def measure(side, folder, threads):
    """Return the figures for two epochs. `datasets` keeps nothing, so one serves for both."""
    steps = SHARDS * race_data.PHOTOS // BATCH
    if side == "datasets":
        batches = iter(datasets_batches(folder, threads))
        return [timed(batches, 2 * threads, min(40 * threads, steps // 2))] * 2
    loader = feedline_batches(side, folder, threads)
    batches = itertools.chain(loader, loader)
    return timed(batches, 20, steps - 20), timed(batches, 0, steps)


def main():
    if sys.argv[1:2] == ["--child"]:
        print(json.dumps(measure(sys.argv[2], Path(sys.argv[3]), int(sys.argv[4]))))
        return
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("photos", type=Path)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument(
        "--need", type=float, nargs=2, default=[0, 0], help="the factor is for epoch 2"
    )
    args = parser.parse_args()
    runs = {side: [] for side in (*ENDINGS, "datasets")}
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), args.photos)
        for _, side in itertools.product(range(args.rounds), runs):
            command = [sys.executable, __file__, "--child", side, folder, str(args.threads)]
            fresh = race_data.unseen(Path(folder))
            runs[side].append(json.loads(subprocess.check_output(command, timeout=600, env=fresh)))
    (share, factor), falls_short = args.need, False
    for epoch in range(2):
        print(f"Epoch {epoch + 1}")
        figures = {side: np.median([run[epoch] for run in runs[side]], axis=0) for side in runs}
        recordio, rival = figures["recordio"][0], figures["datasets"][0]
        for side, (rate, cpu) in figures.items():
            line = f"  {side:10}{rate:8,.0f} images/s{rate / recordio:6.0%} of RecordIO"
            line += f"{rate / rival:6.1f}x datasets"
            print(line if side == "datasets" else f"{line}{cpu * 1e6:6.0f} us of CPU an image")
        slowest = min(figures["parquet"][0], figures["snappy"][0])
        falls_short |= slowest < share * recordio or (epoch > 0 and slowest < factor * rival)
    sys.exit(int(falls_short))


if __name__ == "__main__":
    main()
