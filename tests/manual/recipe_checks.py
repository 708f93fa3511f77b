"""Data for docs/recipes.md, and checks that its pipelines do what the page says of them."""

import io
import tarfile
from pathlib import Path

import numpy as np
import soundfile
import torch
from PIL import Image
from torchvision import transforms
from torchvision.datasets import ImageFolder
from transformers import WhisperFeatureExtractor

from feedline.plugin.pytorch import Loader

BOX = (60, 30, 150, 120)  # of a white square on black, in the images that `draw_squares` makes


def write_data(photos):
    rng = np.random.default_rng(0)
    for folder in ("masks", "pairs", "speech", "volumes/scans", "volumes/masks"):
        Path(folder).mkdir(parents=True)
    for path in photos:
        Image.open(path).getchannel("G").point(lambda v: v > 127).save(f"masks/{path.stem}.png")
    for shard in range(2):
        with tarfile.open(f"pairs/{shard:05}.tar", "w") as archive:
            for path in photos[shard::2]:
                archive.add(path, path.name)
                caption = tarfile.TarInfo(f"{path.stem}.txt")
                caption.size = len(path.name)
                archive.addfile(caption, io.BytesIO(path.name.encode()))
    for number, seconds in enumerate([0.5, 3, 30, 31]):
        time = np.arange(int(16000 * seconds)) / 16000
        sound = 0.3 * np.sin(2000 * time**1.3) + rng.normal(0, 0.01, len(time))
        soundfile.write(f"speech/{number}.wav", sound, 16000)
    for number in range(4):
        scan = rng.normal(size=(40, 50 + number, 60)).astype(np.float32)
        np.save(f"volumes/scans/{number}.npy", scan)
        np.save(f"volumes/masks/{number}.npy", np.uint8(scan > 2))


def levels(images, page):
    mean, std = (torch.tensor(page["IMAGENET"][name])[:, None, None] for name in ("mean", "std"))
    return (images * std + mean).round()


def check_validation(page):
    steps = [transforms.Resize(256), transforms.CenterCrop(224), transforms.PILToTensor()]
    expected = torch.stack([image for image, _ in ImageFolder("images", transforms.Compose(steps))])
    found = torch.cat([images for images, _ in Loader(page["validation"]("images"), train=False)])
    assert (levels(found, page) - expected).abs().max() <= 1


def check_segmentation(page):
    pipe = page["segmentation"](sorted(Path("images").rglob("*.jpg")))
    images, masks = next(iter(Loader(pipe, train=True)))
    green = levels(images, page)[:, 1]
    clear = (green - 127).abs() > 30
    assert (masks == (green > 127))[clear].float().mean() > 0.999


def draw_squares():
    for folder in ("images", "labels"):
        Path("squares", folder).mkdir(parents=True)
    for number in range(16):
        width, height = 160 + 21 * number, 400 - 17 * number
        image = Image.new("RGB", (width, height))
        image.paste("white", BOX)
        image.save(f"squares/images/{number}.png")
        line = f"0 {105 / width} {75 / height} {90 / width} {90 / height}"
        Path(f"squares/labels/{number}.txt").write_text(line)
    Path("squares/data.yaml").write_text("train: images\nnames: [square]")


def check_letterbox(page):
    draw_squares()
    images, boxes, _ = next(iter(Loader(page["letterboxed"]("squares/data.yaml"), train=True)))
    for image, (box,) in zip(images, boxes, strict=True):
        rows, columns = torch.where(image[0] > 0.5)
        found = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        np.testing.assert_allclose(found, box, atol=1.5)


def check_whisper(page):
    sounds = [soundfile.read(path)[0] for path in sorted(Path("speech").iterdir())]
    for bands in (80, 128):
        expected = WhisperFeatureExtractor(bands)(sounds, sampling_rate=16000).input_features
        (found,) = page["whisper"]("speech", bands).run()
        np.testing.assert_allclose(found.as_array(), expected, atol=1e-3)


def check_patches(page):
    for scans, masks in Loader(page["patches"]("volumes/scans", "volumes/masks"), train=True):
        for scan, mask in zip(scans, masks, strict=True):
            assert scan[mask == 1].min() > scan[mask == 0].max()


def check(page):
    for each in check_validation, check_segmentation, check_letterbox, check_whisper, check_patches:
        each(page)
