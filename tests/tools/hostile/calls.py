"""Valid calls of each operator, with their inputs worked out."""

import contextlib
import copy
import functools
import warnings
from typing import NamedTuple

import imagecodecs
import numpy as np
from draws import DRAWS, chains
from draws.dice import Dice
from operator_cases import files
from operator_cases.scene import Scene, Size
from operator_cases.table import CASES, on_image

import feedline
from feedline._core.data.batch import Batch
from feedline._core.graph.node import needed_by
from feedline._core.graph.schema import SCHEMAS
from feedline._frontends.graph.nodes import DataNode

TINY = Size("tiny", 2, 32, 40, 2_000, 4)
_MOST_DRAWN_BYTES = 100_000

EXEMPT = {
    "_external_source": "its only argument is the source",
    "_conditional.merge": "only an `if` makes it, from its own splits",
    "_mix": "only `readers.mix` makes it, and test_mix.py has its mistakes",
    "_held": "it gives the others their inputs",
}


class Call(NamedTuple):
    name: str
    device: str
    count: int  # of samples
    inputs: tuple  # of `Batch`
    arguments: dict  # those that are not defaults; a `Batch` stands for a node
    fed: bytes | None = None  # for `feed_input`


def _inflate(op, s):
    block = np.frombuffer(imagecodecs.lz4_encode(bytes(range(60)) * 2), np.uint8)
    return op(s.same(block, "uint8"), shape=[10, 12])


def _inflate_chunks(op, s):
    block = np.frombuffer(imagecodecs.lz4_encode(bytes(60)), np.uint8)
    both = s.same(np.tile(block, 2), "uint8")
    return op(both, shape=[60], chunk_offsets=[0, len(block)], chunk_sizes=[len(block)] * 2)


def _fits(op, s):
    from astropy.io import fits

    path = s.folder / "tiny.fits"
    fits.HDUList([fits.PrimaryHDU(), fits.ImageHDU(np.eye(4))]).writeto(path, overwrite=True)
    return op(files=[str(path)] * 2)


def _parquet(op, s):
    import pyarrow.parquet

    path = s.folder / "tiny.parquet"
    pyarrow.parquet.write_table(pyarrow.table({"a": [[1], [2, 3], []]}), path, row_group_size=2)
    return op(paths=str(path), columns="a")["a"]


def _yolo(op, s):
    (root := s.folder / "yolo").mkdir(exist_ok=True)
    for number in range(3):
        (root / f"{number}.png").write_bytes(imagecodecs.png_encode(np.zeros((4, 6), np.uint8)))
        (root / f"{number}.txt").write_text("1 .5 .5 .2 .2 .4 .4 2 .6 .6 1\n" * number)
    return op(file_root=str(root), keypoints=True, keypoint_shape=[2, 3], partners=1)


def _videos(**arguments):
    return lambda op, s: op(
        device="gpu", filenames=[s.data(files.video_path)], sequence_length=2, **arguments
    )


def _mixing(op, s):
    return op(s.image(), s.uniform(0, 5, dtype="int32"), num_classes=5)


def _crop_boxes(op, s):
    return op(s.boxes(), s.labels(), crop_shape=[20, 20], input_shape=[40, 30], bbox_layout="xyXY")


def _keypoints(s):
    return feedline.fn.stack(*[s.boxes()[:, :3]] * 3, axis=1)


def _objects(**arguments):
    return lambda op, s: op(s.boxes(), s.labels(), _keypoints(s), **arguments)


_MIRROR = {"matrix": [-1, 0, 30, 0, 1, 2], "input_shape": [40, 30], "flip_order": [0, 2, 1]}
_WINDOW = {"start": [0.1, 0.2], "shape": [0.5, 0.6]}


def _padded(**arguments):
    return on_image(out_of_bounds_policy="pad", **arguments)


_MORE_CASES = {
    "optical_flow": lambda op, s: op(feedline.fn.stack(*[s.image()] * 2, axis_name="F")),
    "bbox_crop": _objects(**_WINDOW),
    "bbox_rotate keypoints": _objects(angle=30, input_shape=[40, 30]),
    "bbox_warp": _objects(**_MIRROR),
    "crop": _padded(crop=[40, 50]),
    "crop_mirror_normalize": _padded(crop_h=40, crop_w=50),
    "cutmix": _mixing,
    "decoders.inflate": _inflate,
    "decoders.inflate chunks": _inflate_chunks,
    "decoders.number": lambda op, s: op(s.same(np.frombuffer(b" 17\n", np.uint8), "uint8")),
    "decoders.text": lambda op, s: op(s.same(np.frombuffer("é\r\n".encode(), np.uint8), "uint8")),
    "decoders.video": lambda op, s: op(s.encoded(files.clips), frames=[0, 2], pad_mode="edge"),
    "dump_image": on_image(),
    "experimental.dilate": on_image(),
    "experimental.erode": on_image(),
    "experimental.inputs.video": lambda op, s: op(sequence_length=2, last_sequence_policy="pad"),
    "experimental.median_blur": on_image(),
    "experimental.readers.fits": _fits,
    "experimental.remap": lambda op, s: op(s.image(), *[s.uniform(0, 30, 9, 9) for _ in "xy"]),
    "jitter": on_image(),
    "keypoint_crop": lambda op, s: op(_keypoints(s), **_WINDOW),
    "keypoint_flip": lambda op, s: op(_keypoints(s), flip_order=[0, 2, 1]),
    "keypoint_warp": lambda op, s: op(_keypoints(s), **_MIRROR),
    "mixup": _mixing,
    "random_bbox_crop": _crop_boxes,
    "readers.dataset": lambda op, s: op([(1, "a"), (2, "bc"), (3, "")], num_outputs=2),
    "readers.numpy": lambda op, s: op(
        files=s.data(files.array_paths, "uint8"),
        roi_start=[1, 1],
        roi_shape=[40, 9],
        roi_axes=[0, 1],
        out_of_bounds_policy="pad",
    ),
    "readers.parquet": _parquet,
    "readers.video": _videos(),
    "readers.video_resize": _videos(size=[9, 9]),
    "readers.yolo": _yolo,
    "slice": _padded(start=[-2, 3], shape=[50, 9]),
    "_conditional.validate_logical": CASES["_conditional.not_", "int32"],
    "_subscript_dim_check": lambda op, s: s.image()[:, :],
}


def _case_graphs(name, folder):
    cases = [(title, dtype, case) for (title, dtype), case in CASES.items()]
    cases += [(title, "uint8", case) for title, case in _MORE_CASES.items()]
    op = None if name[0] == "_" else functools.reduce(getattr, name.split("."), feedline.fn)
    if name == "python_function":  # the benchmark's function would refuse booleans
        cases = [(name, "uint8", on_image(function=copy.copy))]
    for title, dtype, case in cases:
        if title.split()[0] == name:
            yield case, (op, Scene(feedline, TINY, dtype, folder)), TINY.batch


def _drawn_graphs(name, seed, count):
    rows = [row for row in DRAWS if row.name == name]
    for number in range(count if rows else 0):
        d, row = Dice([seed, number]), rows[number % len(rows)]
        d.name, d.x = name, row.takes(d) if row.takes else None
        yield chains._apply, (feedline, row.function(d, d.x), {}), d.count


def _taken_apart(name, graph, parameters, count):
    """Return the call of this operator in a graph."""
    found, is_conditional = [], name.startswith("_conditional")

    def define():
        outputs = graph(*parameters)
        outputs = outputs if isinstance(outputs, list | tuple) else [outputs]
        nodes = needed_by(output._port.node for output in outputs)
        found.extend(node for node in nodes if node.schema.name == name)
        return feedline.types.Constant([0]), *(DataNode(p, "cpu") for p in found[0].dependencies)

    pipe = feedline.pipeline_def(define, enable_conditionals=is_conditional)
    outputs = pipe(batch_size=count, num_threads=1, seed=1, exec_async=False).run()[1:]
    batches = [
        Batch.from_samples([output.at(index) for index in range(count)], output.layout())
        for output in outputs
    ]
    node, declared = found[0], SCHEMAS[name].arguments
    arguments = {k: v for k, v in node.constants.items() if v is not declared[k].default}
    arguments |= zip(node.tensors, batches[len(node.inputs) :], strict=True)
    return Call(name, node.device, count, tuple(batches[: len(node.inputs)]), arguments)


def valid_calls(name, folder, seed, draws):
    """Return the operator's typical calls, and up to so many random ones."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        calls = [_taken_apart(name, *each) for each in _case_graphs(name, folder)]
        for each in _drawn_graphs(name, seed, draws):
            with contextlib.suppress(feedline.PipelineError, IndexError):  # or it uses another
                call = _taken_apart(name, *each)
                if sum(len(batch.buffer) for batch in call.inputs) < _MOST_DRAWN_BYTES:
                    calls.append(call)
    if name == "experimental.inputs.video":
        calls = [call._replace(fed=files.clips(folder, TINY)[0]) for call in calls]
    return calls
