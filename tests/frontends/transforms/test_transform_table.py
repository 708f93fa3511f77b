"""Containers, keys, and what the table refuses."""

import inspect

import numpy as np
import pytest
import torch
import torchvision
from pixel_kit import context
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import v2
from transform_kit import (
    assert_like_real,
    assert_same,
    assert_same_outcomes,
    keys_for,
    ours,
    picture,
    pictures,
    real,
    scene,
    scenes,
    sizes,
)

from feedline._frontends.torch import transforms as table
from feedline._frontends.torch.transforms.table import row_of

each_api = pytest.mark.parametrize("api", [v1, v2], ids=["v1", "v2"])


@each_api
def test_every_transform_of_an_image_has_an_entry(api):
    classes = {
        each for each in vars(api).values() if inspect.isclass(each) and "__call__" in dir(each)
    }
    lacking = {each.__name__ for each in classes if not row_of(each)}
    assert lacking <= {"Lambda", "Transform", "MixUp", "CutMix", "UniformTemporalSubsample"}


@each_api
def test_containers_choose_as_often(api):
    crop, flip, invert = api.CenterCrop(7), api.RandomVerticalFlip(1), api.RandomInvert(1)
    pad, call = api.Pad((1, 0, 0, 2), 9), (picture("pil", 10, 12),)
    for transform, outcomes in (
        (api.RandomApply([crop, invert], 0.3), 2),
        (api.RandomApply(torch.nn.ModuleList([invert, api.RandomGrayscale(0.5)]), 0.6), 3),
        (api.RandomChoice([crop, flip, invert, pad], [1, 2, 3, 0]), 3),
        (api.RandomOrder([pad, flip, invert]), 4),
        (api.RandomChoice([api.RandomApply([pad, api.RandomChoice([crop, flip])]), invert]), 4),
        (
            torch.nn.Sequential(
                api.RandomApply([pad]), api.RandomApply([flip]), torch.nn.Identity()
            ),
            4,
        ),
    ):
        assert assert_same_outcomes(transform, call) == outcomes


def test_a_plain_tensor_may_start_with_a_choice():
    assert assert_same_outcomes(v1.RandomApply([v1.CenterCrop(3)]), (picture("bytes", 6, 8),)) == 2


def exact_step(rng):
    angle, factor, size = (
        rng.uniform(-50, 50),
        rng.uniform(0.5, 1.5),
        rng.integers(30, 200, 2).tolist(),
    )
    steps = [
        v2.CenterCrop(size),
        v2.Pad(rng.integers(-3, 30, 4).tolist(), {tv_tensors.Mask: 1, "others": (9, 8, 7)}),
        v2.Resize(size, rng.choice(["nearest", "bilinear", "bicubic", "lanczos"]).item()),
        v2.RandomHorizontalFlip(1),
        v2.RandomVerticalFlip(1),
        v2.RandomAffine((angle, angle), scale=(factor, factor), fill=1),
        v2.ColorJitter(contrast=(factor, factor)),
        v2.ColorJitter(hue=(angle / 100, angle / 100)),
        v2.RandomEqualize(1),
        v2.RandomAdjustSharpness(factor, 1),
        v2.SanitizeBoundingBoxes(),
    ]
    return steps[rng.integers(len(steps))]


@pytest.mark.parametrize("seed", range(12))
def test_random_chains_with_a_branch_are_exact(seed):
    rng = np.random.default_rng(seed)
    first, branch, last = ([exact_step(rng) for _ in range(2)] for _ in range(3))
    calls = [scene(rng, size, count=i % 3) for i, size in enumerate(sizes(rng, 5, 60, 200))]
    results = ours(v2.Compose([*first, v2.RandomApply(branch), *last]), calls, keys_for(5, seed))
    for call, got in zip(calls, results, strict=True):
        either = [real(v2.Compose(first + steps + last), [call])[0] for steps in ([], branch)]
        alike = [each for each in either if each[0] == got[0]]
        alike.sort(key=lambda each: len(each[1]["labels"]) != len(got[1]["labels"]))
        assert_same(got[1], alike[0][1], strays=0.002)


def test_boxes_and_masks_follow_their_own_branch():
    calls = scenes(np.random.default_rng(0)) * 5 + scenes(np.random.default_rng(0)) * 3
    sanitized = v2.Compose([v2.CenterCrop(8), v2.SanitizeBoundingBoxes()])
    steps = [sanitized, v2.Resize(15, "nearest"), v2.RandomInvert(1), v2.Identity()]
    taken = set()
    for call, got in zip(calls, ours(v2.RandomChoice(steps), calls), strict=True):
        results = [real(step, [call])[0] for step in steps]
        taken.add(number := [each[0] for each in results].index(got[0]))
        assert_same(got, results[number])
    assert len(taken) == 4


def test_a_samples_result_depends_only_on_its_key():
    transform = v2.Compose(
        [
            v2.RandomResizedCrop(24),
            v2.RandomChoice([v2.RandAugment(), v2.AugMix(), v2.RandomPerspective()]),
            v2.RandomApply([v2.ColorJitter(0.5, 0.5)]),
            v2.RandomOrder([v2.RandomRotation(20), v2.GaussianBlur(3)]),
            v2.ToImage(),
            v2.GaussianNoise(),
            v2.RandomErasing(),
        ]
    )
    calls, keys = pictures("pil", np.random.default_rng(0), 12), keys_for(12)
    together = ours(transform, calls, keys)
    for some in (slice(0, 1), slice(7, 8), slice(None, None, -3)):
        assert_same(ours(transform, calls[some], keys[some]), together[some])
    assert not any(map(torch.equal, together, ours(transform, calls, keys + 1)))


def test_a_plain_tensor_is_the_image_only_if_nothing_else_is():
    image, other = picture("bytes", 6, 8), picture("bytes", 6, 8, 1)
    for call in ((image, other), (other, tv_tensors.Image(image)), ({"a": 1, "b": image},)):
        assert_like_real(v2.RandomHorizontalFlip(1), [call] * 2)


def test_a_change_to_a_transform_takes_effect():
    transform, calls = v1.Resize((8, 8)), pictures("pil", np.random.default_rng(0))
    ours(transform, calls)
    transform.size = (5, 9)
    assert_like_real(transform, calls)


def test_steps_are_fused_up_to_the_first_that_cannot_be():
    inner = torch.nn.Sequential(v2.Resize(8), v2.CenterCrop(4))
    steps = table.steps_of(v1.Compose([inner, v2.Compose([v1.RandomCrop(5), v1.ToTensor()])]))
    assert [type(step).__name__ for step in steps] == [
        "Resize",
        "CenterCrop",
        "RandomCrop",
        "ToTensor",
    ]
    samples = table.gather(pictures("pil", np.random.default_rng(0)))
    samples, done, reason = table.fused(steps, samples, keys_for(4), context())
    assert (done, reason) == (2, "is given an image smaller than its crop")
    assert samples.sizes.tolist() == [[4, 4]] * 4


class Mine(v2.Resize):
    pass


def hooked():
    transform = v2.Resize(8)
    transform.register_forward_hook(lambda *_: None)
    return transform


def with_attribute(transform, **changes):
    vars(transform).update(changes)
    return transform


@pytest.mark.parametrize(
    ("transform", "reason"),
    [
        (Mine(8), "subclass of Resize"),
        (v1.Lambda(abs), "function of your own"),
        (v2.RandomApply([v2.Compose([lambda image: image])]), "holds <lambda>"),
        (hooked(), "hook"),
        (with_attribute(v1.Resize(8), forward=print), "method replaced"),
        (v2.MixUp(), "collate_fn"),
    ],
)
def test_what_is_refused_by_its_class(transform, reason):
    assert reason in table.refusal(transform)
    assert table.steps_of(transform) == [transform]


@pytest.mark.parametrize("version", ["0.14.1", "0.99.0+cpu", "1.29.0", "main"])
def test_an_unknown_release_is_refused(monkeypatch, version):
    monkeypatch.setattr(torchvision, "__version__", version)
    assert f"torchvision {version}" in table.refusal(v2.Resize(8))


def test_what_older_releases_did_differently(monkeypatch):
    mask = tv_tensors.Mask(torch.arange(35).view(5, 7))
    wanted, calls = real(v2.Resize(3, "nearest"), [(mask,)]), scenes(np.random.default_rng(0))
    monkeypatch.setattr(torchvision, "__version__", "0.23.0")
    assert_same(ours(v2.Resize(3, "nearest-exact"), [(mask,)]), wanted)
    with pytest.raises(table.Unfused, match="keypoints"):
        ours(v2.CenterCrop(3), calls)
    with pytest.raises(table.Unfused, match="squares"):
        ours(v2.ElasticTransform(sigma=0.1), [(mask,)])


@pytest.mark.parametrize(
    ("transform", "kind"),
    [
        (v1.RandomCrop(99), "pil"),
        (v1.FiveCrop(99), "pil"),
        (v1.ToTensor(), "bytes"),
        (v1.ToPILImage(), "pil"),
        (v1.Normalize([0], [1]), "pil"),
        (v2.Normalize([0], [1]), "bytes"),
        (v2.Normalize([0, 0], [1, 1]), "floats"),
        (v2.Normalize([0], [0]), "floats"),
        (v1.Pad(1, (1, 2, 3)), "bytes"),
        (v2.Pad(1, (1, 2)), "pil"),
        (v2.Pad(99, padding_mode="reflect"), "bytes"),
        (v2.Resize(8, "box"), "bytes"),
        (v2.Resize(8, max_size=8), "pil"),
        (v1.Resize(8, "bilinear"), "pil"),
        (v2.RandomRotation((9, 9), "bicubic"), "bytes"),
        (v2.RandomRotation((9, 9), "lanczos"), "pil"),
        (v1.RandomEqualize(1), "floats"),
        (v2.RandomSolarize(128, 1), "floats"),
        (v2.GaussianBlur(99), "pil"),
        (v2.GaussianNoise(), "pil"),
        (v1.RandomErasing(1), "pil"),
        (v2.RandomIoUCrop(), "pil"),
        (with_attribute(v2.CenterCrop(3), size=None), "pil"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_where_the_real_transform_fails_it_is_left_to_say_so(transform, kind):
    calls = pictures(kind, np.random.default_rng(0), 2)
    with pytest.raises((TypeError, ValueError, RuntimeError, AttributeError)):
        real(transform, calls)
    with pytest.raises(table.Unfused):
        ours(transform, calls)


@pytest.mark.parametrize(
    "transform",
    [
        v2.RandomApply([v2.Pad(1, fill=300)], p=1e-9),
        v2.RandomApply([v2.Grayscale()], p=1e-9),
        v2.RandomChoice([v2.Identity(), v2.PILToTensor()], p=[1, 1e-9]),
        v2.RandomPerspective(p=1e-9, interpolation="box"),
    ],
)
def test_a_refusal_does_not_depend_on_the_draws(transform):
    """If it did, the real transform would draw again, and the branch would come too seldom."""
    with pytest.raises(table.Unfused):
        ours(transform, pictures("pil", np.random.default_rng(0), 2))


@pytest.mark.parametrize(
    "image",
    [
        picture("pil", 8, 8).convert("RGBA"),
        picture("pil", 8, 8).convert("P"),
        torch.zeros(2, 3, 8, 8),
        torch.zeros(3, 8, 8, requires_grad=True),
        torch.zeros(3, 8, 8, dtype=torch.bfloat16),
        torch.zeros(3, 8, 8, dtype=torch.float64),
        tv_tensors.Video(torch.zeros(2, 3, 8, 8)),
    ],
    ids=range(7),
)
def test_images_of_other_sorts_are_refused(image):
    with pytest.raises(table.Unfused):
        ours(v2.Resize(4), [(image,)])
