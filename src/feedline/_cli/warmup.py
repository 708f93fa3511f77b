"""`feedline warmup`."""

import importlib.util
import json
import tempfile
import wave
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
from PIL import Image

from feedline import Pipeline, fn, pipeline_def, types
from feedline._cli.errors import plain_errors
from feedline._codecs.audio.flac.decode import decode_flac
from feedline._codecs.images.jpeg import walk
from feedline._codecs.images.peeking import peek_at_file
from feedline._compiler.loader import cache_folder
from feedline._compiler.processor import PROCESSOR
from feedline._datasets.files import list_kernels as listing
from feedline._datasets.recordio import parser as recordio
from feedline._datasets.tables.page_kernel import find_values
from feedline._datasets.tfrecord import parser as tfrecord
from feedline._storage import file_kernels as files
from feedline._storage.unread import read_known_file

_STATISTICS: dict[str, Any] = {"mean": [124.0, 116.0, 104.0], "std": [58.0, 57.0, 57.0]}
_BATCH_SIZE, _BATCHES = 8, 3
_RATE = 16_000


def _noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def _write_image(folder: Path) -> None:
    Image.fromarray(_noise(300, 400, 3)).save(folder / "image.jpg", quality=85, subsampling=0)


def _for_models(image: Any, **options: Any) -> Iterator[Any]:
    options |= {"mirror": fn.random.coin_flip(), **_STATISTICS}
    yield fn.crop_mirror_normalize(image(), **options)
    for layout in ("CHW", "HWC"):
        yield fn.crop_mirror_normalize(
            image(),
            dtype=types.FLOAT16,
            output_layout=layout,
            pad_output=layout == "HWC",
            **options,
        )
    yield fn.transpose(image(), perm=[2, 0, 1]) / 255
    yield image()


def _images(folder: Path) -> Iterator[Any]:
    from feedline.auto_aug.rand_augment import rand_augment

    # These kernels have no variants, and so need no data.
    for kernel in (
        listing.parse_listing,
        walk.walk_scan,
        files.read_ranges,
        peek_at_file,
        read_known_file,
        recordio.parse_record,
        tfrecord.find_features,
        find_values,
        tfrecord.copy_numbers,
    ):
        kernel.address()
    _write_image(folder)
    for name in ("image.png", "progressive.jpg"):
        Image.fromarray(_noise(300, 400, 3)).save(folder / name, progressive=True)
    encoded, _ = fn.readers.file(file_root=folder)

    def cropped() -> Any:
        return fn.random_resized_crop(fn.decoders.image(encoded), size=(64, 64))

    def jittered() -> Any:
        turned = fn.rotate(cropped(), angle=fn.random.uniform(range=(-15, 15)), fill_value=0)
        return fn.color_twist(turned, hue=fn.random.uniform(range=(-9, 9)), contrast=1.2)

    def padded() -> Any:
        return fn.pad(fn.paste(cropped(), ratio=1.25, fill_value=128), shape=[96, 96, 1])

    for image in (cropped, jittered, padded):
        yield from _for_models(image, crop=(56, 56))
    yield fn.erase(fn.gaussian_blur(cropped(), sigma=1.0), anchor=[0, 0], shape=[8, 8])
    yield rand_augment(cropped(), n=_BATCH_SIZE, m=9, shape=[64, 64])


def _detection(folder: Path) -> Iterator[Any]:
    _write_image(folder)
    document = {
        "images": [{"id": 1, "file_name": "image.jpg", "width": 400, "height": 300}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [90, 80, 200, 150]}],
        "categories": [{"id": 1}],
    }
    (annotations := folder / "coco.json").write_text(json.dumps(document))
    jpeg, boxes, labels = fn.readers.coco(
        file_root=folder, annotations_file=annotations, ratio=True, ltrb=True
    )
    start, shape, boxes, labels = fn.random_bbox_crop(boxes, labels, scaling=[0.3, 1.0])
    yield from fn.box_encoder(fn.bb_flip(boxes, ltrb=True), labels, anchors=[0.0, 0.0, 1.0, 1.0])

    def jittered() -> Any:
        image = fn.resize(fn.decoders.image_slice(jpeg, start, shape), size=(64, 64))
        return fn.brightness_contrast(
            fn.hsv(image, dtype=types.FLOAT, saturation=1.2), contrast=1.2
        )

    yield from _for_models(jittered)


def _speech(folder: Path) -> Iterator[Any]:
    decode_flac.address(target=np.dtype(np.int32))  # writing FLAC would need the `audio` extra
    for width in (2, 4):  # of a WAV file's values, and of those that FLAC is decoded to
        with wave.open(str(path := folder / f"{width}.wav"), "wb") as file:
            file.setparams((1, width, _RATE, 0, "NONE", ""))
            file.writeframes(_noise(width * _RATE).tobytes())
        encoded, _ = fn.readers.file(files=[str(path)])
        yield fn.decoders.audio(encoded, downmix=True)[0]
        sound, _ = fn.decoders.audio(encoded, sample_rate=0.9 * _RATE, downmix=True)
        yield fn.audio_resample(sound, scale=1.1)
    sound = fn.slice(sound, *fn.nonsilent_region(sound), axes=[0])
    sound = fn.preemphasis_filter(sound + fn.random.normal(sound) * 1e-5)
    power = fn.spectrogram(sound, nfft=512, window_length=320, window_step=160)
    decibels = fn.to_decibels(fn.mel_filter_bank(power, sample_rate=_RATE, nfilter=64))
    yield fn.pad(fn.normalize(decibels, axes=[1]), axes=[1], align=16)
    yield fn.mfcc(decibels)


def _video(folder: Path) -> Iterator[Any]:
    import av

    with av.open(str(path := folder / "video.mp4"), "w") as container:
        stream = container.add_stream("mpeg4", 10, width=128, height=96)
        for pixels in _noise(8, 96, 128, 3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    for dtype in (types.FLOAT, types.FLOAT16):
        clip = fn.resize(
            fn.readers.video(filenames=[str(path)], sequence_length=4), resize_shorter=64
        )
        yield fn.crop_mirror_normalize(
            clip, crop=(56, 56), dtype=dtype, output_layout="FCHW", **_STATISTICS
        )
    yield fn.readers.video(filenames=[str(path)], sequence_length=4)


_GRAPHS = {"image": _images, "detection": _detection, "speech": _speech, "video": _video}


@pipeline_def(batch_size=_BATCH_SIZE, seed=0, prefetch_queue_depth=1, enable_conditionals=True)
def _pipeline(kind: str, folder: Path) -> Any:
    return list(_GRAPHS[kind](folder))


@click.command()
@click.argument("kinds", nargs=-1, type=click.Choice(list(_GRAPHS)))
def warmup(kinds: tuple[str, ...]) -> None:
    """Compile the kernels that common pipelines need, as when building a container image.

    By default that is every kind, and video only if its extra is installed.
    """
    has_video = importlib.util.find_spec("av") is not None
    if "video" in kinds and not has_video:
        raise click.ClickException("video needs av: install feedline with its [video] extra.")
    for kind in kinds or [kind for kind in _GRAPHS if has_video or kind != "video"]:
        with plain_errors(), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            pipe: Pipeline = _pipeline(kind, Path(folder))
            for _ in range(_BATCHES):
                pipe.run()
        click.echo(f"{kind}: ready")
    if not (count := len(list(cache_folder().glob("*.o")))):
        raise click.ClickException(f"nothing could be written to {cache_folder()}.")
    click.echo(f"{count} kernels for {PROCESSOR.name} processors are in {cache_folder()}.")
