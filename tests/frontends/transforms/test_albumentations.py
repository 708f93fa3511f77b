"""A seeded Compose gives the same samples through both loaders, since it makes its own draws."""

import warnings

import cv2
import numpy as np
import pytest
import torch
from support import photo

from feedline._frontends.torch.deferring import recorder
from feedline.torch import DataLoader

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import albumentations as A

    SHIFT_SCALE_ROTATE = A.ShiftScaleRotate(border_mode=cv2.BORDER_REFLECT_101, p=0.8)

COUNT = 32


@pytest.fixture(autouse=True)
def planning_is_cheap(monkeypatch):
    """These pictures are too small for the loader to think them worth fusing."""
    monkeypatch.setattr(recorder, "_PLANNING", 1000)


class Scenes(torch.utils.data.Dataset):
    def __init__(self, transform, change=lambda image: image, has_objects=False):
        self.transform, self.change, self.has_objects = transform, change, has_objects

    def __len__(self):
        return COUNT

    def __getitem__(self, index):
        image = photo(70 + index, 128, index)
        data = {"image": self.change(image), "mask": image[..., 0] // 64}
        if self.has_objects:
            data |= {"bboxes": [[3, 4, 30, 20], [60, 40, 50, 25]], "names": ["cat", "dog"]}
            data |= {"keypoints": [(20, 30), (100, 9)], "other": 255 - image}
            data |= {"masks": [data["mask"] > 1, data["mask"] < 1] * np.ones((2, 1, 1), np.uint8)}
        return self.transform(**data)


def compared(steps, levels=0, is_fused=True, strays=1e-4, options=None, **of_dataset):
    """Return what the loader says of itself. Pixels may differ by `levels`, and a few by more."""
    transform = A.Compose([*steps, A.ToTensorV2()], **(options or {}))
    dataset, sides = Scenes(transform, **of_dataset), []
    for loader in (torch.utils.data.DataLoader, DataLoader):
        batches = loader(dataset, batch_size=COUNT, collate_fn=list)
        list(batches)
        transform.set_random_seed(7)
        sides.append([sample for batch in batches for sample in batch])
    errors = {}
    for theirs, ours in zip(*sides, strict=True):
        assert list(ours) == list(theirs)
        for key, wanted in theirs.items():
            if not isinstance(wanted, torch.Tensor):
                np.testing.assert_equal(ours[key], wanted)
                continue
            assert (ours[key].shape, ours[key].dtype) == (wanted.shape, wanted.dtype)
            scale = 58 if wanted.is_floating_point() else 1  # a level, once normalized
            errors.setdefault(key, []).append((ours[key].double() - wanted).abs().ravel() * scale)
    for key, found in errors.items():
        allowed, found = 0.01 + (0 if "mask" in key else levels), torch.cat(found)
        assert (found > allowed).double().mean() <= strays * bool(levels), found.max()
        assert found.mean() <= 0.01 + 0.35 * levels
    said = batches.explain()
    assert ("not fused" not in said) == is_fused, said
    assert "fused      " in said or not is_fused
    return said


EXACT = [
    A.HorizontalFlip(),
    A.VerticalFlip(),
    A.Transpose(),
    A.RandomRotate90(),
    A.RandomCrop(40, 50, p=0.7),
    A.CenterCrop(80, 140, pad_if_needed=True, fill=(1, 2, 3), fill_mask=9),
    A.Crop(3, 4, 50, 60),
    A.PadIfNeeded(90, 150, position="random", border_mode=cv2.BORDER_REFLECT),
    A.PadIfNeeded(None, None, 32, 48, fill=114, fill_mask=255),
    A.Pad((1, 2, 3, 4), border_mode=cv2.BORDER_WRAP),
    A.Resize(33, 200, cv2.INTER_NEAREST),
    A.CoarseDropout((1, 4), fill=(9, 99, 199), fill_mask=7, p=0.8),
    A.Normalize(),
    A.ToFloat(),
    A.RandomBrightnessContrast(0.4, 0.5),
    A.RGBShift(),
    A.GaussNoise((0.01, 0.2), (-0.1, 0.1)),
    A.GaussNoise(per_channel=False),
    A.InvertImg(),
    A.ChannelShuffle(),
    A.ToGray(),
    A.ToGray(1, p=1),
    A.MedianBlur(5),
    A.ImageCompression(quality_range=(20, 95)),
]
CLOSE = [
    A.Resize(50, 150),
    A.LongestMaxSize([60, 140], interpolation=cv2.INTER_CUBIC),
    A.SmallestMaxSize(64, p=0.5),
    A.RandomResizedCrop((48, 56)),
    A.RandomSizedCrop((30, 60), (48, 56)),
    A.Rotate(40, fill=(9, 99, 199), fill_mask=5),
    A.Rotate(20, cv2.INTER_CUBIC, crop_border=True),
    A.Affine((0.7, 1.3), (-0.1, 0.1), None, (-30, 30), (-9, 9), fit_output=True, fill=50),
    SHIFT_SCALE_ROTATE,
    A.RandomGamma((50, 200)),
    A.HueSaturationValue(),
    A.ColorJitter((0.5, 1.5), 0, 0, 0),
    A.ColorJitter(0, (0.5, 1.5), 0, 0),
    A.ColorJitter(0, 0, (0.5, 1.5), 0),
    A.ColorJitter(0, 0, 0, 0.3),
    A.Blur(),
    A.GaussianBlur(),
    A.MotionBlur(9),
    A.CLAHE(tile_grid_size=(4, 3)),
]


@pytest.mark.parametrize("step", EXACT + CLOSE, ids=lambda step: type(step).__name__)
def test_each_transform(step):
    compared([step], step in CLOSE)


def test_jitter_keeps_its_order():
    compared([A.ColorJitter(0.5, 0.5, 0.5, 0, p=1)], 1, strays=0.01)


@pytest.mark.parametrize("change", [lambda x: x[..., 1], lambda x: x / np.float32(58)])
def test_grey_and_float_images(change):
    steps = [A.RandomResizedCrop((40, 40)), A.HorizontalFlip(), A.PadIfNeeded(44, 44, fill=1)]
    compared(
        [*steps, A.Normalize(0, 1, 1 if change(photo(9, 9)).ndim == 3 else 58)], 1, change=change
    )


def test_containers_with_boxes_keypoints_and_other_targets():
    flips = A.OneOf([A.HorizontalFlip(), A.Transpose(), A.RandomRotate90()], p=0.8)
    paints = [A.InvertImg(), A.RGBShift(p=1), A.RandomBrightnessContrast(p=1)]
    steps = [
        A.RandomCrop(60, 90),
        flips,
        A.SomeOf(paints, 3, replace=True),
        A.RandomOrder([A.RandomBrightnessContrast(p=1), A.InvertImg(p=1)], 2),
        A.Sequential([A.Compose([A.VerticalFlip(), A.Pad(2)], p=0.7)]),
        A.Normalize(),
    ]
    options = {
        "bbox_params": A.BboxParams("coco", ["names"], min_visibility=0.3),
        "keypoint_params": A.KeypointParams("xy"),
        "additional_targets": {"other": "image"},
    }
    compared(steps, options=options, has_objects=True)


class Own(A.HorizontalFlip):
    def apply(self, img, **params):
        return img // 2


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (Own(), "Own: it is not a transform that feedline knows"),
        (A.Resize(30, 30, cv2.INTER_AREA), "Resize: it has a filter other than"),
        (A.CoarseDropout(fill="random", p=1), "CoarseDropout: it has fill='random'"),
        (A.RandomBrightnessContrast(brightness_by_max=False), "draws by the image's mean"),
    ],
    ids=lambda value: "" if isinstance(value, str) else type(value).__name__,
)
def test_what_is_not_fused_is_the_librarys_own(step, reason):
    assert reason in compared([A.RandomCrop(50, 50), A.RGBShift(), step], is_fused=False)


def test_an_unknown_version_is_left_alone(monkeypatch):
    monkeypatch.setattr(A, "__version__", "3.0.0")
    assert "albumentations 3.0.0" in compared([A.Resize(40, 40)], is_fused=False)


def test_arrays_and_results_that_the_dataset_looks_at_are_real():
    for last, use in ([], torch.from_numpy), ([A.ToTensorV2()], lambda x: x.permute(1, 2, 0)):
        transform = A.Compose([A.CenterCrop(9, 9), A.InvertImg(p=1), *last])
        dataset = Scenes(lambda t=transform, use=use, **data: use(t(**data)["image"]))
        ours, theirs = (
            torch.cat(list(loader(dataset, batch_size=16)))
            for loader in (DataLoader, torch.utils.data.DataLoader)
        )
        assert ours.equal(theirs)


def test_in_worker_processes():
    steps = [A.CenterCrop(60, 60), A.Transpose(p=1), A.Normalize(), A.ToTensorV2()]
    ours, theirs = (
        list(loader(Scenes(A.Compose(steps)), batch_size=16, num_workers=1))
        for loader in (DataLoader, torch.utils.data.DataLoader)
    )
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
