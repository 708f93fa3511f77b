"""`partners=`: more samples of the whole dataset for each one, and mosaics of them."""

import itertools
import json

import numpy as np
import pytest
from support import encode, pipeline, samples
from test_yolo import write

from feedline import PipelineError, fn, types

torch = pytest.importorskip("torch")
from feedline.plugin.pytorch import Loader  # noqa: E402

COUNT = 24


@pytest.fixture
def root(tmp_path):
    """Image `n` has one object of label `n + 1`, which is painted with ten times that."""
    images, objects = [], []
    for number in range(COUNT):
        x, y, name = number % 7, number % 5, f"images/{number:02}.png"
        pixels = np.zeros((16, 32, 3), np.uint8)
        pixels[y : y + 8, x : x + 16] = 10 * (number + 1)
        line = f"{number} {(x + 8) / 32} {(y + 4) / 16} 0.5 0.5"
        write(tmp_path, {name: encode(pixels, "PNG"), f"labels/{number:02}.txt": line})
        images.append({"id": number, "file_name": name, "width": 32, "height": 16})
        objects.append({"image_id": number, "category_id": number, "bbox": [x, y, 16, 8]})
    categories = [{"id": number, "name": f"kind {number}"} for number in range(COUNT)]
    document = {"images": images, "annotations": objects, "categories": categories}
    return write(tmp_path, {"all.json": json.dumps(document)})


@pytest.fixture(params=["coco", "yolo"])
def reader(request, root):
    more = {"annotations_file": root / "all.json"} if request.param == "coco" else {}
    read = getattr(fn.readers, request.param)
    return lambda **options: read(file_root=root, ltrb=True, **more, **{"partners": 3, **options})


def loader(reader, size, reading=(), settings=(), **options):
    def graph():
        outputs = reader(**dict(reading))
        peaks = [fn.reductions.max(fn.decoders.image(file)) for file in outputs[0::3]]
        return fn.cat(*outputs[2::3]), fn.stack(*peaks)

    return Loader(pipeline(graph, size, **dict(settings)), train=True, **options)


def groups(batches):
    """Return each step's groups of sample numbers, after checking that images and labels agree."""
    steps = []
    for labels, peaks in batches:
        assert (10 * torch.stack(list(labels)) == peaks).all()
        steps.append([tuple((each - 1).tolist()) for each in labels])
    return steps


def flat(steps):
    return np.array([group for step in steps for group in step])


def test_partners_come_from_the_whole_dataset(reader):
    made = loader(reader, 2, rank=1, world_size=4)
    drawn = flat(groups(itertools.chain(*[made] * 40)))[:, 1:]
    counts = np.bincount(drawn.ravel(), minlength=COUNT)
    assert 12 < counts.min() < counts.max() < 52  # 30 are expected
    assert (drawn[:, 0] == drawn[:, 1]).mean() < 0.15
    assert len(np.unique(drawn, axis=0)) > 0.95 * len(drawn)


def test_any_number_of_ranks_and_resuming(reader):
    whole = groups(loader(reader, 6))
    assert sorted(flat(whole)[:, 0]) == list(range(COUNT))
    ranks = [groups(loader(reader, 2, rank=rank, world_size=3)) for rank in range(3)]
    assert [sorted(itertools.chain(*step)) for step in zip(*ranks, strict=True)] == [
        sorted(step) for step in whole
    ]
    first = loader(reader, 6)
    assert groups(itertools.islice(first, 2)) == whole[:2]
    rest = []
    for rank in range(2):
        resumed = loader(reader, 3, rank=rank, world_size=2)
        resumed.load_state_dict(first.state_dict())
        rest += itertools.chain(*groups(resumed))
    assert sorted(rest) == sorted(whole[2] + whole[3])


def test_a_subset_and_weights_hold_for_partners(reader):
    made = loader(reader, 4, {"subset": [20, 3, 7, 11], "weights": [3, 0, 0.5, 0.5]})
    drawn = flat(groups(itertools.chain(*[made] * 30)))[:, 1:]
    assert set(drawn.ravel()) == {20, 7, 11}
    assert 0.65 < (drawn == 20).mean() < 0.85
    assert set(flat(groups(loader(reader, 4, {"subset": range(8, 16)}))).ravel()) == {*range(8, 16)}


@pytest.mark.parametrize("lazy", [False, True])
def test_a_bad_partner_is_drawn_again(reader, root, lazy):
    wanted = flat(groups(loader(reader, 4)))
    (root / "images/05.png").write_bytes(b"junk")
    (root / "images/09.png").write_bytes(b"")
    with pytest.raises(PipelineError, match=r"0[59]\.png"):
        groups(loader(reader, 4))
    got = flat(groups(loader(reader, 4, {"lazy_init": lazy}, {"on_error": "skip"})))
    were_bad = np.isin(wanted, [5, 9])
    assert were_bad[:, 1:].any()
    assert not np.isin(got, [5, 9]).any()
    np.testing.assert_array_equal(got[~were_bad], wanted[~were_bad])


def test_a_mosaic_has_its_boxes_on_its_objects(reader):
    corners, nearest = [(0, 0), (32, 0), (0, 32), (32, 32)], {"interp_type": types.INTERP_NN}

    def graph():
        outputs = reader(ratio=True, shard_id=1, num_shards=2)
        tiles = [fn.resize(fn.decoders.image(file), size=32, **nearest) for file in outputs[0::3]]
        canvas = fn.multi_paste(
            *tiles, out_anchors=np.fliplr(corners).ravel(), output_size=[64, 64]
        )
        boxes = [
            own * 32 + np.float32(at * 2) for own, at in zip(outputs[1::3], corners, strict=True)
        ]
        shift = fn.cast(fn.random.uniform(values=list(range(32)), shape=2), dtype=types.FLOAT)
        warp = {"matrix": fn.transforms.translation(offset=shift), "size": 32}
        moved = fn.bbox_warp(
            fn.cat(*boxes),
            fn.cat(*outputs[2::3]),
            bbox_normalized=False,
            remove_threshold=0,
            **warp,
        )
        return fn.warp_affine(canvas, **warp, **nearest), *moved

    seen = set()
    for image, boxes, labels in zip(*map(samples, pipeline(graph, 12).run()), strict=True):
        painted = np.zeros_like(image)
        for (left, top, right, bottom), label in zip(
            boxes.round().astype(int), labels, strict=True
        ):
            painted[top:bottom, left:right] = 10 * label
        np.testing.assert_array_equal(painted, image)
        seen.update(labels.tolist())
    assert min(seen) <= COUNT // 2 < max(seen)


def test_a_loader_knows_the_classes(reader, root):
    write(root, {"labels/classes.txt": "".join(f"kind {n}\n" for n in range(COUNT))})
    assert loader(reader, 2).classes[:3] == ["background", "kind 0", "kind 1"]


def test_partners_inside_a_mix_are_of_their_own_part(reader):
    def graph():
        parts = [fn.cat(*reader(subset=some)[2::3]) for some in (range(8), range(8, COUNT))]
        return fn.readers.mix(parts)

    made = Loader(pipeline(graph, 6), train=True)
    are_first = np.array([row.tolist() for (labels,) in made for row in labels]) <= 8
    assert sorted(are_first.sum(axis=1)) == [0] * 16 + [4] * 8


def test_refusals(reader, root):
    with pytest.raises(PipelineError, match="from 0 to"):
        pipeline(lambda: reader(partners=-1))
    where = {"file_root": root, "annotations_file": root / "all.json"}
    with pytest.raises(PipelineError, match="DALI has no `partners`"):
        pipeline(lambda: tuple(fn.readers.coco(partners=1, **where))).serialize()
