"""readers.coco: keypoints and class names."""

import numpy as np
import pytest
from support import assert_same, pipeline
from test_coco import image, lists, read, thing, write

from feedline import PipelineError, fn


def posed(ident, mark, **more):
    """The box's left and the first keypoint's x are the object's mark."""
    more = {"bbox": (mark, 0, 2, 2), "keypoints": [mark, 3, 2, 0, 0, 0], **more}
    return thing(ident, **more)


@pytest.fixture
def dataset(tmp_path):
    objects = [
        posed(2, 1),
        posed(1, 2, iscrowd=1),
        posed(7, 3),
        posed(2, 4, bbox=(4, 0, 1, 1)),
        posed(1, 5, segmentation=[[0, 0, 4, 0, 4, 4]]),
    ]
    return write(tmp_path, [image(2, width=16), image(3), image(1)], objects)


@pytest.mark.parametrize(
    ("options", "marks"),
    [
        ({}, [[2, 5], [1, 4], []]),
        ({"include_iscrowd": False, "skip_empty": True}, [[5], [1, 4]]),
        ({"size_threshold": 1.5, "ltrb": True}, [[2, 5], [1], []]),
        ({"images": ["2.jpg", "3.jpg", "2.jpg"]}, [[1, 4], [], [1, 4]]),
    ],
)
def test_keypoints_stay_with_their_boxes(dataset, options, marks):
    _, boxes, _, points = read(keypoints=True, **dataset, **options)
    assert [each[:, 0].tolist() for each in boxes] == marks
    wanted = [[[[mark, 3, 2], [0, 0, 0]] for mark in some] for some in marks]
    assert_same(points, [np.float32(each).reshape(-1, 2, 3) for each in wanted])


def test_ratio_and_the_order_of_outputs(dataset):
    options = {"keypoints": True, "ratio": True, "polygon_masks": True, "image_ids": True}
    *_, vertices, points, ids = read(**dataset, **options)
    assert lists(ids) == [[1], [2], [3]]
    assert len(vertices[0]) == 3
    assert [each[0, 0].tolist() for each in points[:2]] == [[2 / 8, 0.5, 2], [1 / 16, 0.5, 2]]


def test_objects_with_fewer_keypoints_are_padded(tmp_path):
    objects = [thing(1), thing(1, keypoints=None), thing(1, keypoints=["1", 2, 1])]
    dataset = write(tmp_path, [image(1)], objects, [{"id": 9, "keypoints": ["nose", "tail"]}])
    nothing = [0, 0, 0]
    assert lists(read(keypoints=True, **dataset)[3]) == [
        [[nothing] * 2] * 2 + [[[1, 2, 1], nothing]]
    ]


def test_preprocessed(dataset, tmp_path):
    saving = {"save_preprocessed_annotations": True, "save_preprocessed_annotations_dir": tmp_path}
    stored = {"file_root": tmp_path, "preprocessed_annotations": tmp_path}
    wanted = read(keypoints=True, ratio=True, **dataset, **saving)
    for got, want in zip(read(keypoints=True, **stored), wanted, strict=True):
        assert_same(got, want)
    assert_same(read(**stored)[1], wanted[1])
    (tmp_path / "keypoints.dat").write_bytes((tmp_path / "keypoints.dat").read_bytes()[:-4])
    with pytest.raises(PipelineError, match=r"keypoints\.dat is damaged"):
        read(keypoints=True, **stored)
    read(**dataset, **saving)
    with pytest.raises(PipelineError, match="save it again"):
        read(keypoints=True, **stored)


@pytest.mark.parametrize(
    ("keypoints", "message"),
    [([1, 2], r"2\.jpg.*2 numbers"), ("x", r"2\.jpg"), ([1e99, 0, 2], "finite"), ([], "have no")],
)
def test_bad_keypoints(tmp_path, keypoints, message):
    dataset = write(tmp_path, [image(1), image(2)], [thing(1), thing(2, keypoints=keypoints)])
    with pytest.raises(PipelineError, match=message):
        read(keypoints=True, **dataset)


def test_dali_is_not_given_what_it_would_ignore(dataset):
    with pytest.raises(PipelineError, match="DALI has no `keypoints`"):
        pipeline(lambda: tuple(fn.readers.coco(keypoints=True, **dataset))).serialize()
