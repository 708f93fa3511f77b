"""Time ordinary PyTorch datasets in feedline's DataLoader and in PyTorch's, and print the ratios.

    python data_loader.py PHOTOS                      every dataset
    python data_loader.py PHOTOS imagenet --need 6    exit 1 unless later epochs are 6x as fast

Each measurement is a fresh process, and the two loaders take turns. "first" is the first epoch over
files that the machine has never seen, with its workers' start; "later" is the epochs after it.
It needs torchvision and timm.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

sys.dont_write_bytecode = True

import race_data  # noqa: E402

LATER_EPOCHS = 2


def measure(side, name, root, workers):
    """Return the samples a second in the first epoch, and in later ones."""
    import PIL.Image
    import torch
    from data_loader_cases import CASES

    if side == "feedline":
        from feedline.torch import DataLoader, open_image
    else:
        DataLoader, open_image = torch.utils.data.DataLoader, PIL.Image.open

    def loader_for(folder):
        dataset, options = CASES[name](root / folder / "photos", open_image)
        options |= {"num_workers": workers, "persistent_workers": workers > 0}
        return DataLoader(dataset, shuffle=True, **options)

    for _ in loader_for("warm-up"):  # so that the kernels are compiled
        pass
    loader, rates = loader_for("timed"), []
    for epochs in (1, LATER_EPOCHS):
        began = time.perf_counter()
        for _ in range(epochs):
            for _ in loader:
                pass
        rates.append(epochs * len(loader.dataset) / (time.perf_counter() - began))
    return rates


def in_a_new_process(side, name, root, workers):
    command = [sys.executable, __file__, "--measure", side, name, str(root), str(workers)]
    done = subprocess.run(command, stdout=subprocess.PIPE, env=race_data.unseen(root), check=True)
    return json.loads(done.stdout)


def main():
    if sys.argv[1:2] == ["--measure"]:
        side, name, root, workers = sys.argv[2:]
        return print(json.dumps(measure(side, name, Path(root), int(workers))))
    from data_loader_cases import CASES

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path, help="a folder of JPEG photographs")
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--need", type=float, default=0, help="the least ratio in later epochs")
    arguments = parser.parse_args()
    root, lowest = race_data.prepare(arguments.photos), float("inf")
    print("| Dataset | PyTorch, samples/s | feedline | Later epochs | First epoch |")
    print("|---|--:|--:|--:|--:|")
    for name in arguments.cases or CASES:
        rounds = [
            [
                in_a_new_process(side, name, root, arguments.workers)
                for side in ("feedline", "torch")
            ]
            for _ in range(arguments.rounds)
        ]
        first, later = (statistics.median(a[at] / b[at] for a, b in rounds) for at in (0, 1))
        ours, theirs = (statistics.median(pair[side][1] for pair in rounds) for side in (0, 1))
        print(
            f"| `{name}` | {theirs:,.0f} | {ours:,.0f} | {later:.2f}x | {first:.2f}x |", flush=True
        )
        lowest = min(lowest, later)
    return int(lowest < arguments.need)


if __name__ == "__main__":
    sys.exit(main())
