"""Small datasets, and the comparison of feedline's DataLoader with PyTorch's."""

import torch
from PIL import Image
from support import encode, photo
from torch.utils import data

from feedline.torch import DataLoader, open_image

COUNT = 14


def write_folder(root):
    """Write pictures of several sizes into three classes, and return their paths."""
    paths = [root / "abc"[number % 3] / f"{number:02}.jpg" for number in range(COUNT)]
    for number, path in enumerate(paths):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(encode(photo(200 + number, 260 - 3 * number, number)))
    return paths


class Own(data.Dataset):
    """Its samples are `get(self, index)`, which may use `self.open(index)`."""

    def __init__(self, paths, get, **attributes):
        self.paths, self.get = paths, get
        vars(self).update(attributes)

    def open(self, index):
        with open_image(self.paths[index]) as image:
            return image.convert("RGB")

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return self.get(self, index)


def transformed(paths, transform):
    return Own(paths, lambda self, index: (transform(self.open(index)), index))


def assert_equal(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, torch.Tensor):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4)
        assert vars(ours) == vars(theirs)
    elif isinstance(theirs, Image.Image):
        assert (ours.mode, ours.size, ours.tobytes()) == (
            theirs.mode,
            theirs.size,
            theirs.tobytes(),
        )
    elif isinstance(theirs, dict):
        assert_equal(list(ours.items()), list(theirs.items()))
    elif isinstance(theirs, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_equal(*pair)
    else:
        assert ours == theirs


def assert_loads_alike(dataset, epochs=1, **options):
    """Return our loader, once it has given the batches of PyTorch's from the same seed."""
    options, sides = {"batch_size": 5, **options}, []
    for kind in (data.DataLoader, DataLoader):
        torch.manual_seed(0)
        loader = kind(dataset, **options)
        sides.append([list(loader) for _ in range(epochs)])
    assert_equal(sides[1], sides[0])
    return loader


def is_all_fused(loader):
    report = loader.explain()
    return "  fused " in report and "not fused" not in report
