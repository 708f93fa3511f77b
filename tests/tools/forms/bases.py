"""Calls that work in both libraries, for `variations` to start from."""

import itertools
import json
import tarfile
from dataclasses import replace

import lmdb
import numpy as np
import records
import soundfile
from conformance.casekit import DATA, EXACT, Batch, boxes, floats, ints, pictures, rand, sounds
from draws import DRAWS
from draws.chains import Member
from draws.dice import Call, Dice
from support import encode, photo

COUNT = 2  # samples in a batch
_MOST_ELEMENTS = 12_000

_IMAGES = pictures((9, 11, 3), (12, 10, 3))
_MASKS = rand("int32", (9, 11), (12, 10), span=(0, 2))
_BOXES = boxes(2, 3), ints([1, 2], [3, 4, 5])

# The draws leave out what is random, and what DALI runs only on a GPU.
_BY_HAND = {
    "batch_permutation": [((), {})],
    "dump_image": [((_IMAGES,), {})],
    "noise.gaussian": [((_IMAGES,), {})],
    "noise.salt_and_pepper": [((_IMAGES,), {})],
    "noise.shot": [((_IMAGES,), {})],
    "random.beta": [((), {}), ((_MASKS,), {})],
    "random.choice": [((ints(3, 3),), {}), ((floats([1, 2, 3], [4, 5, 6]),), {"p": [0.5, 0.5, 0]})],
    "random.coin_flip": [((), {}), ((_MASKS,), {})],
    "random.normal": [((), {}), ((_MASKS,), {})],
    "random.uniform": [((), {}), ((_MASKS,), {})],
    "random_bbox_crop": [
        (_BOXES, {"total_num_attempts": 20}),
        (_BOXES[:1], {"total_num_attempts": 20, "crop_shape": [5, 6], "input_shape": [9, 9]}),
    ],
    "random_crop_generator": [((ints([20, 30], [30, 20]),), {})],
    "roi_random_crop": [
        ((), {"crop_shape": [2, 2], "roi_start": [0, 0], "roi_end": [3, 3]}),
        ((_MASKS,), {"crop_shape": [2, 2], "roi_start": [0, 0], "roi_shape": [3, 3]}),
    ],
    "segmentation.random_mask_pixel": [((_MASKS,), {})],
    "segmentation.random_object_bbox": [((_MASKS,), {}), ((_MASKS,), {"classes": [1, 2]})],
    "ssd_random_crop": [((_IMAGES, *_BOXES), {})],
}


def _write_coco(root, names):
    images = [
        {"id": n, "file_name": name, "width": 12, "height": 9} for n, name in enumerate(names)
    ]
    shape = {"bbox": [1, 2, 6, 5], "segmentation": [[1, 2, 7, 2, 7, 7]], "iscrowd": 0}
    objects = [{"id": n, "image_id": n, "category_id": 3, **shape} for n in range(len(names))]
    document = {"images": images, "annotations": objects, "categories": [{"id": 3}]}
    (root / "coco.json").write_text(json.dumps(document))
    return {"annotations_file": str(root / "coco.json"), "file_root": str(root)}


def _write_tar(root, names):
    with tarfile.open(root / "shard.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
        for name in names:
            archive.add(root / name, name)
    return {"paths": [str(root / "shard.tar")], "ext": ["jpg"]}


def _write_database(path, record):
    with lmdb.open(str(path)) as database, database.begin(write=True) as transaction:
        for number in range(6):
            transaction.put(b"%08d" % number, record)
    return {"path": str(path)}


def _write_tfrecord(path, files):
    bodies = [records.example({"image": file}) for file in files]
    feature = Call("tfrecord.FixedLenFeature", ((), Member("tfrecord.string"), ""), {}, EXACT)
    return records.write_tfrecord(path, bodies) | {"features": {"image": feature}}


def readers(folder):
    """Write a small dataset for each reader, and return the arguments that read it."""
    root, names = folder / "pictures", [f"a/{number}.jpg" for number in range(6)]
    files = [encode(photo(9, 12, number)) for number in range(6)]
    (root / "a").mkdir(parents=True)
    for number, (name, file) in enumerate(zip(names, files, strict=True)):
        (root / name).write_bytes(file)
        np.save(folder / f"{number}.npy", photo(9, 12, number))
    soundfile.write(folder / "sound.wav", sounds(800).samples[0], 8000)
    row = {"audio_filepath": str(folder / "sound.wav"), "text": "words", "duration": 0.1}
    (folder / "manifest.json").write_text(f"{json.dumps(row)}\n" * 6)
    arrays = {"files": [str(folder / f"{number}.npy") for number in range(6)]}
    datum = records._field(4, files[0]) + b"\x28\x01"  # an encoded image, and a label
    tensors = b"\x10\x04" + records._field(6, files[0]), b"\x10\x02" + records._field(4, b"\x01")
    protos = b"".join(records._field(1, tensor) for tensor in tensors)
    return {
        "readers.caffe": [_write_database(folder / "caffe", datum)],
        "readers.caffe2": [_write_database(folder / "caffe2", protos)],
        "readers.tfrecord": [_write_tfrecord(folder / "tf", files)],
        "experimental.readers.video": [
            {"filenames": [str(DATA / "clip.mp4")], "sequence_length": 3}
        ],
        "readers.coco": [_write_coco(root, names)],
        "readers.file": [{"file_root": str(root)}, {"files": [str(root / n) for n in names]}],
        "readers.mxnet": [records.write_recordio(folder / "mxnet", [(1, f) for f in files])],
        "readers.nemo_asr": [{"manifest_filepaths": [str(folder / "manifest.json")]}],
        "readers.numpy": [
            arrays,
            arrays | {"roi_start": [-2, 1], "roi_shape": [5, 14], "roi_axes": [0, 1]},
        ],
        "readers.sequence": [{"file_root": str(root), "sequence_length": 2}],
        "readers.webdataset": [_write_tar(root, names)],
    }


def _is_handy(call):
    samples = [s for each in call.inputs if isinstance(each, Batch) for s in each.samples]
    sizes = [sample.size for sample in samples]
    is_tame = all(sample.dtype != np.float16 for sample in samples)  # DALI's is only so exact
    return is_tame and all(sizes) and sum(sizes) < _MOST_ELEMENTS


def candidates(name, seed, datasets):
    """Yield calls of an operator. `datasets` is what `readers` gave."""
    for inputs, arguments in [*_BY_HAND.get(name, ()), *(((), a) for a in datasets.get(name, ()))]:
        yield Call(f"fn.{name}", inputs, arguments, EXACT)
    rows = [row for row in DRAWS if row.name == name]
    for number in range(60 if rows else 0):
        d, row = Dice([seed, number]), rows[number % len(rows)]
        d.count, d.name = COUNT, name
        d.x = row.takes(d) if row.takes else None
        call = row.function(d, d.x)
        if call.function == f"fn.{name}" and _is_handy(call):
            yield call


def _bare(call, works):
    for name in sorted(call.arguments.keys() - {"total_num_attempts"}):  # or DALI may not return
        fewer = replace(call, arguments={k: v for k, v in call.arguments.items() if k != name})
        call = fewer if works(fewer) else call
    return call


def chosen(calls, works, count):
    """Return up to `count` calls that DALI takes. The first has as few arguments as can be."""
    calls = list(itertools.islice(filter(works, calls), count))
    bare = [_bare(call, works) for call in calls[:1]]
    return [*bare, *(call for call in calls if call is not bare[0])][:count]
