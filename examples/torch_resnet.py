"""Train a small ResNet in PyTorch, in one process or under torchrun.

python torch_resnet.py                  # on pictures that it generates
python torch_resnet.py DATA --size 64   # on DATA/train and DATA/val, with a subfolder per class
torchrun --nproc-per-node 2 torch_resnet.py
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import distributed, nn

from feedline import fn, pipeline_def
from feedline.plugin.pytorch import Loader

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]


def write_dataset(root):
    """Draw stripes that run across, down or both ways. Every process draws the same ones."""
    random, (rows, columns) = np.random.default_rng(0), np.indices((64, 80))
    for part, count in (("train", 67), ("val", 15)):
        for name, (down, across) in {"rows": (1, 0), "columns": (0, 1), "grid": (1, 1)}.items():
            (root / part / name).mkdir(parents=True)
            for number in range(count):
                pace = random.uniform(0.3, 0.6)
                waves = (down * np.sin(rows * pace) + across * np.sin(columns * pace)) / 2
                pixels = 128 + waves[..., None] * random.uniform(40, 120, 3)
                Image.fromarray(pixels.astype(np.uint8)).save(root / part / name / f"{number}.jpg")


@pipeline_def
def images_in(folder, size, augments):
    files, labels = fn.readers.file(file_root=folder)
    images = fn.decoders.image(files, device="mixed")
    if augments:
        images = fn.random_resized_crop(images, size=size, random_area=[0.3, 1])
    else:
        images = fn.resize(images, resize_shorter=size * 8 // 7)
    mirror = fn.random.coin_flip() if augments else 0
    images = fn.crop_mirror_normalize(images, crop=(size, size), mirror=mirror, mean=MEAN, std=STD)
    return images, labels


def convolution(inputs, outputs, side=3, stride=1):
    layer = nn.Conv2d(inputs, outputs, side, stride, padding=side // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs, momentum=0.3))


class Block(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        first, second = convolution(inputs, outputs, stride=2), convolution(outputs, outputs)
        self.residual = nn.Sequential(first, nn.ReLU(), second)
        self.shortcut = convolution(inputs, outputs, side=1, stride=2)

    def forward(self, x):
        return torch.relu(self.shortcut(x) + self.residual(x))


def resnet(classes):
    body = convolution(3, 16, stride=2), nn.ReLU(), Block(16, 32), Block(32, 64)
    return nn.Sequential(*body, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, classes))


def summed_over_ranks(tensor):
    if distributed.is_initialized():
        distributed.all_reduce(tensor)
    return tensor


def train(model, loader, optimizer):
    """Return the epoch's mean loss, and how many different pictures the ranks saw."""
    model.train()
    total = torch.zeros((), device=loader.device)
    seen = torch.zeros(loader.samples, device=loader.device)
    for batch in loader:
        loss = nn.functional.cross_entropy(model(batch["image"]), batch["label"])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.detach() / (len(loader) * loader.world_size)
        seen[batch["sample_id"]] = 1
    return summed_over_ranks(total).item(), summed_over_ranks(seen).count_nonzero().item()


@torch.no_grad()
def evaluate(model, loader):
    """Return how many pictures were classified correctly, and how many there were."""
    model.eval()
    counts = torch.zeros(2, dtype=torch.int64, device=loader.device)
    for batch in loader:
        counts[0] += (model(batch["image"]).argmax(1) == batch["label"]).sum()
        counts[1] += len(batch["label"])
    return summed_over_ranks(counts).tolist()


def fit(root, size, epochs, batch_size):
    settings, names = {"batch_size": batch_size, "seed": 0}, ["image", "label"]
    pipe = images_in(root / "train", size, augments=True, **settings)
    training = Loader(pipe, names, train=True, sample_ids="number")
    pipe = images_in(root / "val", size, augments=False, **settings)
    validation = Loader(pipe, names, train=False)

    torch.manual_seed(0)
    model = resnet(len(training.classes)).to(training.device)
    trained = nn.parallel.DistributedDataParallel(model) if distributed.is_initialized() else model
    optimizer = torch.optim.AdamW(model.parameters(), 2e-3)
    for epoch in range(epochs):
        loss, seen = train(trained, training, optimizer)
        # Ranks may differ by a step here, so this is the bare model, which waits for no other.
        right, tested = evaluate(model, validation)
        if training.rank == 0:
            print(f"epoch {epoch}: loss {loss:.3f} on {seen} pictures; {right} of {tested} right")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", type=Path, help="a folder that holds train/ and val/")
    parser.add_argument("--size", type=int, default=32, help="the side that the model sees")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--batch-size", type=int, default=16, help="for each process")
    parser.add_argument("--meet-at", default="env://", help="or file://PATH, which opens no port")
    options = parser.parse_args()
    if distributed.is_torchelastic_launched():
        if torch.cuda.is_available():
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        backend = "nccl" if torch.cuda.is_available() else "gloo"
        rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
        distributed.init_process_group(backend, options.meet_at, rank=rank, world_size=ranks)
    with tempfile.TemporaryDirectory() as generated:
        if options.data is None:
            write_dataset(Path(generated))
        fit(options.data or Path(generated), options.size, options.epochs, options.batch_size)
    if distributed.is_initialized():
        distributed.destroy_process_group()


if __name__ == "__main__":
    main()
