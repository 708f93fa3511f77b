"""Decoders of images, sound, video and arrays."""

import io
from dataclasses import replace

import numpy as np
import soundfile
from conformance.casekit import DATA, SINC, Batch, Tolerance, blobs, encoded, levels
from PIL import Image
from support import encode, photo

from draws.dice import ALL_TYPES, Takes, draw
from draws.regions import coordinates, window


def picture(d):
    height, width = (d.pick(1, d.int(1, 20), *d.int(8, 140, 4)) for _ in range(2))
    if d.chance(0.03):
        height, width = d.int(300, 500, 2)  # enough to be split between threads
    image = Image.fromarray(photo(height, width, d.int(0, 99))).convert(d.pick(*["RGB"] * 4, "L"))
    if d.chance(0.3):
        return encode(image, d.pick("PNG", "BMP", "TIFF", "PPM", "WEBP"), lossless=True)
    turned = Image.Exif()
    turned[0x0112] = d.pick(1, d.int(1, 8))
    options = d.some(progressive=d.chance(), optimize=True, restart_marker_blocks=d.int(0, 9))
    if height > 140:  # Pillow's buffer for these is too small
        options |= {"progressive": False, "optimize": False}
    return encode(image, quality=d.int(30, 100), subsampling=d.int(0, 2), exif=turned, **options)


def pictures(d):
    return blobs(*(picture(d) for _ in range(d.count)))


def decoding(d):
    """Return a decoder's options, and let the dice draw for the images that it would give."""
    upright = d.chance(0.8)

    def decoded(file):
        image = Image.open(io.BytesIO(file))
        is_turned = upright and image.getexif().get(0x0112, 1) > 4
        return np.empty((*image.size[:: 1 if is_turned else -1], 3), bool)

    d.x = Batch(tuple(map(decoded, d.x.samples)), "HWC")
    # ANY_DATA is left out: with a grey JPEG, DALI gives wrong pixels and can crash.
    space = d.maybe(d.member("RGB BGR GRAY YCbCr"), 0.4)
    dtype, step = d.pick(*[("uint8", 0)] * 6, ("uint16", 257), ("float32", 1 / 255))
    options = {"output_type": space, "dtype": d.type(dtype), "tol": levels(2, step)}
    if d.name != "decoders.image":  # DALI's tiny windows differ from its whole image
        options["tol"] = options["tol"].with_outliers(0.001)
    return options | d.some(jpeg_fancy_upsampling=True) | {"adjust_orientation": upright}


@draw("decoders.image " * 2, pictures)
def image(d, x):
    return d.call(x, **decoding(d))


@draw("decoders.image_random_crop", pictures)
def image_random_crop(d, x):
    return d.call(x, **decoding(d), seed=d.int(0, 999))


@draw("decoders.image_crop", pictures)
def image_crop(d, x):
    return d.call(x, **decoding(d), **window(d, [0, 1]))


@draw("decoders.image_slice", pictures)
def image_slice(d, x):
    options, axes = decoding(d), d.subset([0, 1])
    named = d.one(
        axes=d.argument(lambda _: axes, "int32"), axis_names="".join("HW"[a] for a in axes)
    )
    inputs, place = coordinates(d, axes)
    return d.call(x, *inputs, **named, **place, **options)


@draw("peek_image_shape", pictures)
def peek_image_shape(d, x):
    options = d.some(
        adjust_orientation=d.chance(),
        dtype=d.type("int32", "uint32", "uint64", "float32"),
        image_type=d.member("RGB GRAY YCbCr ANY_DATA"),
    )
    return d.call(x, **options)


def saved(write, *arguments, **options):
    file = io.BytesIO()
    write(file, *arguments, **options)
    return file.getvalue()


def recordings(d):
    """Float WAV files are left out, since DALI does not scale them to integers."""

    def recording():
        kind, subtype = d.pick(
            ("WAV", "PCM_16"), ("WAV", "PCM_24"), ("WAV", "PCM_U8"), ("WAV", "PCM_32"),
            ("FLAC", "PCM_16"), ("FLAC", "PCM_24"), ("FLAC", "PCM_S8"),
        )  # fmt: skip
        time = np.arange(d.pick(1, d.int(1, 300), d.int(300, 9000)))[:, None]
        sound = 0.6 * np.sin(time * d.random.uniform(0.01, 0.4, d.pick(1, 1, 2, 3)) + 1)
        sound += d.random.uniform(-0.05, 0.05, sound.shape)
        return saved(soundfile.write, sound, d.pick(8000, 16000, 44100), subtype, format=kind)

    return blobs(*(recording() for _ in range(d.count)))


@draw("decoders.audio", recordings)
def audio(d, x):
    options = d.some(downmix=d.chance(), dtype=d.type("float32", "int16"))
    if d.chance():
        return d.call(x, **options, tol=Tolerance(levels=1, absolute=1 / 32768))
    # DALI adds up its places in float32, so they drift.
    options |= d.some(quality=d.real(0, 100))
    return d.call(x, sample_rate=d.reals(6000, 30000), **options, tol=replace(SINC, absolute=5e-4))


@draw("decoders.numpy", lambda d: blobs(*(saved(np.save, each) for each in Takes()(d).samples)))
def numpy(d, x):
    return d.call(x, **d.conversion(None, d.pick(*ALL_TYPES)))


def paths(d):
    return blobs(*(bytes(d.pick(*sorted(DATA.glob("*.*")))) for _ in range(d.count)))


@draw("io.file.read", paths)
def read(d, x):
    return d.call(x, dont_use_mmap=d.maybe(d.chance()))


@draw("decoders.video", lambda d: encoded(*["clip.mp4"] * d.count))
def video(d, x):
    part = d.some(start_frame=d.ints(0, 3), stride=d.ints(1, 3))
    part |= d.pick({}, {"sequence_length": d.ints(1, 9)}, {"end_frame": d.ints(4, 11)})
    options = d.pick(part, part, {"frames": d.ints(0, 10, d.int(1, 5))})
    options |= d.some(pad_mode=d.pick("none", "constant", "edge", "reflect_1001", "reflect_101"))
    options |= d.some(fill_value=d.int(0, 255, d.pick(1, 3)), build_index=d.chance())
    return d.call(x, **options, tol=levels(3))
