"""`feedline demo`."""

import contextlib
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
from PIL import Image
from tqdm import tqdm

from feedline import Pipeline, fn, pipeline_def
from feedline._cli.errors import plain_errors
from feedline._codecs.images.peeking import peek_at_file
from feedline._storage.unread import read_known_file

_PICTURES, _CLASSES = 640, 4
_LEAST_TIMED = 2000  # images, below which a rate is mostly noise


@pipeline_def
def resnet50_training(folder: Path) -> Any:
    jpegs, labels = fn.readers.file(file_root=folder, random_shuffle=True, name="reader")
    images = fn.resize(fn.decoders.image_random_crop(jpegs), size=(224, 224))
    mean, std = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
    return fn.crop_mirror_normalize(
        images, mirror=fn.random.coin_flip(), mean=mean, std=std
    ), labels


def _picture(random: np.random.Generator) -> np.ndarray:
    """Return blotches and grain, which compress about as well as a photograph does."""
    rows, columns = random.integers(22, 32, 2)
    blotches = random.integers(30, 200, (rows, columns, 3), np.uint8).repeat(16, 0).repeat(16, 1)
    return blotches + random.integers(0, 24, (16 * rows, 16 * columns, 1), np.uint8)


@contextlib.contextmanager
def _generated_pictures() -> Iterator[Path]:
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as root:
        for number in tqdm(range(_PICTURES), "Generating pictures", leave=False):
            path = Path(root, f"class{number % _CLASSES}", f"{number}.jpg")
            path.parent.mkdir(exist_ok=True)
            Image.fromarray(_picture(random)).save(path, quality=90, subsampling=0)
        yield Path(root)


def _time(pipe: Pipeline, images: int, title: str) -> None:
    steps = -(-images // pipe.max_batch_size)
    with tqdm(desc=title, total=steps * pipe.max_batch_size, unit=" images", leave=False) as bar:
        began = time.perf_counter()
        for _ in range(steps):
            bar.update(len(pipe.run()[0]))
        seconds = time.perf_counter() - began
    click.echo(f"{title}: {steps * pipe.max_batch_size / seconds:,.0f} images/s")


@click.command()
@click.argument(
    "folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--batch-size", default=64, show_default=True, type=click.IntRange(1))
@click.option("--threads", type=click.IntRange(1), help="By default, one for each core.")
def demo(folder: Path | None, batch_size: int, threads: int | None) -> None:
    """Time ResNet-50's training input on the images in FOLDER, or on generated ones."""
    with (
        plain_errors(),
        contextlib.nullcontext(folder) if folder else _generated_pictures() as root,
    ):
        # Compile outside the timing: a first batch's kernels, and the two that later ones add.
        images, _ = resnet50_training(root, batch_size=1, prefetch_queue_depth=1).run()
        for kernel in (peek_at_file, read_known_file):
            kernel.address()
        pipe = resnet50_training(root, batch_size=batch_size, num_threads=threads)
        count = pipe.epoch_size("reader")
        click.echo(
            f"{count:,} images in {folder or 'a generated folder'}, {pipe.num_threads} threads:"
        )
        click.echo(f"read, decode, crop, resize, mirror, normalize to float32 {images.shape()[0]}")
        _time(pipe, count, "First epoch")
        _time(pipe, max(count, _LEAST_TIMED), "Later epochs")
        del pipe  # it stops reading before generated pictures are removed
