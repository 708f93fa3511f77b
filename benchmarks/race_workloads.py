"""The pipelines that race.py times. Each takes the library and a dataset folder."""

import importlib
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

IMAGENET = {"mean": [123.675, 116.28, 103.53], "std": [58.395, 57.12, 57.375]}


@dataclass
class Workload:
    graph: Callable
    batch: int
    samples: int
    through_torch: bool = False
    options: dict = field(default_factory=dict)


WORKLOADS: dict[str, Workload] = {}


def workload(**settings):
    return lambda graph: WORKLOADS.setdefault(graph.__name__, Workload(graph, **settings))


def records(dali, stem):
    return dali.fn.readers.mxnet(path=f"{stem}.rec", index_path=f"{stem}.idx", random_shuffle=True)


def random_crop_224(dali, data):
    fn = dali.fn
    jpeg, label = fn.readers.file(file_root=str(data / "photos"), random_shuffle=True)
    image = fn.decoders.image_random_crop(jpeg, random_area=[0.08, 1.0], num_attempts=100)
    return fn.resize(image, size=(224, 224), interp_type=dali.types.INTERP_TRIANGULAR), label


@workload(batch=50, samples=1000)
def train(dali, data):
    """ResNet-50 training."""
    fn = dali.fn
    image, label = random_crop_224(dali, data)
    return fn.crop_mirror_normalize(image, mirror=fn.random.coin_flip(), **IMAGENET), label


@workload(batch=50, samples=1000, through_torch=True)
def recordio(dali, data):
    """ResNet-50 training with a separate decoder and crop, to padded float16 NHWC in PyTorch."""
    fn = dali.fn
    jpeg, label = records(dali, data / "photos")
    image = fn.random_resized_crop(fn.decoders.image(jpeg), size=(224, 224))
    half = {"dtype": dali.types.FLOAT16, "output_layout": "HWC", "pad_output": True}
    return fn.crop_mirror_normalize(image, mirror=fn.random.coin_flip(), **half, **IMAGENET), label


@workload(batch=50, samples=1000)
def val(dali, data):
    """ResNet-50 validation from TFRecord."""
    fn, tfrec = dali.fn, importlib.import_module(f"{dali.__name__}.tfrecord")
    example = fn.readers.tfrecord(
        path=str(data / "photos.tfrecord"),
        index_path=str(data / "photos.tfidx"),
        features={
            "image": tfrec.FixedLenFeature((), tfrec.string, ""),
            "label": tfrec.FixedLenFeature([1], tfrec.int64, -1),
        },
    )
    image = fn.resize(fn.decoders.image(example["image"]), resize_shorter=256)
    label = example["label"] - 1
    return fn.crop_mirror_normalize(image, crop=(224, 224), **IMAGENET), label


@workload(batch=250, samples=20000, through_torch=True)
def cifar(dali, data):
    """Tiny images, where the cost per sample of the framework itself shows."""
    fn = dali.fn
    jpeg, label = records(dali, data / "tiny")
    image = fn.paste(fn.decoders.image(jpeg), ratio=1.25, fill_value=128)
    x, y = (fn.random.uniform(range=(0, 1)) for _ in range(2))
    crop = {"crop": (32, 32), "crop_pos_x": x, "crop_pos_y": y}
    return fn.crop_mirror_normalize(image, mirror=fn.random.coin_flip(), **crop, **IMAGENET), label


@workload(batch=100, samples=4000)
def faces(dali, data):
    """Rotation and colour jitter at 112 x 112."""
    fn = dali.fn
    jpeg, label = records(dali, data / "faces")
    image = fn.rotate(
        fn.decoders.image(jpeg), angle=fn.random.uniform(range=(-15, 15)), fill_value=0
    )
    jitter = {
        k: fn.random.uniform(range=(0.7, 1.3)) for k in ("brightness", "contrast", "saturation")
    }
    image = fn.color_twist(image, hue=fn.random.uniform(range=(-10, 10)), **jitter)
    return fn.crop_mirror_normalize(image, crop=(112, 112), **IMAGENET), label


@workload(batch=1, samples=100)
def letterbox(dali, data):
    """Serving: one image at a time, with no prefetch, so this is latency."""
    fn = dali.fn
    files = sorted((data / "photos").rglob("*.jpg"))[:100]
    jpeg = fn.external_source([[np.fromfile(f, np.uint8)] for f in files], cycle=True)
    image = fn.resize(fn.decoders.image(jpeg), size=[896, 1536], mode="not_larger")
    image = fn.transpose(fn.pad(image, fill_value=0, shape=[896, 1536, 1]), perm=[2, 0, 1])
    return fn.cast(image, dtype=dali.types.FLOAT) / 255.0, fn.peek_image_shape(jpeg)


letterbox.options = {"prefetch_queue_depth": 1}


@workload(batch=25, samples=250)
def speech(dali, data):
    """Speech recognition features with speed perturbation."""
    fn = dali.fn
    encoded, label = fn.readers.file(file_root=str(data / "speech"), shuffle_after_epoch=True)
    rate = fn.random.uniform(range=(0.85, 1.15)) * 16000
    audio, _ = fn.decoders.audio(encoded, sample_rate=rate, dtype=dali.types.FLOAT, downmix=True)
    audio = fn.slice(audio, *fn.nonsilent_region(audio, cutoff_db=-60), axes=[0])
    audio = fn.preemphasis_filter(audio + fn.random.normal(audio) * 1e-5, preemph_coeff=0.97)
    power = fn.spectrogram(audio, nfft=512, window_length=320, window_step=160)
    mel = fn.mel_filter_bank(power, sample_rate=16000, nfilter=64, normalize=True)
    log = fn.to_decibels(mel, multiplier=math.log(10), reference=1.0, cutoff_db=math.log(1e-20))
    return fn.pad(fn.normalize(log, axes=[1]), axes=[1], fill_value=0, align=16), label


@workload(batch=25, samples=1000)
def detection(dali, data):
    """SSD training from COCO annotations."""
    fn = dali.fn
    jpeg, boxes, labels = fn.readers.coco(
        file_root=str(data / "photos"),
        annotations_file=str(data / "coco.json"),
        ratio=True,
        ltrb=True,
    )
    anchor, shape, boxes, labels = fn.random_bbox_crop(
        boxes,
        labels,
        aspect_ratio=[0.5, 2.0],
        thresholds=[0, 0.1, 0.3, 0.5, 0.7, 0.9],
        scaling=[0.3, 1.0],
        bbox_layout="xyXY",
        num_attempts=50,
    )
    image = fn.resize(fn.decoders.image_slice(jpeg, anchor, shape), size=(300, 300))
    image = fn.hsv(image, dtype=dali.types.FLOAT, saturation=fn.random.uniform(range=(0.5, 1.5)))
    image = fn.brightness_contrast(
        image, contrast=fn.random.uniform(range=(0.5, 1.5)), contrast_center=128
    )
    flip = fn.random.coin_flip()
    grid = itertools.product(
        np.linspace(0, 0.6, 38), np.linspace(0, 0.6, 38), np.linspace(0.1, 0.4, 6)
    )
    anchors = [float(v) for x, y, side in grid for v in (x, y, x + side, y + side)]
    boxes, labels = fn.box_encoder(
        fn.bb_flip(boxes, ltrb=True, horizontal=flip), labels, anchors=anchors
    )
    return fn.crop_mirror_normalize(image, mirror=flip, **IMAGENET), boxes, labels


@workload(batch=50, samples=1000, options={"enable_conditionals": True})
def randaugment(dali, data):
    """Training with RandAugment: per-sample branches."""
    policy = importlib.import_module(f"{dali.__name__}.auto_aug.rand_augment")
    image, label = random_crop_224(dali, data)
    image = policy.rand_augment(image, n=2, m=9, shape=[224, 224])
    return dali.fn.crop_mirror_normalize(image, **IMAGENET), label


@workload(batch=4, samples=60)
def video(dali, data):
    """Shuffled eight-frame clips of VP9 (DALI 2.4 reads no H.264 on the CPU)."""
    fn = dali.fn
    clip, label = fn.experimental.readers.video(
        filenames=[str(data / f"{i}.mp4") for i in range(4)],
        labels=[0, 1, 2, 3],
        sequence_length=8,
        random_shuffle=True,
        initial_fill=16,
    )
    clip = fn.resize(clip, resize_shorter=128)
    return fn.crop_mirror_normalize(clip, crop=(112, 112), output_layout="FCHW", **IMAGENET), label


@workload(batch=64, samples=64000)
def tokens(dali, data):
    """Short ragged arrays from Python, padded: nearly all overhead."""
    fn, rng = dali.fn, np.random.default_rng(0)
    feed = [[rng.integers(0, 999, rng.integers(8, 200)) for _ in range(64)] for _ in range(20)]
    ids = fn.external_source(feed, cycle=True)
    return fn.pad(fn.cast(ids + 10, dtype=dali.types.INT32), align=8), fn.shapes(ids)


@workload(batch=25, samples=250, options={"enable_conditionals": True})
def multicrop(dali, data):
    """Self-supervised training: two large views of each image and six small ones."""
    fn, types = dali.fn, dali.types
    jpeg, label = fn.readers.file(file_root=str(data / "photos"), random_shuffle=True)
    whole = fn.decoders.image(jpeg)

    def view(size, area):
        image = fn.random_resized_crop(
            whole, size=size, random_area=area, interp_type=types.INTERP_CUBIC
        )
        if fn.random.coin_flip(probability=0.8, dtype=types.BOOL):
            jitter = {
                k: fn.random.uniform(range=(0.6, 1.4))
                for k in ("brightness", "contrast", "saturation")
            }
            image = fn.color_twist(image, hue=fn.random.uniform(range=(-36, 36)), **jitter)
        if fn.random.coin_flip(probability=0.2, dtype=types.BOOL):
            grey = fn.color_space_conversion(image, image_type=types.RGB, output_type=types.GRAY)
            image = fn.cat(grey, grey, grey, axis=2)
        if fn.random.coin_flip(dtype=types.BOOL):
            image = fn.gaussian_blur(
                image, window_size=9, sigma=fn.random.uniform(range=(0.1, 2.0))
            )
        if fn.random.coin_flip(probability=0.2, dtype=types.BOOL):
            dark = image < 128
            image = dark * image + (dark ^ True) * (types.Constant(255, types.UINT8) - image)
        return fn.crop_mirror_normalize(image, mirror=fn.random.coin_flip(), **IMAGENET)

    views = [view((224, 224), (0.4, 1.0)) for _ in range(2)] + [
        view((96, 96), (0.05, 0.4)) for _ in range(6)
    ]
    return *views, label


@workload(batch=10, samples=500)
def segmentation(dali, data):
    """A JPEG and its PNG mask, scaled, cropped and mirrored alike."""
    fn, types = dali.fn, dali.types
    photos = sorted((data / "photos").rglob("*.jpg"))
    lists = [str(p) for p in photos], [str(data / f"masks/{p.stem}.png") for p in photos]
    jpeg, png = (fn.readers.file(files=files, random_shuffle=True, seed=1)[0] for files in lists)
    side, flip = fn.random.uniform(range=(260, 1040)), fn.random.coin_flip()
    x, y = (fn.random.uniform(range=(0, 1)) for _ in range(2))
    crop = {"crop": (480, 480), "crop_pos_x": x, "crop_pos_y": y, "out_of_bounds_policy": "pad"}
    image = fn.resize(fn.decoders.image(jpeg), resize_shorter=side)
    mask = fn.decoders.image(png, output_type=types.GRAY)
    mask = fn.resize(mask, resize_shorter=side, interp_type=types.INTERP_NN, antialias=False)
    mask = fn.cast(
        fn.flip(fn.crop(mask, fill_values=255, **crop), horizontal=flip), dtype=types.INT64
    )
    return fn.crop_mirror_normalize(image, mirror=flip, **crop, **IMAGENET), mask


@workload(batch=100, samples=2000)
def captions(dali, data):
    """Image and text pairs from a tar shard."""
    fn = dali.fn
    encoded, text = fn.readers.webdataset(
        paths=[str(data / "captioned.tar")], ext=["jpg", "txt"], random_shuffle=True
    )
    image = fn.decoders.image_random_crop(encoded, random_area=[0.9, 1.0])
    image = fn.resize(image, size=(224, 224), interp_type=dali.types.INTERP_CUBIC)
    return fn.crop_mirror_normalize(image, dtype=dali.types.FLOAT16, **IMAGENET), fn.pad(
        text, shape=[77]
    )


@workload(batch=2, samples=24)
def volumes(dali, data):
    """3-D medical training: crop, zoom, flip, noise, blur and contrast."""
    fn, types = dali.fn, dali.types
    image, label = (
        fn.reshape(
            fn.readers.numpy(file_root=str(data / "volumes"), file_filter=f"*_{part}.npy"),
            layout="CDHW",
        )
        for part in "xy"
    )
    side = fn.random.uniform(range=(90, 128))
    places = {f"crop_pos_{axis}": fn.random.uniform(range=(0, 1)) for axis in "xyz"}
    flips = {name: fn.random.coin_flip() for name in ("horizontal", "vertical", "depthwise")}
    image, label = (
        fn.crop(x, crop_d=side, crop_h=side, crop_w=side, **places) for x in (image, label)
    )
    image = fn.flip(fn.resize(image, size=(128, 128, 128), interp_type=types.INTERP_CUBIC), **flips)
    label = fn.flip(
        fn.resize(label, size=(128, 128, 128), interp_type=types.INTERP_NN, antialias=False),
        **flips,
    )
    image = fn.gaussian_blur(
        image + fn.random.normal(image, stddev=0.1), sigma=fn.random.uniform(range=(0.5, 1.5))
    )
    scaled = image * fn.random.uniform(range=(0.9, 1.1))
    return dali.math.clamp(scaled, fn.reductions.min(image), fn.reductions.max(image)), label
