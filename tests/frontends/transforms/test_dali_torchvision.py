"""`experimental.torchvision` has DALI's names and arguments, and torchvision's pixels."""

import inspect
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import v2
from transform_kit import KINDS, assert_same, assert_same_distribution, picture

from feedline.experimental import torchvision as own
from feedline.experimental.torchvision.v2 import functional


def fixed_steps(api):
    return [
        (api.CenterCrop((50, 9)), 0),
        (api.Pad([1, 2, 3, 4], 1), 0),
        (api.Pad(3, padding_mode="reflect"), 0),
        (api.RandomCrop((26, 34), (2, 1, 0, 3)), 0),
        (api.RandomHorizontalFlip(1), 0),
        (api.RandomVerticalFlip(1), 0),
        (api.Resize(17, api.InterpolationMode.BICUBIC, 20), 1),
        (api.Resize(None, 0, max_size=50), 0),
        (api.RandomResizedCrop(12, (2, 3), (1, 1)), 1),
        (api.ColorJitter(contrast=(1.3, 1.3)), 1),
        (api.ColorJitter(hue=(-0.2, -0.2)), 1),
        (api.Grayscale(), 1),
        (api.RandomGrayscale(1), 1),
        (api.GaussianBlur((3, 7), 1.5), 1),
        (api.RandomApply([api.CenterCrop(5), api.Pad(1)], 1), 0),
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_the_classes_give_torchvisions_pixels(kind):
    image = picture(kind, 22, 32)
    for (step, levels), (real, _) in zip(fixed_steps(own), fixed_steps(v2), strict=True):
        assert_same(own.Compose([step])(image), real(image), levels)
        assert_same(step(image), real(image), levels)


@pytest.mark.parametrize("kind", KINDS)
def test_the_functions_give_torchvisions_pixels(kind):
    image = picture(kind, 22, 32)
    for name, *arguments in (
        ("center_crop", 9),
        ("crop", -2, 20, 10, 15),
        ("gaussian_blur", [5, 3], 0.8),
        ("get_dimensions",),
        ("get_size",),
        ("horizontal_flip",),
        ("pad", [1, 4], 0, "edge"),
        ("resize", [9, 40]),
        ("resized_crop", 1, 2, 15, 30, 8, v2.InterpolationMode.BICUBIC),
        ("rgb_to_grayscale", 3),
        ("vertical_flip",),
    ):
        wanted = getattr(v2.functional, name)(image, *arguments)
        assert_same(getattr(functional, name)(image, *arguments), wanted, 1)


def test_the_draws_are_torchvisions():
    def measure(image):
        pixels = np.asarray(image, np.float64)
        return *pixels.mean((0, 1)), pixels.std(), pixels[:, :4].mean()

    def steps(api):
        jitter = api.RandomApply([api.ColorJitter(0.4, 0.4, 1.5, 0.1), api.GaussianBlur(3)], 0.7)
        return api.Compose([api.RandomResizedCrop(8), api.RandomHorizontalFlip(), jitter])

    image, transform = picture("pil", 22, 32), steps(own)
    assert_same_distribution(transform, (image,), measure, 300, like=steps(v2))


def test_each_image_of_a_batch_has_its_own_draws_and_each_frame_its_clips():
    clips = picture("bytes", 20, 20).expand(6, 2, 3, 20, 20)
    crops = own.Compose([own.RandomCrop(5)], batch_size=2)(clips)
    assert crops.shape == (6, 2, 3, 5, 5) and crops[:, 0].equal(crops[:, 1])
    assert len(crops.unique(dim=0)) > 3


def test_seeds():
    def twice(transform, seed):
        torch.manual_seed(seed)
        return torch.stack([transform(picture("bytes", 20, 20)) for _ in range(2)])

    unseeded = own.Compose([own.RandomCrop(5)])
    assert twice(unseeded, 0).equal(twice(unseeded, 0))
    assert not twice(unseeded, 0).equal(twice(unseeded, 1))
    for seeded in (own.Compose([own.RandomCrop(5)], seed=3), own.GaussianBlur(5, seed=3)):
        first, again = twice(pickle.loads(pickle.dumps(seeded)), 0), twice(seeded, 1)
        assert first.equal(again) and not first[0].equal(first[1])


def test_what_compose_returns():
    image, mean, std = picture("pil", 6, 8), [120.0, 110, 100], [60.0, 50, 40]
    tensor = v2.functional.pil_to_tensor(image)
    wanted = v2.functional.normalize(tensor.float(), mean, std)
    for steps in (
        [own.Normalize(mean, std), own.ToPureTensor()],
        [own.PILToTensor(), own.Normalize(mean, std)],
    ):
        assert own.Compose(steps)(image).equal(wanted)
    assert functional.normalize(tensor, mean, std, device="gpu").cpu().equal(wanted)
    assert own.Compose([own.Normalize([0], [255])])(image) == image
    assert own.Compose([own.ToPILImage()])(torch.stack([tensor, tensor])) == [image, image]
    assert own.Compose([v2.PILToTensor(), own.RandomVerticalFlip(1)])(image).equal(tensor.flip(1))
    clear = Image.merge("RGBA", [*image.split(), image.convert("L")])
    assert functional.horizontal_flip(clear) == clear.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    assert functional.resize(clear, 3).mode == "RGBA"
    assert functional.crop(image, 0.6, 1.4, 3.2, 4.2) == image.crop((1.4, 0.6, 5.6, 3.8))


def test_an_input_is_left_alone_and_not_shared():
    image = picture("bytes", 6, 8)
    own.Compose([])(image).zero_()
    assert image.equal(picture("bytes", 6, 8))


@pytest.mark.parametrize("mode", ["1", "L", "RGB", "RGBA", "CMYK", "I", "F"])
def test_conversions(mode):
    from torchvision.transforms import functional as real

    image = picture("pil", 6, 8).convert(mode)
    assert_same(functional.to_tensor(image), real.to_tensor(image))
    if mode != "1":
        assert_same(tensor := functional.pil_to_tensor(image), real.pil_to_tensor(image))
        assert functional.to_pil_image(tensor, mode) == image
        assert functional.to_pil_image(tensor.permute(1, 2, 0), mode, "HWC") == image
    assert functional.get_image_size(image) == [8, 6]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: own.CenterCrop(0), ValueError, "`size` takes positive"),
        (lambda: own.CenterCrop("3"), TypeError, "`size`"),
        (lambda: own.RandomCrop(3, [1, 2, 3]), ValueError, "1 or 2 or 4"),
        (lambda: own.Pad(1, padding_mode="wrap"), ValueError, "padding_mode"),
        (lambda: own.RandomHorizontalFlip(2), ValueError, "`p`"),
        (lambda: own.Resize(None), ValueError, "max_size"),
        (lambda: own.Resize(9, max_size=9), ValueError, "max_size"),
        (lambda: own.Resize(9, 7), ValueError, "interpolation"),
        (lambda: own.ColorJitter(-1), ValueError, "brightness"),
        (lambda: own.ColorJitter(hue=0.6), ValueError, "hue"),
        (lambda: own.GaussianBlur(4), ValueError, "odd"),
        (lambda: own.Normalize([0], [0]), ValueError, "std"),
        (lambda: own.Normalize([0], [1], inplace=True), NotImplementedError, "in place"),
        (lambda: own.Grayscale(device="cuda"), ValueError, "device"),
        (lambda: own.Compose([abs]), TypeError, "abs is not a transform"),
        (lambda: own.Compose([], sed=1), TypeError, "sed"),
        (lambda: own.Compose([])(np.zeros((3, 4, 4))), TypeError, "ndarray"),
        (lambda: own.Compose([])(Image.new("P", (4, 4))), ValueError, "mode"),
        (
            lambda: own.Compose([own.RandomCrop(5)])(torch.zeros(3, 4, 4)),
            ValueError,
            "RandomCrop, which",
        ),
    ],
)
def test_errors(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_the_installed_dali_takes_the_same_arguments_and_gives_the_same():
    theirs = pytest.importorskip("nvidia.dali.experimental.torchvision")
    from nvidia.dali.experimental.torchvision.v2 import functional as their_functions

    for module, other in ((own, theirs), (functional, their_functions)):
        assert sorted(module.__all__) == sorted(other.__all__)
        for name in module.__all__:
            mine, its = (
                inspect.signature(getattr(each, name)).parameters for each in (module, other)
            )
            assert list(mine) == list(its)
            for key in mine.keys() - {"num_threads"}:
                defaults = [
                    getattr(each[key].default, "value", each[key].default) for each in (mine, its)
                ]
                assert defaults[0] == defaults[1]
    image = picture("bytes", 22, 32)
    for name, *arguments in (
        ("normalize", [9, 8, 7], [3, 2, 1]),
        ("pad", [1, 2], 7),
        ("crop", -1, 2, 9, 9),
    ):
        results = [getattr(each, name)(image, *arguments) for each in (functional, their_functions)]
        assert_same(*results, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="a program given with -c cannot be spawned")
def test_it_runs_in_pytorchs_workers_and_without_torchvision():
    program = """
import sys, torch
from feedline.experimental import torchvision as own
crop = own.Compose([own.RandomCrop(200), own.Resize(100)])
image = torch.rand(3, 400, 400)
crop(image.expand(8, 3, 400, 400))
loader = torch.utils.data.DataLoader([image] * 4, None, collate_fn=crop, num_workers=2)
assert len(torch.stack(list(loader)).unique(dim=0)) == 4
assert "torchvision" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
