"""The datasets of data_loader.py. Each takes a folder of classes and what opens an image."""

import numpy as np
import torch
from PIL import Image, ImageFilter
from torch.utils import data
from torchvision import transforms, tv_tensors
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

CASES = {}

STATISTICS = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
AS_TENSOR = [transforms.ToTensor(), transforms.Normalize(*STATISTICS)]
AS_FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(*STATISTICS)]
CROP_AND_FLIP = [transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip()]
TRAINING = transforms.Compose(CROP_AND_FLIP + AS_TENSOR)


def case(make):
    CASES[make.__name__] = make
    return make


class Mapped(data.Dataset):
    """A dataset of the user's own, whose samples are a function of its items."""

    def __init__(self, items, make):
        self.items, self.make = items, make

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.make(self.items[index])


class Photos:
    def __init__(self, open_image, use):
        self.open_image, self.use = open_image, use

    def __call__(self, path):
        return self.use(self.open_image(path).convert("RGB"))


def own(folder, open_image, use, every=1):
    return Mapped(sorted(folder.rglob("*.jpg"))[::every], Photos(open_image, use))


@case
def imagenet(folder, _):
    return ImageFolder(folder, TRAINING), {"batch_size": 64}


@case
def validation(folder, _):
    steps = [transforms.Resize(256), transforms.CenterCrop(224), *AS_TENSOR]
    return ImageFolder(folder, transforms.Compose(steps)), {"batch_size": 64}


@case
def randaugment(folder, _):
    steps = [v2.RandomResizedCrop(224), v2.RandAugment(), *AS_FLOATS, v2.RandomErasing(0.25)]
    return ImageFolder(folder, v2.Compose(steps)), {"batch_size": 64}


@case
def timm(folder, _):
    from timm.data import create_transform

    transform = create_transform(224, is_training=True, auto_augment="rand-m7-mstd0.5", re_prob=0.2)
    return ImageFolder(folder, transform), {"batch_size": 64}


@case
def own_dataset(folder, open_image):
    return own(folder, open_image, TRAINING), {"batch_size": 64}


VIEW = v2.Compose(
    [
        v2.RandomResizedCrop(160),
        v2.RandomApply([v2.ColorJitter(0.8, 0.8, 0.8, 0.2)], 0.8),
        v2.RandomGrayscale(0.2),
        v2.GaussianBlur(7),
        *AS_FLOATS,
    ]
)


def both_views(image):
    return VIEW(image), VIEW(image)


@case
def two_views(folder, open_image):
    return own(folder, open_image, both_views, every=2), {"batch_size": 32}


SCENE = v2.Compose(
    [v2.RandomIoUCrop(), v2.Resize((384, 384)), v2.SanitizeBoundingBoxes(), *AS_FLOATS]
)


def with_boxes(image):
    width, height = image.size
    corners = torch.tensor([[0.1, 0.2, 0.6, 0.7], [0.4, 0.3, 0.9, 0.9], [0.3, 0.1, 0.5, 0.4]])
    corners *= torch.tensor([width, height] * 2)
    boxes = tv_tensors.BoundingBoxes(corners, format="XYXY", canvas_size=(height, width))
    return SCENE(image, {"boxes": boxes, "labels": torch.arange(3)})


@case
def boxes(folder, open_image):
    return own(folder, open_image, with_boxes, every=2), {"batch_size": 16, "collate_fn": list}


TINY = transforms.Compose(
    [transforms.RandomCrop(32, 4), transforms.RandomHorizontalFlip(), *AS_TENSOR]
)


def from_array(pixels):
    return TINY(Image.fromarray(pixels))


@case
def arrays(folder, _):
    count = 20 * len(list(folder.rglob("*.jpg")))
    pixels = np.random.default_rng(0).integers(0, 256, (count, 32, 32, 3), np.uint8)
    return Mapped(pixels, from_array), {"batch_size": 128}


def soften(image):
    return image.filter(ImageFilter.SMOOTH)


@case
def unknown_step(folder, _):
    steps = transforms.Compose([*CROP_AND_FLIP, soften, *AS_TENSOR])
    return ImageFolder(folder, steps), {"batch_size": 64}


def halved(image):
    return TRAINING(image) / 2


@case
def computes_on_result(folder, open_image):
    return own(folder, open_image, halved), {"batch_size": 64}


# Nothing can be fused in the last two, which show what trying costs.


def reseeded(image):
    torch.manual_seed(sum(image.size))
    return TRAINING(image)


@case
def reseeds(folder, open_image):
    return own(folder, open_image, reseeded), {"batch_size": 64}


@case
def no_images(folder, _):
    count = 100 * len(list(folder.rglob("*.jpg")))
    return Mapped(torch.rand(count, 32), torch.neg), {"batch_size": 256}
