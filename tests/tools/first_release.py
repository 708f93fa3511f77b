"""What is in tests/data/first-release.json, which commit cd2faae wrote with this program.

That is serialized pipelines with their outputs, index files, a preprocessed COCO folder, and saved
places with the samples around them. Its datasets have files that are now listed in another way.
"""

import io
import itertools
import json
import os
import struct
import subprocess
import sys
import tempfile
import wave
import zlib
from pathlib import Path

import lmdb
import numpy as np
import videos
from PIL import Image
from records import _field, example, write_recordio, write_tar, write_tfrecord
from support import encode, photo, pipeline, samples

from feedline import fn, tfrecord, types
from feedline.plugin.pytorch import DALIGenericIterator, LastBatchPolicy, Loader

COUNT, BATCH = 22, 4
ADDED, LITTER = range(100, 109), range(200, 205)  # listed only now, and only then


def _write(path, data):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def _write_folders():
    for n in range(COUNT):
        for root in "more", "fewer", "plain":
            _write(f"{root}/{'ab'[n % 2]}/{n}.jpg", bytes([n]))
    for n in ADDED:
        _write(f"more/{'ab'[n % 2]}/{n}.{['gif', 'mp3', 'jfif'][n % 3]}", bytes([n]))
    _write("more/__MACOSX/a/._0.jpg", b"x")
    for n in LITTER:
        _write(f"{'more/b' if n == LITTER[0] else 'fewer/a'}/@eaDir/{n}.jpg", bytes([n]))
    for n in *range(COUNT), *LITTER:
        np.save(array := io.BytesIO(), np.uint8([n]))
        _write(f"arrays/{'__MACOSX/' * (n in LITTER)}{n}.npy", array.getvalue())
    for part in range(2):
        members = {f"{n}.jpg": bytes([n]) for n in range(part, COUNT, 2)}
        write_tar(f"clean{part}.tar", members)
        litter = {f".ipynb_checkpoints/{n}.jpg": bytes([n]) for n in LITTER[part::2]}
        write_tar(f"littered{part}.tar", litter | members if part else members | litter)


def _write_others():
    write_recordio("r", [(n, bytes([n])) for n in range(COUNT)])
    write_tfrecord("t", [example({"n": [n]}) for n in range(COUNT)])
    images = [{"id": n, "file_name": f"{n}.jpg", "width": 9, "height": 9} for n in range(COUNT)]
    box = {"category_id": 3, "bbox": [1, 2, 3, 4], "segmentation": [[1, 1, 5, 1, 5, 5]]}
    objects = [{"id": n, "image_id": n, "iscrowd": 0, **box} for n in range(COUNT)]
    coco = {"images": images, "annotations": objects, "categories": [{"id": 3, "name": "c"}]}
    _write("coco.json", json.dumps(coco).encode())
    for n in range(COUNT):
        _write(f"coco/{n}.jpg", bytes([n]))
    _write("photo.png", encode(photo(6, 8), "PNG"))
    first, second = (Image.fromarray(photo(6, 8, seed)) for seed in range(2))
    first.save("pages.tif", save_all=True, append_images=[second])
    with wave.open("sound.wav", "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes((np.arange(400) * 7919 % 20011).astype("<i2").tobytes())
    for folder, frames in ("a", 12), ("b", 10), ("c/@eaDir", 3):
        Path("videos/c").mkdir(parents=True, exist_ok=True)
        videos.write(Path(f"videos/{folder}/v.mp4"), frames, size=(16, 16), colorspace=1)
    tensors = [b"\x10\x04" + _field(6, b"x"), b"\x10\x02" + _field(4, b"\1\3")]
    tensors.append(_field(3, struct.pack("<2f", 0.5, 2)))
    with lmdb.open("caffe2", 1 << 20) as store, store.begin(write=True) as transaction:
        transaction.put(b"0", b"".join(_field(1, tensor) for tensor in tensors))


def write_data():
    """Into the working directory, as a serialized pipeline holds its paths."""
    _write_folders()
    _write_others()


def _counting(*shape, layout=None):
    values = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    return types.Constant(values, layout=layout, device="cpu")


def _file(name):
    return fn.readers.file(files=[name])[0]


def _image():
    return fn.decoders.image(_file("photo.png"))


def _branches():
    number = fn.readers.file(file_root="plain")[1]
    number = number - 1
    if number[0] < 0:
        number = number * 2
    return number


def _caffe2(**options):
    return tuple(fn.readers.caffe2(path="caffe2", num_labels=5, **options))


def _video(**options):
    return fn.readers.video(sequence_length=1, device="gpu", name="R", **options)


MEDIA = {
    "audio": lambda **o: fn.decoders.audio(_file("sound.wav"), sample_rate=4000, **o)[0],
    "audio_resample": lambda **o: fn.audio_resample(_counting(64) % 5, scale=0.25, **o),
    "video": lambda **o: _video(filenames=["videos/a/v.mp4"], **o),
    "decoded video": lambda **o: fn.decoders.video(_file("videos/a/v.mp4"), end_frame=1, **o),
}
SERIALIZED = {
    "one_hot": lambda: fn.one_hot(types.Constant(np.int32([2])), num_classes=4),
    "hsv": lambda: fn.hsv(_counting(2, 2, 3, layout="HWC"), value=2),
    "hsv to uint8": lambda: fn.hsv(_counting(2, 2, 3, layout="HWC"), dtype=types.UINT8),
    "None": lambda: _counting(2, 3)[None, 1:],
    "squeeze": lambda: fn.squeeze(_counting(1, 3, 2), axes=[0, -1]),
    "erase": lambda: fn.erase(_counting(2, 4, 4, layout="FHW"), anchor=[0, 1], shape=[2, 2]),
    "erase boxes": lambda: fn.erase(
        _counting(2, 4, 4, 1, layout="FHWC"), anchor=[0, 0, 1, 1, 3, 3], shape=[1] * 6
    ),
    "slice": lambda: fn.slice(_counting(4, 4, 4, 2), start=[1, 0], shape=[2, 3]),
    "slice by inputs": lambda: fn.slice(
        _counting(4, 4, 4, 2), np.float32([0.25, 0]), np.float32([0.5, 0.75])
    ),
    "slice by layout": lambda: fn.slice(
        _counting(2, 4, 4, 2, layout="FHWC"), start=[1, 0], shape=[2, 3]
    ),
    "roi_random_crop": lambda: fn.roi_random_crop(
        _counting(4, 4), crop_shape=[2, 2], roi_start=[1, 1], roi_shape=[2, 2]
    ),
    "roi_random_crop of one value": lambda: fn.roi_random_crop(
        _counting(4, 4), crop_shape=[2], roi_start=[1], roi_shape=[2]
    ),
    "caffe2 sparse": lambda: _caffe2(label_type=1, additional_inputs=1),
    "caffe2 weighted": lambda: _caffe2(label_type=3),
    "pages": lambda: fn.decoders.image(_file("pages.tif")),
    "list": lambda: tuple(fn.flip([_image(), _image()[1:]])),
    "fraction": lambda: fn.flip(_image(), horizontal=0.5),
    "conditional": _branches,
    **MEDIA,
    "file": lambda: fn.readers.file(file_root="more")[1],
    "file filters": lambda: fn.readers.file(file_root="more", shard_id=1, num_shards=3)[0],
}


def outputs_of(pipe):
    def summary(sample):
        return [sample.dtype.name, list(sample.shape), zlib.crc32(sample.tobytes())]

    return [[summary(sample) for sample in samples(batch)] for batch in pipe.run()]


def _serialized(name):
    pipe = pipeline(SERIALIZED[name], 3, enable_conditionals=name == "conditional")
    return {"pipeline": pipe.serialize().hex(), "outputs": outputs_of(pipe)}


def _drawing(**options):
    data = fn.readers.file(file_root="plain", **options)[0]
    noisy = fn.noise.gaussian([data, data], seed=3)
    if fn.random.coin_flip(dtype=types.BOOL):
        data = data + fn.cast(
            fn.random.uniform(seed=4) * noisy[0] * noisy[1] * 0, dtype=types.UINT8
        )
    return data


def _fed(**options):
    place = fn.external_source(lambda info: np.uint8([info.idx_in_epoch * 0]), batch=False)
    return fn.readers.file(file_root="more", **options)[0] + place


def _clips(name, **options):
    _, label, frame = _video(file_root="videos", enable_frame_num=True, **options)
    return label * 12 + frame


def _tfrecord(path="t.tfrecord", index_path="t.idx", **options):
    features = {"n": tfrecord.FixedLenFeature([1], tfrecord.int64, 0)}
    return fn.readers.tfrecord(path=path, index_path=index_path, features=features, **options)["n"]


def _tars(stem, **options):
    return fn.readers.webdataset(paths=[f"{stem}0.tar", f"{stem}1.tar"], ext=["jpg"], **options)


READERS = {
    "more": lambda **options: fn.readers.file(file_root="more", **options)[0],
    "fewer": lambda **options: fn.readers.file(file_root="fewer", **options)[0],
    "littered": lambda **options: _tars("littered", **options),
    "arrays": lambda **options: fn.readers.numpy(file_root="arrays", **options),
    "fed": _fed,
    "drawing": _drawing,
    "clips": _clips,
    "clean": lambda **options: _tars("clean", **options),
    "tfrecord": _tfrecord,
    "coco": lambda **o: fn.readers.coco(file_root="coco", annotations_file="coco.json", **o)[0],
}
READING = {
    "whole": {"random_shuffle": True},
    "sharded": {"random_shuffle": True, "num_shards": 2},
    "padded": {"shuffle_after_epoch": True, "num_shards": 2, "pad_last_batch": True},
    "balanced": {"weights": "balanced"},
}


OLD_COUNTS = {"more": 23, "fed": 23, "fewer": 26, "littered": 27, "arrays": 27, "clips": 25}


def reading(reader, options, **settings):
    def graph():
        return READERS[reader](name="R", **options)

    if reader == "drawing":
        settings["enable_conditionals"] = True
    return pipeline(graph, BATCH, **settings)


def ranked(reader, how, rank, checkpoint=None):
    options = READING[how] | {"shard_id": rank}
    return reading(reader, options, seed=rank, enable_checkpointing=True, checkpoint=checkpoint)


def iterator(pipe):
    policy = LastBatchPolicy.PARTIAL
    return DALIGenericIterator(pipe, ["n"], reader_name="R", last_batch_policy=policy)


def loader(reader, **ranks):
    return Loader(reading(reader, {}), ["n"], train=True, **ranks)


def run(pipe, batches):
    return [n.item() for _ in range(batches) for n in samples(pipe.run()[0])]


def steps(iterator, count=None):
    return [n for step in itertools.islice(iterator, count) for n in step[0]["n"].ravel().tolist()]


def _pipeline_place(reader, how, rank, stop):
    pipe = ranked(reader, how, rank)
    return {"before": run(pipe, stop), "state": pipe.checkpoint().decode(), "after": run(pipe, 7)}


def _iterator_place(reader, how, rank, stop):
    batches = iterator(ranked(reader, how, rank))
    before = steps(batches, stop)
    return {"before": before, "state": batches.checkpoints()[0].decode(), "after": steps(batches)}


def _loader_place(reader, stop):
    batches = loader(reader)
    before = [n for step in itertools.islice(batches, stop) for n in step["n"].ravel().tolist()]
    return {"before": before, "state": batches.state_dict()}


def filling(reader, how, rank, checkpoint=None):
    """Return an iterator that fills its last batches. For a whole dataset, it has a `size`."""
    length = {"size": 20} if how == "whole" else {"reader_name": "R"}
    return DALIGenericIterator(ranked(reader, how, rank, checkpoint), ["n"], **length)


def _filling_place(reader, how, rank):
    batches = filling(reader, how, rank)
    before = steps(batches) + steps(batches, 1)
    return {"before": before, "state": batches.checkpoints()[0].decode(), "after": steps(batches)}


def calling(checkpoint=None):
    def batch(iteration):
        if iteration == 5:
            raise StopIteration
        return np.arange(BATCH)[:, None] + iteration * BATCH

    def graph():
        return fn.external_source(batch)

    return pipeline(graph, BATCH, enable_checkpointing=True, checkpoint=checkpoint)


def _callable_states():
    pipe, states = calling(), []
    for count in 0, 2, 3:
        run(pipe, count)
        states.append(pipe.checkpoint().decode())
    return states


def _places():
    yield "callable", _callable_states()
    for reader, how in itertools.product(["more", "fewer"], ["whole", "sharded", "padded"]):
        ranks = range(READING[how].get("num_shards", 1))
        yield f"filling {reader} {how}", [_filling_place(reader, how, rank) for rank in ranks]
    cases = [(reader, "whole", 2) for reader in READERS] + [("more", "balanced", 2)]
    stops = {"whole": (0, 6), "sharded": (1, 3), "padded": (1, 3)}
    cases += [(r, how, stop) for r in list(READERS)[:3] for how in stops for stop in stops[how]]
    for reader, how, stop in cases:
        ranks = range(READING[how].get("num_shards", 1))
        for kind, place in ("pipeline", _pipeline_place), ("iterator", _iterator_place):
            yield f"{kind} {reader} {how} {stop}", [place(reader, how, r, stop) for r in ranks]
    for reader, stop in [(r, 2) for r in READERS if r != "fed"] + [("more", 0), ("more", 6)]:
        yield f"loader {reader} {stop}", _loader_place(reader, stop)


def _files():
    """Return what the tools wrote, by its path."""
    for tool, arguments in (
        ("main import main", ["index", "clean0.tar", "littered0.tar", "t.tfrecord", "r.rec"]),
        ("indexes import wds2idx", ["littered1.tar", "wds.idx"]),
        ("indexes import tfrecord2idx", ["t.tfrecord", "tf.idx"]),
    ):
        for stale in ("t.idx", "r.idx") if "index" in arguments else ():
            os.remove(stale)
        program = f"from feedline._cli.{tool}; {tool.split()[-1]}()"
        subprocess.run([sys.executable, "-c", program, *arguments], check=True)
    saving = {"save_preprocessed_annotations": True, "save_preprocessed_annotations_dir": "saved"}
    os.mkdir("saved")
    pipeline(lambda: READERS["coco"](polygon_masks=True, **saving)).run()
    paths = sorted([*Path().glob("*.idx"), *Path("saved").iterdir()])
    return {str(path): path.read_bytes().hex() for path in paths}


def main(target):
    write_data()
    stored = {f"serialized {name}": _serialized(name) for name in SERIALIZED}
    stored |= dict(_places()) | {"files": _files()}
    lines = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in stored.items()]
    target.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    path = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(path)
