"""Time ResNet-50 training input on other data, through each interface, and beside other loaders.

    python variations.py PHOTOS [data | interfaces | loaders | threads | accelerators]...

Each figure is the median of several fresh processes, which take turns. A process times a first
pass over the files, and then later passes for a few seconds.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import race_data
import variation_loaders
from PIL import Image

SECONDS = 1.5
DALI = {"library": "nvidia.dali"}
ENCODINGS = {
    "420-q75": ("jpg", "RGB", {"quality": 75, "subsampling": 2}),
    "progressive": ("jpg", "RGB", {"quality": 90, "progressive": True}),
    "png": ("png", "RGB", {"compress_level": 3}),
    "grey": ("jpg", "L", {"quality": 90}),
}

# For each section, rows of a title, what is timed and what it is compared with.
SECTIONS = {
    "data": [
        *((name, {"data": name}, DALI | {"data": name}) for name in ENCODINGS),
        *(
            (title, options, DALI | options)
            for title, options in (
                ("12 megapixels", {"data": "12mp", "batch": 8}),
                ("batch 1", {"batch": 1}),
                ("batch 512", {"batch": 512}),
            )
        ),
    ],
    "interfaces": [
        *((name, {"through": name}, {}) for name in ("classes", "pytorch", "tensorflow", "jax")),
        ("parallel source", {"through": "parallel"}, {}),
        ("parallel source, to DALI's", {"through": "parallel"}, DALI | {"through": "parallel"}),
    ],
    "loaders": [(name, {}, {"through": name}) for name in variation_loaders.OTHERS],
    "threads": [
        ("2 threads, to 1", {"threads": 2}, {"threads": 1}),
        ("busy main thread, to idle", {"threads": 1, "through": "busy"}, {"threads": 1}),
        (
            "the same at batch 16",
            {"threads": 1, "batch": 16, "through": "busy"},
            {"threads": 1, "batch": 16},
        ),
    ],
    "accelerators": [
        (
            "reduced_scale",
            {"data": "12mp", "batch": 8, "reduced_scale": True},
            {"data": "12mp", "batch": 8},
        ),
        *(
            (f"cache_size, {name}", {"data": name, "cache_size": 2048}, {"data": name})
            for name in ("photos", "png")
        ),
    ],
}


def write_variant(root, name):
    """Write the photographs again in another encoding, or tiled into large pictures."""
    folder = root / name / "0"
    if (root / name).exists():
        return
    pictures = [Image.open(path).convert("RGB") for path in sorted(root.glob("photos/*/*"))[::5]]
    folder.mkdir(parents=True)
    if name in ENCODINGS:
        ending, mode, options = ENCODINGS[name]
        for number, picture in enumerate(pictures):
            picture.convert(mode).save(folder / f"{number}.{ending}", **options)
        return
    tiles, random = np.array([p.resize((800, 600)) for p in pictures]), np.random.default_rng(0)
    for number in range(32):
        grid = tiles[random.integers(len(tiles), size=(5, 5))]
        Image.fromarray(np.hstack(np.hstack(grid))).save(folder / f"{number}.jpg", quality=92)


def measure(root, library="feedline", data="photos", batch=50, through="run", **options):
    """Return the samples a second of the first pass, and of later ones."""
    options.setdefault("threads", os.cpu_count())
    files = sorted((root / data).glob("*/*"))
    make = getattr(variation_loaders, through)
    dali = None if through in variation_loaders.OTHERS else importlib.import_module(library)
    make(dali, files[:batch] * batch, batch, **options)()  # imports and compiles
    began, step = time.perf_counter(), make(dali, files, batch, **options)
    rates = []
    for least in (0, SECONDS):
        count = 0
        while count < len(files) or time.perf_counter() - began < least:
            step()
            count += batch
        rates.append(count / (time.perf_counter() - began))
        began = time.perf_counter()
    return rates


def timed(root, options, args):
    is_torch = options.get("through") in ("torchvision", "spdl", "ffcv")
    command = [args.torchvision_python if is_torch else sys.executable, __file__, "--child", root]
    environment = race_data.unseen(Path(root))
    child = subprocess.run(
        [*command, json.dumps(options)], capture_output=True, text=True, env=environment
    )
    if child.returncode:
        raise RuntimeError(child.stderr.strip().splitlines()[-1])
    return json.loads(child.stdout.splitlines()[-1])


def compare(root, pair, args):
    for options in pair:
        write_variant(root, options.get("data", "photos"))
    try:
        runs = np.array([[timed(root, side, args) for side in pair] for _ in range(args.rounds)])
    except RuntimeError as error:
        return f"not run: {error}"
    first, later = np.median(runs[:, 0] / runs[:, 1], axis=0)
    rates = " vs ".join(f"{statistics.median(runs[:, side, 1]):.0f}" for side in (0, 1))
    return f"first {first:.2f}x, later {later:.2f}x ({rates} samples/s)"


def main():
    if sys.argv[1:2] == ["--child"]:
        print(json.dumps(measure(Path(sys.argv[2]), **json.loads(sys.argv[3]))), flush=True)
        return
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path, help="a folder of JPEG photographs")
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("-k", default="", help="only the rows whose title has this text")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--torchvision-python",
        default=sys.executable,
        help="a Python with torchvision, SPDL and FFCV",
    )
    args = parser.parse_intermixed_args()
    root = race_data.prepare(args.photos) / "timed"
    for section in args.sections or SECTIONS:
        for title, *pair in SECTIONS[section]:
            if args.k in title:
                print(f"{section}, {title}: {compare(root, pair, args)}", flush=True)


if __name__ == "__main__":
    main()
