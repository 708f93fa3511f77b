"""Compare the CPU time of later epochs on one of several ranks with that on a lone rank.

    python ranks.py PHOTOS                exit 1 unless it is at most 1.05 times as much
    python ranks.py PHOTOS --ranks 4

Each rank is a fresh process, and first reads only its own shard. In later epochs the timed one
meets the others' files, whose seek indexes it finds in the cache. The ranks run in turn, so that
they do not slow each other. It needs feedline's `test` extra.
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

import race_data
from race_workloads import IMAGENET

BATCH, MOST = 25, 1.05


def run_rank(root, rank, ranks, later_samples):
    """Run a first epoch and then so many more samples. Return the µs of CPU for each of those."""
    from feedline import fn, pipeline_def

    @pipeline_def(batch_size=BATCH, num_threads=1, device_id=None, seed=1)
    def training():
        shard = {"shard_id": rank, "num_shards": ranks, "shuffle_after_epoch": True}
        files, _ = fn.readers.file(file_root=f"{root}/timed/photos", **shard)
        images = fn.random_resized_crop(fn.decoders.image(files), size=224)
        return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), **IMAGENET)

    pipe = training()
    for _ in range(-(-race_data.PHOTOS // ranks // BATCH)):
        pipe.run()
    began = time.process_time()
    for _ in range(later_samples // BATCH):
        pipe.run()
    return 1e6 * (time.process_time() - began) / max(later_samples, 1)


def later_cost(root, ranks):
    environment = race_data.unseen(root)
    for rank in reversed(range(ranks)):
        later = 0 if rank else race_data.PHOTOS
        command = [sys.executable, __file__, "--child", root, rank, ranks, later]
        cost = subprocess.check_output(list(map(str, command)), env=environment)
    return float(cost)


def main():
    if sys.argv[1:2] == ["--child"]:
        print(run_rank(sys.argv[2], *map(int, sys.argv[3:])))
        return 0
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path, help="a folder of JPEG files")
    parser.add_argument("--ranks", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    root = race_data.prepare(options.photos)
    pairs = [(later_cost(root, 1), later_cost(root, options.ranks)) for _ in range(options.rounds)]
    alone, among = map(statistics.median, zip(*pairs, strict=True))
    print(f"one rank: {alone:.0f} µs an image; one of {options.ranks}: {among:.0f} µs")
    print(f"{among / alone:.2f} times as much")
    return among > MOST * alone


if __name__ == "__main__":
    sys.exit(main())
