"""Datasets for race.py, written once into a temporary folder from real photographs and speech."""

import hashlib
import io
import json
import os
import shutil
import struct
import tarfile
import tempfile
from pathlib import Path

import numpy as np

PHOTOS = 1000


def prepare(images, speech=None):
    """Return a folder holding a `timed` dataset and a small, separate `warm-up` one."""
    files = sorted(f for f in images.rglob("*") if f.suffix.lower() in (".jpg", ".jpeg"))
    if len(files) <= 8:
        raise SystemExit(f"{images} has {len(files)} JPEG files; at least 9 are needed.")
    clips = sorted(speech.rglob("*.flac")) if speech else []
    recipe = str([file.resolve() for file in files + clips]) + Path(__file__).read_text()
    digest = hashlib.sha256(recipe.encode()).hexdigest()
    root = Path(tempfile.gettempdir(), f"feedline-race-{digest[:8]}")
    if not (root / "done").exists():
        shutil.rmtree(root, ignore_errors=True)
        write_all(root / "warm-up", files[:8], 64, clips)
        write_all(root / "timed", files[8:], PHOTOS, clips)
        (root / "done").touch()
    return root


def unseen(root):
    """Return an environment in which feedline has its kernels, and knows nothing of the data."""
    shutil.rmtree(root / "cache" / "data", ignore_errors=True)
    return os.environ | {"FEEDLINE_CACHE_DIR": str(root / "cache")}


def write_all(root, files, count, clips):
    from PIL import Image

    # A numbered comment makes every repeat of a photograph a different file.
    sources = [f.read_bytes() for f in files]
    photos = [
        b"\xff\xd8\xff\xfe\x00\x0a%08d" % i + sources[i % len(sources)][2:] for i in range(count)
    ]
    pictures = [Image.open(f).convert("RGB") for f in files[:200]]
    listing, boxes = [], []
    for i, photo in enumerate(photos):
        name = f"{i % 10}/{i}.jpg"
        (root / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "photos" / name).write_bytes(photo)
        w, h = Image.open(io.BytesIO(photo)).size
        listing.append({"id": i, "file_name": name, "width": w, "height": h})
        for j in range(1 + i % 7):
            box = [w * j / 12, h * (6 - j) / 12, w * 0.4, h * 0.4]
            boxes.append({"id": len(boxes), "image_id": i, "category_id": 1 + j, "bbox": box})
    categories = [{"id": 1 + j, "name": str(j)} for j in range(7)]
    coco = {"images": listing, "annotations": boxes, "categories": categories}
    (root / "coco.json").write_text(json.dumps(coco))

    write_recordio(root / "photos", photos)
    write_tfrecord(root / "photos", photos)
    for name, side, repeats in (("tiny", 32, 20), ("faces", 112, 4)):
        small = [encode(p.resize((side, side))) for p in pictures]
        write_recordio(root / name, [small[i % len(small)] for i in range(count * repeats)])

    write_masks(root / "masks", photos)
    write_captioned(root / "captioned.tar", pictures, count)
    write_volumes(root / "volumes", max(count // 125, 2))
    (root / "speech/0").mkdir(parents=True)
    for i in range(count // 4 if clips else 0):
        shutil.copyfile(clips[i % len(clips)], root / f"speech/0/{i}.flac")
    for i in range(4):
        write_video(root / f"{i}.mp4", pictures[0], frames=max(count // 2, 64))


def encode(picture, kind="JPEG", quality=95):
    buffer = io.BytesIO()
    picture.save(buffer, kind, quality=quality)
    return buffer.getvalue()


def write_masks(folder, photos):
    """For each photograph, a grey PNG of its size with patches of 21 classes."""
    from PIL import Image

    folder.mkdir()
    for i, photo in enumerate(photos):
        patches = np.random.default_rng(i).integers(0, 21, (5, 6), np.uint8)
        mask = Image.fromarray(patches).resize(Image.open(io.BytesIO(photo)).size, Image.NEAREST)
        mask.save(folder / f"{i}.png", compress_level=3)


def write_captioned(path, pictures, count):
    """A WebDataset shard as web crawls make them: 256 pixels, mostly JPEG, some WebP."""
    small = [p.resize([side * 256 // min(p.size) for side in p.size]) for p in pictures]
    encoded = [encode(p, "WEBP", 80) if i % 10 == 3 else encode(p) for i, p in enumerate(small)]
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as archive:
        for i in range(count * 2):
            for suffix, data in (
                ("jpg", encoded[i % len(encoded)]),
                ("txt", b"a word " * (1 + i % 11)),
            ):
                member = tarfile.TarInfo(f"{i:06}.{suffix}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))


def write_volumes(folder, count):
    folder.mkdir()
    for i in range(count):
        rng = np.random.default_rng(i)
        waves = np.sin(sum(np.ogrid[:2, :140, :170, :140]) / 9 + i, dtype=np.float32)
        np.save(folder / f"{i}_x.npy", waves + 0.1 * rng.standard_normal(waves.shape, np.float32))
        np.save(folder / f"{i}_y.npy", rng.integers(0, 4, (1, 140, 170, 140), np.uint8))


def write_recordio(stem, payloads):
    with open(f"{stem}.rec", "wb") as records, open(f"{stem}.idx", "w") as index:
        for i, payload in enumerate(payloads):
            body = struct.pack("<IfQQ", 0, i % 10, i, 0) + payload
            index.write(f"{i}\t{records.tell()}\n")
            records.write(struct.pack("<II", 0xCED7230A, len(body)) + body + bytes(-len(body) % 4))


def write_tfrecord(stem, payloads):
    import google_crc32c

    def checksum(data):
        crc = google_crc32c.value(data)
        return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    def field(number, data):
        head, size = [number << 3 | 2], len(data)
        while size > 127:
            head.append(size & 127 | 128)
            size >>= 7
        return bytes([*head, size]) + data

    def feature(name, kind, value):
        return field(1, field(1, name) + field(2, field(kind, field(1, value))))

    with open(f"{stem}.tfrecord", "wb") as records, open(f"{stem}.tfidx", "w") as index:
        for i, payload in enumerate(payloads):
            body = field(1, feature(b"image", 1, payload) + feature(b"label", 3, bytes([i % 10])))
            size = struct.pack("<Q", len(body))
            index.write(f"{records.tell()} {len(body) + 16}\n")
            records.write(size + checksum(size) + body + checksum(body))


def write_video(path, picture, frames):
    import av

    scene = np.tile(picture.resize((160, 360)), (1, 4, 1))
    quick = {"deadline": "realtime", "cpu-used": "8", "g": "48", "b": "1M"}
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libvpx-vp9", rate=25, options=quick)
        stream.width, stream.height, stream.pix_fmt = 640, 360, "yuv420p"
        for i in range(frames):
            frame = av.VideoFrame.from_ndarray(np.roll(scene, 3 * i, axis=1), format="rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
