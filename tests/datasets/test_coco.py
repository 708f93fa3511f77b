"""readers.coco: its tables, masks, preprocessed files and errors."""

import json

import numpy as np
import pytest
from support import assert_same, pipeline, samples

import feedline
from feedline._core.errors import PipelineError

CATEGORIES = [{"id": 9}, {"id": 4}, {"id": 6}]


def image(ident, name=None, width=8, height=6):
    return {"id": ident, "file_name": name or f"{ident}.jpg", "width": width, "height": height}


def thing(ident, category=9, bbox=(1, 2, 3, 4), **more):
    return {"image_id": ident, "category_id": category, "bbox": bbox, **more}


def write(root, images, annotations, categories=CATEGORIES, encoding="utf-8"):
    for entry in images:
        (root / entry["file_name"].lstrip("/")).write_text(entry["file_name"])
    document = {"annotations": annotations, "images": images, "categories": categories}
    (root / "all.json").write_bytes(json.dumps(document).encode(encoding))
    return {"file_root": str(root), "annotations_file": str(root / "all.json")}


def read(library=feedline, **arguments):
    """Return one epoch of each output."""

    def build(size):
        graph = library.pipeline_def(lambda: tuple(library.fn.readers.coco(name="r", **arguments)))
        return graph(batch_size=size, num_threads=2, device_id=None, prefetch_queue_depth=1)

    return [[np.array(s) for s in samples(b)] for b in build(build(1).epoch_size("r")).run()]


def lists(batch):
    return [sample.tolist() for sample in batch]


def names(batch):
    return [sample.tobytes().decode() for sample in batch]


def run_lengths(mask):
    column = np.concatenate([[0], mask.T.ravel()])
    return np.diff([0, *np.flatnonzero(np.diff(column)), mask.size]).tolist()


def compressed(lengths):
    text = ""
    for number, length in enumerate(lengths):
        value = length - lengths[number - 2] if number > 2 else length
        while not -16 <= value < 16:
            text, value = text + chr(48 + 32 + value % 32), value // 32
        text += chr(48 + value % 32)
    return text


def random_dataset(root, seed, most_objects):
    random = np.random.default_rng(seed)
    images, annotations = [], []
    for ident in random.permutation(40).tolist():
        width, height = random.integers(1, 70, 2).tolist()
        images.append(image(ident, width=width, height=height))
        for _ in range(random.integers(most_objects + 1)):
            if random.random() < 0.7:
                counts = random.integers(3, 9, random.integers(1, 4))
                corners = [random.uniform(-0.2, 1.2, (n, 2)) * [width, height] for n in counts]
                shape = [each.round(random.choice([0, 2])).ravel().tolist() for each in corners]
            else:
                lengths = run_lengths(random.random((height, width)) < random.random() ** 3)
                counts = compressed(lengths) if random.random() < 0.5 else lengths
                shape = {"size": [height, width], "counts": counts}
            category, box = int(random.choice([9, 4, 6])), random.uniform(0, 9, 4).tolist()
            crowd = int(random.random() < 0.2)
            annotations.append(thing(ident, category, box, segmentation=shape, iscrowd=crowd))
    random.shuffle(annotations)
    return write(root, images, annotations)


OPTIONS = [
    {},
    {"ltrb": True, "ratio": True, "polygon_masks": True, "image_ids": True},
    {"skip_empty": True, "size_threshold": 3.0, "include_iscrowd": False, "polygon_masks": True},
    {"avoid_class_remapping": True, "images": ["7.jpg", "2.jpg", "7.jpg", "30.jpg"]},
    {"pixelwise_masks": True, "image_ids": True},
]


@pytest.mark.parametrize("options", [*OPTIONS, {"pixelwise_masks": True, "ratio": True}], ids=str)
def test_equals_dali(tmp_path, options):
    dali = pytest.importorskip("nvidia.dali")
    dataset = random_dataset(tmp_path, 1, 1 if "pixelwise_masks" in options else 5)
    for got, wanted in zip(
        read(**dataset, **options), read(dali, **dataset, **options), strict=True
    ):
        assert_same(got, wanted)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_preprocessed_files_equal_those_of_dali(tmp_path, options):
    dali = pytest.importorskip("nvidia.dali")
    dataset, saved = random_dataset(tmp_path, 2, 4), []
    for library in (feedline, dali):
        (folder := tmp_path / library.__name__).mkdir()
        place = {"save_preprocessed_annotations_dir": str(folder)}
        read(library, **dataset, **options, **place, save_preprocessed_annotations=True)
        saved.append({file.name: file.read_bytes() for file in folder.iterdir()})
    assert saved[0] == saved[1]


@pytest.mark.parametrize("ratio", [False, True])
@pytest.mark.parametrize("masks", ["polygon_masks", "pixelwise_masks"])
def test_preprocessed_files_read_back(tmp_path, masks, ratio):
    folder, outputs = tmp_path / "new", {masks: True, "image_ids": True}
    saving = {"save_preprocessed_annotations": True, "save_preprocessed_annotations_dir": folder}
    first = read(**random_dataset(tmp_path, 3, 4), **outputs, **saving, ratio=ratio)
    again = read(file_root=tmp_path, preprocessed_annotations=folder, **outputs)
    for got, wanted in zip(again, first, strict=True):
        assert_same(got, wanted)


def test_damaged_preprocessed_files_are_named(tmp_path):
    folder, outputs = tmp_path / "new", {"pixelwise_masks": True, "image_ids": True}
    saving = {"save_preprocessed_annotations": True, "save_preprocessed_annotations_dir": folder}
    read(**random_dataset(tmp_path, 4, 3), **outputs, **saving)
    for file in set(folder.iterdir()) - {folder / "filenames.dat"}:
        whole = file.read_bytes()
        is_free = file.stem in ("labels", "boxes", "original_ids")
        for damaged in [whole[:-4], *[whole[:4] + b"\xfe" * (len(whole) - 4)] * (not is_free)]:
            file.write_bytes(damaged)
            with pytest.raises(PipelineError, match=file.name):
                read(file_root=tmp_path, preprocessed_annotations=folder, **outputs)
        file.write_bytes(whole)


def test_masks_of_every_kind_share_an_image(tmp_path):
    crowd, other = np.zeros((2, 6, 8), int)
    crowd[3:, 1:4], other[:2, 7] = 1, 1
    shapes = [
        (6, [[2, 2, 6, 2, 6, 5, 2, 5]]),
        (4, {"size": [6, 8], "counts": compressed(run_lengths(crowd))}),
        (4, {"size": [6, 8], "counts": run_lengths(other)}),
        (4, [[-3, -3, 2, -3, 2, 1, -3, 1], []]),
        (9, None),
    ]
    annotations = [thing(1, category, segmentation=shape) for category, shape in shapes]
    dataset = write(tmp_path, [image(1), image(2, height=3)], annotations)
    wanted = 2 * (crowd + other).astype(np.int32)[..., None]
    wanted[2:5, 2:6], wanted[0, :2] = 3, 2
    assert_same(read(**dataset, pixelwise_masks=True)[3], [wanted, np.zeros((3, 8, 1), np.int32)])
    assert lists(read(**dataset, polygon_masks=True)[3]) == [[[0, 0, 4], [3, 4, 8], [3, 8, 8]], []]
    assert lists(read(**dataset, masks=True)[3])[0][:2] == [[0, 0, 8], [3, 8, 16]]


@pytest.mark.parametrize(
    ("ids", "used", "wanted"),
    [
        ([5, -1], [5, -1], np.int32([-1, 5])),
        ([5.0, 2.0], [5, 2], np.int32([2, 5])),
        ([5, 2], ["5", "2"], np.int32([2, 5])),
        (["007", "003"], ["007", "003"], np.int32([3, 7])),
        ([2**53 + 1, 2**53], [2**53 + 1, 2**53], np.int64([2**53, 2**53 + 1])),
        ([2**70 + 1, 2**70], [2**70 + 1, 2**70], np.int32([1, 0])),
        (["frame-b", 1.5], ["frame-b", 1.5], np.int32([1, 0])),
    ],
)
def test_ids_of_any_kind(tmp_path, ids, used, wanted):
    annotations = [thing(used[0], "cat"), thing(used[1], "dog")]
    categories = [{"id": "dog"}, {"id": "cat"}]
    dataset = write(tmp_path, [image(ids[0], "a b"), image(ids[1], "/c")], annotations, categories)
    files, _, labels, got = read(**dataset, image_ids=True)
    assert (names(files), lists(labels)) == (["/c", "a b"], [[1], [2]])
    assert_same(got, wanted[:, None])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_people_write_them(tmp_path, encoding):
    images = [image(1, "é.jpg", "8", 6.0), {"id": 2, "file_name": "b"}]
    annotations = [thing(1, bbox=[2, 3, "4", 3], area=float("nan"), iscrowd=False)]
    files, boxes, _ = read(**write(tmp_path, images, annotations, encoding=encoding), ratio=True)
    assert (names(files), lists(boxes)) == (["é.jpg", "b"], [[[0.25, 0.5, 0.5, 0.5]], []])


def test_what_is_left_out_is_reported(tmp_path, caplog):
    annotations = [thing(1, 77), thing(2, 4), thing(2, bbox=[]), thing(3, 4)]
    dataset = write(tmp_path, [image(2), image(3)], annotations)
    assert lists(read(**dataset, images=["2.jpg", "gone", "3.jpg"])[2]) == [[2], [2]]
    for clue in ("unlisted images, such as 1", "no `bbox`", "such as gone"):
        assert clue in caplog.text


def test_an_unlisted_category_is_not_taken_for_background(tmp_path):
    dataset = write(tmp_path, [image(2)], [thing(2, 77)])
    with pytest.raises(PipelineError, match=r"\.json have a `category_id` .* such as 77"):
        read(**dataset)
    assert lists(read(**dataset, avoid_class_remapping=True)[2]) == [[77]]


def shaped(segmentation):
    return [thing(1, segmentation=segmentation)]


@pytest.mark.parametrize(
    ("images", "annotations", "message"),
    [
        ([], [], "no images"),
        ([image(1), image(1, "other")], [], "share the id 1"),
        ([image(1, width=0)], [], "1.jpg has width 0"),
        ([image(1)], [{"image_id": 1}], r"category_id.*annotations\[0\]"),
        ([image(1)], [thing(1, bbox=[1, 2, 3])], "four numbers"),
        ([image(1)], shaped([[1, 2, 3]]), "1.jpg.*3 coordinates"),
        ([image(1)], shaped([[1, 2, 3e9, 4]]), "1.jpg.*vertex"),
        ([image(1)], shaped("none"), "segmentation of 1.jpg"),
        ([image(1)], shaped({"size": [8, 6], "counts": [48]}), "its size"),
        ([image(1)], shaped({"size": [6, 8], "counts": [40, 9]}), "do not fit"),
        ([image(1)], shaped({"size": [6, 8], "counts": [-1, 9]}), "do not fit"),
        ([image(1)], shaped({"size": [6, 8], "counts": "1 2"}), "not compressed"),
    ],
)
def test_bad_annotations(tmp_path, images, annotations, message):
    with pytest.raises(PipelineError, match=message) as caught:
        read(**write(tmp_path, images, annotations), pixelwise_masks=True)
    assert "all.json" in str(caught.value)


def test_missing_and_cut_files(tmp_path):
    dataset = write(tmp_path, [image(1)], [thing(1)])
    (tmp_path / "1.jpg").unlink()
    with pytest.raises(PipelineError, match=r"1\.jpg"):
        read(**dataset)
    (tmp_path / "all.json").write_text('{"images": [')
    with pytest.raises(PipelineError, match=r"all\.json is not a COCO"):
        read(**dataset)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"file_root": None}, "file_root"),
        ({"preprocessed_annotations": "saved"}, "exactly one"),
        ({"annotations_file": "", "preprocessed_annotations": "saved", "ltrb": True}, "ltrb"),
        ({"polygon_masks": True, "pixelwise_masks": True}, "exclude"),
        ({"save_preprocessed_annotations": True}, "folder"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(PipelineError, match=message):
        feedline.fn.readers.coco(**{"file_root": ".", "annotations_file": "a.json", **arguments})


def test_a_missing_image_can_be_skipped_with_its_boxes(tmp_path):
    dataset = write(tmp_path, [*map(image, range(4))], [thing(n, bbox=[n] * 4) for n in (1, 2, 3)])
    (tmp_path / "1.jpg").unlink()
    pipe = pipeline(lambda: tuple(feedline.fn.readers.coco(**dataset)), 4, on_error="skip")
    files, boxes, _ = map(samples, pipe.run())
    wanted = {"0.jpg": [], "2.jpg": [[2] * 4], "3.jpg": [[3] * 4]}
    assert lists(boxes) == [wanted[name] for name in names(files)]
