"""readers.yolo: its layouts, its kinds of line and its errors; and `feedline check` on it."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from servers import HOST, KEY_ID, SECRET, isolated, s3_server
from support import assert_same, encode, photo, pipeline, samples

from feedline import Pipeline, PipelineError, fn
from feedline._cli.main import main

BOX = "1 0.5 0.25 0.25 0.5"  # in 64 x 32 pixels, at (24, 0) and 16 x 16
PICTURE = encode(photo(32, 64))


def write(root, files):
    for name, contents in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        contents = PICTURE if contents is None else contents
        (root / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return root


def with_labels(root, *texts):
    files = {f"images/{number}.jpg": None for number in range(len(texts))}
    files |= {f"labels/{n}.txt": text for n, text in enumerate(texts) if text is not None}
    return write(root, files)


def read(**arguments):
    """Return one epoch of each output but the first."""
    graph = lambda: tuple(fn.readers.yolo(name="r", **arguments))  # noqa: E731
    outputs = pipeline(graph, pipeline(graph).epoch_size("r")).run()
    return [[sample.tolist() for sample in samples(batch)] for batch in outputs[1:]]


def check(*arguments, exit_code=0):
    result = CliRunner().invoke(main, ["check", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


@pytest.mark.parametrize("ltrb", [False, True])
@pytest.mark.parametrize("ratio", [False, True])
def test_it_gives_what_the_coco_reader_does(tmp_path, ltrb, ratio):
    random, images, objects = np.random.default_rng(0), [], []
    for number in range(6):
        size, lines = 2 ** random.integers(4, 7, 2), []
        for _ in range(number % 3):
            corner, extent, point = random.integers(1, 8, (3, 2))
            kind = int(random.integers(2))
            values = np.array([corner + extent / 2, extent, point]) / size
            lines.append(" ".join(map(str, [kind, *values.ravel(), 1])))
            shape = {
                "bbox": [*corner.tolist(), *extent.tolist()],
                "keypoints": [*point.tolist(), 1],
            }
            objects.append({"image_id": number, "category_id": kind, **shape})
        name, (width, height) = f"images/{number}.png", size.tolist()
        files = {
            name: encode(photo(height, width), "PNG"),
            f"labels/{number}.txt": "\n".join(lines),
        }
        write(tmp_path, files)
        images.append({"id": number, "file_name": name, "width": width, "height": height})
    document = {"images": images, "annotations": objects, "categories": [{"id": 0}, {"id": 1}]}
    write(tmp_path, {"all.json": json.dumps(document)})
    options = {"file_root": tmp_path, "ltrb": ltrb, "ratio": ratio, "keypoints": True}
    ours = pipeline(lambda: tuple(fn.readers.yolo(**options)), 6).run()
    options["annotations_file"] = tmp_path / "all.json"
    wanted = pipeline(lambda: tuple(fn.readers.coco(**options)), 6).run()
    for one, other in zip(ours, wanted, strict=True):
        assert_same(samples(one), samples(other))


def test_backgrounds(tmp_path):
    root = with_labels(tmp_path, None, BOX, "", "\n \n")
    assert read(file_root=root) == [[[], [[24, 0, 16, 16]], [], []], [[], [2], [], []]]
    assert read(file_root=root, skip_empty=True, avoid_class_remapping=True)[1] == [[1]]


def test_pixels_are_those_of_the_upright_image(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    write(with_labels(tmp_path, BOX), {"images/0.jpg": encode(photo(64, 32), exif=exif)})
    assert read(file_root=tmp_path)[0] == [[[24, 0, 16, 16]]]


@pytest.mark.parametrize(
    "saved",
    [
        f"{BOX}\r\n\r\n{BOX}\r\n".encode("utf-8-sig"),
        f"{BOX}\r\n{BOX}".encode("utf-16"),
        f"{BOX}\r {BOX} ".replace(" ", " \t").encode(),
        f"{BOX}\n1.0 5e-1 .25 +0.25 0.500000".encode(),
    ],
)
def test_files_as_people_save_them(tmp_path, saved):
    write(tmp_path, {"images/é b.c.JPG": None, "labels/é b.c.TXT": saved, "images/._a.jpg": ""})
    assert read(file_root=tmp_path) == [[[[24, 0, 16, 16]] * 2], [[2, 2]]]


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        ({}, {"file_root": "images/val"}),
        ({"l.txt": "\ufeff./images/val/a.jpg\r\n\r\n"}, {"file_list": "l.txt"}),
        ({"x/l.txt": "val\\a.jpg"}, {"file_list": "x/l.txt", "file_root": "images"}),
        ({"d/a.jpg": None, "d/a.txt": BOX}, {"file_root": "d"}),
        ({"d.yaml": "val: images/val\ntest:"}, {"data_file": "d.yaml", "split": "val"}),
        ({"x/d.yaml": "path: ..\ntrain: [images/val]"}, {"data_file": "x/d.yaml"}),
        ({"d.yaml": "path: /moved\ntrain: images/val"}, {"data_file": "d.yaml"}),
        ({"d.yaml": "train: ../images/val"}, {"data_file": "d.yaml"}),
        ({"d.yaml": "train: l.txt", "l.txt": "images/val/a.jpg"}, {"data_file": "d.yaml"}),
    ],
)
def test_layouts(tmp_path, monkeypatch, files, arguments):
    common = {"images/val/a.jpg": None, "labels/val/a.txt": BOX, "images/train/a.jpg": None}
    monkeypatch.chdir(write(tmp_path / "images" / "set", common | files))
    assert read(**arguments) == [[[[24, 0, 16, 16]]], [[2]]]


def test_polygons_beside_boxes(tmp_path):
    root = with_labels(tmp_path, None, f"0 .5 .5 .25 1 .75 .75\n{BOX}", "2 0 0 1 0 1 1 0 1")
    boxes, labels, polygons, vertices = read(file_root=root, ltrb=True, polygon_masks=True)
    assert boxes == [[], [[16, 16, 48, 32], [24, 0, 40, 16]], [[0, 0, 64, 32]]]
    assert (labels, polygons) == ([[], [1, 2], [3]], [[], [[0, 0, 3], [1, 3, 7]], [[0, 0, 4]]])
    assert vertices[1] == [[32, 16], [16, 32], [48, 24], [24, 0], [40, 0], [40, 16], [24, 16]]
    assert read(file_root=root, ltrb=True)[0] == boxes


def test_poses(tmp_path):
    box, nothing = [24, 0, 16, 16], [0, 0, 0]
    root = with_labels(tmp_path, f"{BOX} .5 .25 2 0 0 0\n{BOX}")
    assert read(file_root=root)[0] == [[box, box]]
    assert read(file_root=root, keypoints=True)[2] == [[[[32, 8, 2], nothing], [nothing] * 2]]
    with_labels(root, f"{BOX} .5 .25 0 0 -1 -1")
    assert read(file_root=root, keypoints=True)[2] == [[[[32, 8, 2], nothing, nothing]]]
    assert read(file_root=root, keypoint_shape=(3, 2))[0] == [[box]]
    assert read(file_root=write(root, {"data.yaml": "kpt_shape: [3, 2]"}))[0] == [[box]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cat .5 .5 .1 .1", "is not numbers"),
        ("0,.5,.5,.1,.1", "spaces between"),
        ("0 .5 .5 .1", "4 numbers"),
        ("0 .5 .5 .1 .1 .93", "4 numbers"),
        ("0 .5 .5 .1 .1 .5 .5 .1", "4 numbers"),
        ("2 .5 .5 .1 .1", "class from 0 to 1"),
        ("-1 .5 .5 .1 .1", "class from"),
        ("0.5 .5 .5 .1 .1", "class from"),
        ("0 32 16 8 8", "fractions"),
        ("0 nan .5 .1 1e99", "fractions"),
        ("0 .5 .5 -.1 .1", "negative"),
    ],
)
def test_a_bad_line_is_named_or_skipped(tmp_path, line, message):
    root = with_labels(tmp_path, None, BOX, f"{BOX}\n\n{line}\n{BOX}", BOX, BOX)
    write(root, {"labels/classes.txt": "cat\ndog\n"})
    with pytest.raises(PipelineError, match=rf"line 3 of .*2\.txt .*{message}"):
        read(file_root=root)
    graph = lambda: fn.readers.yolo(file_root=root, skip_empty=True)[2]  # noqa: E731
    pipe = pipeline(graph, 4, on_error="skip")
    assert [each.tolist() for each in samples(pipe.run()[0])] == [[2]] * 4
    assert [each.source for each in pipe.skipped] == [str(root / "images" / "2.jpg")]


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({"images/a.jpg": None}, {}, "has a label file"),
        ({"labels/a.txt": BOX}, {}, "no images"),
        ({"images/train/a.jpg": None, "images/val/a.jpg": None}, {}, "several splits"),
        ({"a.jpg": None, "a.txt": BOX}, {"keypoints": True}, "no keypoints"),
        ({"a.jpg": None, "a.txt": BOX}, {"keypoint_shape": [2, 4]}, "2 or 3"),
        ({"a.jpg": None, "a.txt": BOX + " 0 0"}, {"keypoint_shape": [2, 2]}, "2 keypoints"),
        ({"a.jpg": None, "a.txt": ""}, {"skip_empty": True}, "has an object"),
        ({"data.yaml": "names: [a"}, {}, "does not describe"),
        ({"a.jpg": None}, {"split": "val"}, "chooses from `data_file`"),
    ],
)
def test_other_errors(tmp_path, files, arguments, message):
    with pytest.raises(PipelineError, match=message):
        read(file_root=write(tmp_path, files), **arguments)


def test_labels_with_no_image_are_reported(tmp_path, caplog):
    read(file_root=write(with_labels(tmp_path, BOX), {"labels/gone.txt": BOX}))
    assert "gone.txt, have no image" in caplog.text


def test_it_survives_serializing(tmp_path):
    root = with_labels(tmp_path, BOX)
    stored = pipeline(lambda: fn.readers.yolo(file_root=root, ltrb=True)[1]).serialize()
    assert samples(Pipeline.deserialize(stored).run()[0])[0].tolist() == [[24, 0, 40, 16]]


@pytest.mark.parametrize("target", ["", "data.yaml"])
def test_check_goes_through_every_split(tmp_path, target):
    files = {f"{split}/images/{n}.jpg": None for split in ("train", "valid") for n in range(3)}
    files |= {"train/labels/0.txt": BOX, "train/labels/1.txt": "0 1", "valid/labels/0.txt": BOX}
    files |= {"valid/labels/2.txt": "?", "valid/images/1.jpg": PICTURE[:700]}
    files["data.yaml"] = "train: ../train/images\nval: ../valid/images\nnames: {0: no, 1: 7}"
    output = check(write(tmp_path, files) / target, exit_code=1)
    for clue in (
        "1.txt is not",
        "2.txt is not",
        "2: 7 (2), no (0)",
        "Samples     6",
        "Damaged     3",
    ):
        assert clue in output


def test_check_knows_a_yolo_layout(tmp_path):
    files = {f"images/{split}/a.jpg": None for split in ("train", "val")}
    write(tmp_path, files | {f"labels/{split}/a.txt": BOX for split in ("train", "val")})
    assert "1: 2 (2)" in check(tmp_path)
    assert "1: 2 (1)" in check(tmp_path / "images" / "val")
    assert "1: 2 (1)" in check(write(tmp_path, {"l.txt": "images/val/a.jpg"}) / "l.txt", "--yolo")


def test_check_reads_coco(tmp_path):
    images = [{"id": n, "file_name": f"{n}.jpg"} for n in range(3)]
    thing = {"image_id": 0, "category_id": 5, "bbox": [0, 0, 4, 4], "keypoints": [1, 1, 2]}
    document = {"images": images, "annotations": [thing], "categories": [{"id": 5, "name": "cat"}]}
    name = "annotations/instances_val2017.json"
    write(tmp_path, {name: json.dumps(document), "val2017/0.jpg": None, "val2017/1.jpg": ""})
    output = check(tmp_path / name, exit_code=1)
    for clue in ("1.jpg: it is empty", "2.jpg: No such file", "1: cat (1)", "Damaged     2"):
        assert clue in output
    thing["keypoints"] = [1, 1]
    write(tmp_path, {name: json.dumps(document)})
    assert "keypoints of 0.jpg" in check(tmp_path / name, "--root", tmp_path, exit_code=1)


def test_a_dataset_in_a_bucket(tmp_path):
    boto3 = pytest.importorskip("boto3")
    files = {f"train/images/{number}.jpg": PICTURE for number in range(3)}
    files |= {"train/labels/1.txt": BOX, "data.yaml": "train: ../train/images\nnames: [a, b]"}
    with isolated(tmp_path), s3_server() as port, pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url := f"http://{HOST}:{port}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        s3 = boto3.Session().client("s3", "us-east-1", endpoint_url=url)
        s3.create_bucket(Bucket="yolo")
        for name, body in files.items():
            s3.put_object(Bucket="yolo", Key=f"set/{name}", Body=body)
        s3.close()
        wanted = [[[], [[24, 0, 16, 16]], []], [[], [2], []]]
        assert read(data_file="s3://yolo/set/data.yaml") == wanted
        assert read(file_root="s3://yolo/set/train", partners=1)[:2] == wanted
