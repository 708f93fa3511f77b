"""Feeds mutated images to the decoders: `python tests/tools/fuzz_images.py KIND COUNT [SEED]`.

KIND is jpeg, progressive or png. Our kernel must give the library's pixels, or leave the file to
that library. KIND repair takes JPEGs by the library's way: one that is let through must have
libjpeg-turbo's pixels, and all its blocks. Set FEEDLINE_CHECK_BOUNDS=1, so that a stray access
stops the process.
"""

import contextlib
import functools
import logging
import os
import re
import struct
import sys
import tempfile
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pngs
import pytest
import simplejpeg
from fuzzing import mutated
from PIL import Image
from support import encode, photo, pipeline, public_data, samples

from feedline import fn
from feedline._codecs.images import libraries as images
from feedline._codecs.images.header import Header, ImageError, Request
from feedline._codecs.images.jpeg.repair import repaired
from feedline._compiler import loader

BATCH = 250
BY_LIBRARY = images.decode
EXIF = Image.Exif()
EXIF[0x0112] = 1
CHUNK_NAMES = re.findall(
    "....",
    "PLTEIDATtRNSgAMAcHRMsRGBiCCPcICPmDCVcLLIsBITbKGDhISTpHYssPLTtIMEtEXtzTXtiTXteXIfoFFspCALsCAL"
    "acTLfcTLfdAT",
)


def jpegs():
    for seed, (sampling, restarts) in enumerate(np.ndindex(3, 3)):
        options = {"subsampling": sampling, "restart_marker_blocks": 2 * restarts, "exif": EXIF}
        yield encode(photo(21 + seed, 40 - seed, seed), optimize=seed % 2 == 0, **options)
    yield imagecodecs.jpeg8_encode(photo(30, 20), level=100, subsampling="440")
    yield encode(photo(25, 25)[..., 0])
    indexed = photo(170, 190)
    yield encode(indexed, quality=97, subsampling=0, restart_marker_blocks=7)
    for seed, (sampling, optimize) in enumerate(np.ndindex(3, 2)):  # large enough for strands
        yield encode(photo(110, 130, seed), quality=98, subsampling=sampling, optimize=optimize)
    yield encode(indexed, quality=95, subsampling=2, restart_marker_rows=1)
    yield encode(indexed[..., 0], quality=95)


def mutated_jpeg(data, random):
    return mutated(data, random, data.index(b"\xff\xda") + 14)


def progressive_jpegs():
    for seed, (sampling, restarts) in enumerate(np.ndindex(3, 3)):
        options = {"subsampling": sampling, "restart_marker_blocks": 2 * restarts}
        yield encode(photo(21 + seed, 40 - seed, seed), progressive=True, **options)
    yield encode(photo(25, 25)[..., 0], progressive=True, quality=100)
    yield encode(photo(60, 60) // 32, progressive=True, quality=20)
    for options in ({"subsampling": 0, "restart_marker_blocks": 7}, {"subsampling": 2}):
        yield encode(photo(150, 110), progressive=True, quality=98, **options)  # has an index
    with contextlib.suppress(pytest.skip.Exception):  # other orders of scans
        suite = public_data("formats/jpeg/progressive_huffman")
        for pattern in ("*_successive*", "*_reverse*", "*2x2_1x1_1x1*"):
            yield from map(Path.read_bytes, sorted(suite.glob(pattern)))


def mutated_scans(data, random):
    """Change the header, one scan or table, or the order of those."""
    parts, how = re.split(rb"(?=\xff[\xda\xc4\xd9])", data), random.integers(10)
    chosen, other = random.integers(len(parts), size=2)
    if how == 0:
        return mutated_jpeg(data, random)
    if how == 1:
        parts.insert(other, parts.pop(chosen) if random.integers(2) else parts[chosen])
    elif how < 6:
        parts[chosen] = mutated(parts[chosen], random, 14)
    else:  # one bit often leaves a valid stream
        at = random.integers(len(data))
        return data[:at] + bytes([data[at] ^ 1 << random.integers(8)]) + data[at + 1 :]
    return b"".join(parts)


def png_files():
    pixels = np.dstack([photo(35, 23), photo(35, 23, 1)[..., 0]]) & 0xF0
    extras = [(b"gAMA", b"\0\1\0\0"), (b"tRNS", bytes(6)), (b"tEXt", b"Title\0none")]
    for channels in range(1, 5):
        yield pngs.png(pixels[..., :channels], chunk_size=400, extras=extras, memory=channels)
    for options in ({"level": 0}, {"strategy": zlib.Z_FIXED}, {"strategy": zlib.Z_RLE}):
        yield pngs.png(pixels[:18, :, :3], flush_every=500, **options)
    yield pngs.png(pixels[..., :3], strategy=zlib.Z_HUFFMAN_ONLY)
    yield pngs.png(np.tile(pixels[:4, :, :3], (9, 1, 1)), window=9)
    yield pngs.png(np.tile(pixels[:3, :5], (70, 70, 1)), filters=0)  # longer than the buffer
    for colours in (2, 4, 11, 200):
        yield encode(Image.fromarray(photo(19, 21)).quantize(colours), "PNG", transparency=1)
    yield encode(pixels[..., 0] > 128, "PNG", exif=EXIF)


def with_right_sum(stream):
    """Return a zlib stream with the Adler-32 of what it holds, if it can be inflated."""
    inflater = zlib.decompressobj(-15)
    try:
        rows = inflater.decompress(stream[2:])
    except zlib.error:
        return stream
    return stream[: len(stream) - len(inflater.unused_data)] + zlib.adler32(rows).to_bytes(4)


def mutated_png(data, random):
    """Change the file, a chunk, the stream or the rows, and mend the checksums around that."""
    chunks, how = pngs.chunks_of(data), random.integers(10)
    names = [name for name, _ in chunks]
    chosen, first = random.integers(len(chunks)), names.index(b"IDAT")
    if how == 0:
        return mutated(data, random, 60)
    if how == 1:
        chunks.insert(random.integers(len(chunks)), chunks[chosen])
        if random.integers(2):
            del chunks[random.integers(len(chunks))]
    elif how == 2:
        body = random.integers(random.choice([2, 256]), size=random.integers(34), dtype=np.uint8)
        chunks.insert(chosen, (random.choice(CHUNK_NAMES).encode(), body.tobytes()))
    elif how == 3:
        changed = mutated(b"".join(chunks[chosen]), random, 17)
        chunks[chosen] = changed[:4], changed[4:]
    else:
        stream = b"".join(body for name, body in chunks if name == b"IDAT")
        if how == 4:
            stream = zlib.compress(mutated(zlib.decompress(stream), random), random.integers(10))
        else:
            stream = mutated(stream, random, 80 * (how > 7))
            stream = stream if how == 5 else with_right_sum(stream)
        chunks[first:-1] = [(b"IDAT", stream)]
    return pngs.joined(chunks)


def leniently(data):
    return np.atleast_3d(imagecodecs.jpeg8_decode(data))


def strictly(data):
    header = None
    if not data.startswith(pngs.SIGNATURE):
        header = Header(*leniently(data).shape)
    return BY_LIBRARY(data, Request(), header)[0]


KINDS = {
    "jpeg": (jpegs, mutated_jpeg, leniently),
    "progressive": (progressive_jpegs, mutated_scans, strictly),
    "png": (png_files, mutated_png, strictly),
}


def decline(data, declined, header):
    """Stand in for the library, whose errors would end the batch."""
    declined.add(data)
    if not header and data.startswith(pngs.SIGNATURE):
        header = Header(int.from_bytes(data[20:24]), int.from_bytes(data[16:20]), 3)
    is_small = header and 0 < header.height * header.width < 1 << 26
    header = header if is_small else Header(1, 1, 3)
    return np.zeros((header.height, header.width, 3), np.uint8), header


def windows(paths):
    encoded = fn.readers.file(files=paths)[0]
    start, end = (fn.random.uniform(range=r, shape=2) for r in ((0, 0.5), (0.5, 1)))
    options = {"rel_start": start, "rel_end": end, "adjust_orientation": False}
    rough = fn.resize(fn.decoders.image_random_crop(encoded, reduced_scale=True), size=3)
    return fn.decoders.image_slice(encoded, axes=[0, 1], **options), start, end, rough


def is_right(reference, data, window, start, end):
    try:
        whole = reference(data)
    except (ImageError, imagecodecs.Jpeg8Error):
        return False
    edges = np.float32([start, end]) * np.float32(whole.shape[:2])  # which decides the ties
    (top, left), (bottom, right) = np.int64(np.float64(edges) + 0.5)
    expected = whole[top:bottom, left:right]  # which may be grey
    return window.shape[:2] == expected.shape[:2] and (window == expected).all()


def main(kind, count, seed=0):
    originals, mutate, reference = KINDS[kind]
    random, files, accepted = np.random.default_rng(seed), list(originals()), 0
    declined = set()
    logging.disable()  # suspect files are many here
    images.decode = lambda data, _, header: decline(data, declined, header)
    with tempfile.TemporaryDirectory() as folder:
        loader.cache_folder()  # kernels stay where they are, and mutants' indexes do not join them
        os.environ["FEEDLINE_CACHE_DIR"] = folder
        paths = [Path(folder, str(number)) for number in range(BATCH)]
        pipe = pipeline(lambda: windows(paths), BATCH, prefetch_queue_depth=1, num_threads=1)
        for _ in range(0, count, BATCH):
            mutants = [mutate(files[number % len(files)], random) for number in range(BATCH)]
            list(map(Path.write_bytes, paths, mutants))
            # Twice, to make an index and to follow it.
            for _ in range(1 if kind == "png" else 2):
                declined.clear()
                for data, *result in zip(mutants, *map(samples, pipe.run()[:3]), strict=True):
                    is_ours = data not in declined and result[0].size
                    if is_ours and not is_right(reference, data, *result):
                        sys.exit(f"this mutant has other pixels: {data.hex()}")
            accepted += sum(data not in declined for data in mutants)
    print(f"{accepted} decoded, {count - accepted} left to the library")


def has_every_block(data):
    """The library makes up missing blocks. If it made up none, more data changes nothing."""
    start = data.index(b"\xff\xda") + 2
    padded = re.sub(rb"(?=\xff[\xd0-\xd7\xd9])|\Z", b"\x5a" * 16, data[start:])
    return np.array_equal(leniently(data), leniently(data[:start] + padded))


def repair(count, seed=0):
    inks = Image.fromarray(photo(30, 41)).convert("CMYK")
    files = [*jpegs(), *progressive_jpegs(), encode(inks), encode(inks, progressive=True)]
    random, accepted = np.random.default_rng(seed), 0
    for number in range(count):
        data = mutated_scans(files[number % len(files)], random)
        try:
            clean, _ = repaired(data)
            simplejpeg.decode_jpeg(clean)
        except (ValueError, LookupError, struct.error):  # which the decoder words as damage
            continue
        accepted += 1
        with contextlib.suppress(imagecodecs.Jpeg8Error):  # it gives up on some trailers
            if not (np.array_equal(leniently(data), leniently(clean)) and has_every_block(clean)):
                sys.exit(f"this mutant has other pixels: {data.hex()}")
    print(f"{accepted} repaired or sound, {count - accepted} refused")


if __name__ == "__main__":
    fuzz = repair if sys.argv[1] == "repair" else functools.partial(main, sys.argv[1])
    fuzz(*map(int, sys.argv[2:]))
