"""The DataLoader's arguments and order, and the datasets that it serves from threads."""

import copy
import gc
import inspect
import pickle
import sys
import threading

import numpy as np
import pytest
import torch
from loader_kit import COUNT, assert_equal, assert_loads_alike, is_all_fused, write_folder
from PIL import Image, ImageFile, ImageOps
from support import photo
from torch.utils import data
from torchvision import datasets
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

from feedline.torch import DataLoader

SMALL = v1.Compose([v1.Resize((24, 32)), v1.ToTensor(), v1.Normalize(0.5, 0.25)])
RANDOM = v1.Compose([v1.RandomResizedCrop(16), v1.ToTensor()])
THREADED = "no Python for each sample"


def in_memory(kind, pixels, targets, transform):
    """These classes download their files, which their `__getitem__` does not need."""
    dataset = object.__new__(kind)
    vars(dataset).update(data=pixels, targets=targets, transform=transform, target_transform=None)
    return dataset


def cifar(transform, count=60):
    pixels = np.stack([photo(32, 32, seed % 7) for seed in range(count)])
    return in_memory(datasets.CIFAR100, pixels, list(range(count)), transform)


def test_it_has_pytorchs_arguments_and_attributes(folder):
    theirs, ours = (inspect.signature(kind).parameters for kind in (data.DataLoader, DataLoader))
    placed = [(p.name, p.default) for p in theirs.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
    assert [(p.name, p.default) for p in ours.values()][: len(placed)] == placed
    dataset = ImageFolder(folder, SMALL)
    options = {"sampler": [3, 1], "num_workers": 1, "prefetch_factor": 3, "in_order": False}
    loader, stock = (kind(dataset, None, **options) for kind in (DataLoader, data.DataLoader))
    assert vars(loader) == vars(stock) | {"device": None}
    with pytest.raises(ValueError, match="mutually exclusive"):
        DataLoader(dataset, shuffle=True, sampler=[0])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_workers": 2, "drop_last": True},
        {"num_workers": 1, "persistent_workers": True, "batch_size": 1},
        {"num_workers": 1, "worker_init_fn": int},
        {"collate_fn": list},
        {"batch_size": None},
    ],
    ids=str,
)
def test_a_shuffle_has_pytorchs_order_in_every_epoch(folder, options):
    assert_loads_alike(ImageFolder(folder, SMALL), epochs=3, shuffle=True, **options)


@pytest.mark.parametrize("persistent", [False, True])
@pytest.mark.parametrize("replacement", [False, True])
def test_epochs_that_are_broken_off_leave_a_generator_as_pytorch_does(persistent, replacement):
    dataset = cifar(v1.ToTensor(), 120)

    def labels(kind):
        generator = torch.Generator().manual_seed(3)
        sampler = data.RandomSampler(dataset, replacement, generator=generator)
        options = {"num_workers": 1, "persistent_workers": persistent, "generator": generator}
        loader = kind(dataset, 2, sampler=sampler, **options)
        steps = 60, 55, 57, 58, 1
        return [[y.tolist() for _, (_, y) in zip(range(n), loader, strict=False)] for n in steps]

    assert labels(DataLoader) == labels(data.DataLoader)


def test_a_sampler_of_the_users_is_read_no_further_ahead_than_pytorch_reads_it():
    def lead(kind):
        taken = []
        sampler = (taken.append(index) or index for index in range(120))
        return [
            len(taken) for _ in kind(cifar(v1.ToTensor(), 120), 2, sampler=sampler, num_workers=2)
        ]

    assert lead(DataLoader) == lead(data.DataLoader)


@pytest.mark.parametrize(
    "options", [{}, {"num_workers": 2}, {"num_workers": 2, "collate_fn": list}]
)
def test_a_seed_repeats_a_run_and_no_two_draws_agree(folder, options):
    def run():
        torch.manual_seed(1)
        loader = DataLoader(ImageFolder(folder, RANDOM), 4, sampler=[0] * 24, **options)
        batches = [*loader, *loader]
        batches = map(data.default_collate, batches) if "collate_fn" in options else batches
        return torch.cat([images for images, _ in batches])

    images = run()
    assert images.equal(run())
    assert len(images.unique(dim=0)) == 48


def test_draws_do_not_depend_on_the_threads(folder):
    def run(workers):
        torch.manual_seed(1)
        loader = DataLoader(ImageFolder(folder, RANDOM), 1, num_workers=workers)
        return [list(loader) for _ in range(3)]

    assert_equal(run(1), run(3))


def test_python_does_not_run_for_each_sample(folder):
    dataset = data.Subset(data.ConcatDataset([ImageFolder(folder, RANDOM)] * 2), [0, 20] * 150)

    def calls(batch_size):
        batches = iter(DataLoader(dataset, batch_sampler=[list(range(batch_size))]))
        events = []
        sys.setprofile(lambda _frame, event, _value: events.append(event))
        try:
            next(batches)
        finally:
            sys.setprofile(None)
        return events.count("call")

    calls(100)
    assert calls(300) - calls(100) < 100


@pytest.mark.parametrize("workers", [0, 2])
def test_subsets_and_concatenations(folder, workers):
    whole = ImageFolder(folder, SMALL)
    parts = [data.Subset(whole, torch.tensor([7, 1, -2])), whole, data.Subset(whole, np.arange(3))]
    dataset = data.Subset(data.ConcatDataset(parts), [19, -1, 0, 2, 4, 3, 9, 1, 1])
    assert THREADED in assert_loads_alike(dataset, num_workers=workers).explain()
    assert_loads_alike(dataset, sampler=data.DistributedSampler(dataset, 2, 1), num_workers=workers)
    assert_loads_alike(dataset, batch_sampler=[[0, 5, 5], [8]], batch_size=1, num_workers=workers)
    with pytest.raises(IndexError):
        list(DataLoader(data.ConcatDataset(parts), 2, sampler=[0, 20], num_workers=workers))


def test_joined_datasets_keep_their_own_transforms(folder):
    other = v1.Compose([v1.CenterCrop((24, 32)), v1.ToTensor()])
    dataset = ImageFolder(folder, SMALL) + ImageFolder(folder, other)
    assert is_all_fused(assert_loads_alike(dataset, shuffle=True, batch_size=10))


def test_cifar_and_mnist():
    steps = v2.Compose([v2.Pad(2), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
    digits = torch.from_numpy(cifar(None).data[..., 0].copy())
    mnist = in_memory(datasets.FashionMNIST, digits, torch.arange(60, dtype=torch.uint8), steps)
    for dataset in (cifar(steps), mnist, mnist + mnist):
        assert THREADED in assert_loads_alike(dataset, shuffle=True, batch_size=32).explain()


def test_a_subclass_is_served_from_threads_only_if_it_keeps_getitem(folder):
    class Renamed(ImageFolder):
        def find_classes(self, directory):
            return ["b"], {"b": 7}

    class WithPaths(ImageFolder):
        def __getitem__(self, index):
            return *super().__getitem__(index), self.samples[index][0]

    assert THREADED in assert_loads_alike(Renamed(folder, SMALL)).explain()
    report = assert_loads_alike(WithPaths(folder, SMALL)).explain()
    assert "WithPaths" in report and "Decoding is fused" in report


def test_a_target_transform_and_a_loader_of_the_users(folder, monkeypatch):
    def negative(path):
        return ImageOps.invert(Image.open(path))

    assert is_all_fused(assert_loads_alike(ImageFolder(folder, SMALL, target_transform=str)))
    assert "open_image" in assert_loads_alike(ImageFolder(folder, SMALL, loader=negative)).explain()
    monkeypatch.setattr(datasets.folder, "pil_loader", negative)
    assert_loads_alike(ImageFolder(folder, SMALL))


def test_unknown_steps_run_between_fused_ones(folder, pillow_decodes):
    steps = [v1.CenterCrop(40), ImageOps.invert, v1.RandomVerticalFlip(1), v1.ToTensor()]
    dataset = ImageFolder(folder, v1.Compose([*steps, v1.Lambda(torch.sqrt)]))
    report = assert_loads_alike(dataset).explain().splitlines()[-5:]
    assert [line.startswith("  fused") for line in report] == [True, False, True, True, False]
    pillow_decodes.clear()
    list(DataLoader(dataset, 5))
    assert len(pillow_decodes) == 1


def test_an_unknown_step_may_return_another_type_each_time(folder):
    def sometimes_a_pair(image):
        return image if image.sum() % 2 else (image, "odd")

    steps = v1.Compose([v1.CenterCrop(40), v1.PILToTensor(), sometimes_a_pair])
    assert_loads_alike(ImageFolder(folder, steps), collate_fn=list)


@pytest.mark.parametrize("steps", [[v1.ToTensor()], [v1.CenterCrop(9)]], ids=["ragged", "PIL"])
def test_what_cannot_be_collated_raises_pytorchs_error(folder, steps):
    dataset, errors = ImageFolder(folder, v1.Compose(steps)), []
    for kind in (data.DataLoader, DataLoader):
        with pytest.raises((RuntimeError, TypeError)) as caught:
            list(kind(dataset, 4))
        errors.append((caught.type, str(caught.value)))
    assert errors[0] == errors[1]
    assert_loads_alike(dataset, collate_fn=list)


def test_five_crops(folder):
    steps = v2.Compose([v2.PILToTensor(), v2.FiveCrop(20)])
    loader = assert_loads_alike(ImageFolder(folder, steps))
    assert is_all_fused(loader) and THREADED not in loader.explain()


@pytest.mark.parametrize("workers", [0, 1])
def test_changes_between_epochs_take_effect(folder, workers):
    dataset = ImageFolder(folder, v1.Compose([v1.Resize((16, 16)), v1.ToTensor()]))
    loader = DataLoader(dataset, COUNT, num_workers=workers, persistent_workers=workers > 0)
    assert next(iter(loader))[0].shape[-1] == 16
    dataset.transform.transforms[0].size = (20, 20)
    dataset.samples.reverse()
    assert_equal(list(loader), list(data.DataLoader(dataset, COUNT)))
    dataset.transform.transforms.append(torch.sqrt)
    assert_equal(list(loader), list(data.DataLoader(dataset, COUNT)))


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("fault", ["truncated", "empty", "missing"])
def test_a_bad_file_raises_pillows_error_with_its_name(tmp_path, workers, fault):
    path = write_folder(tmp_path)[1]
    dataset = ImageFolder(tmp_path, SMALL)
    path.write_bytes(path.read_bytes()[: 3000 * (fault == "truncated")])
    if fault == "missing":
        path.unlink()
    batches = iter(DataLoader(dataset, 4, num_workers=workers))
    next(batches)
    with pytest.raises(OSError, match=path.name):
        next(batches)
    assert [len(labels) for _, labels in batches] == [4, 2]  # and the rest are not lost


def test_pillows_leave_to_load_truncated_files_holds(tmp_path, monkeypatch):
    path = write_folder(tmp_path)[4]
    path.write_bytes(path.read_bytes()[:3000])
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert_loads_alike(ImageFolder(tmp_path, SMALL))


def test_a_loader_that_has_run_can_be_pickled_and_its_threads_end(folder):
    gc.collect()
    before = set(threading.enumerate())
    loader = DataLoader(ImageFolder(folder, SMALL), 2, num_workers=2)
    batches = iter(loader)
    first = next(batches)
    for other in (copy.deepcopy(loader), pickle.loads(pickle.dumps(loader))):
        assert_equal(next(iter(other)), first)
    assert len(list(batches)) == COUNT // 2 - 1
    del batches
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()


def test_a_timeout_ends_the_wait_for_a_file_that_never_comes(folder, monkeypatch):
    from feedline._frontends.torch.loading.known import Listing

    read, released = Listing.read, threading.Event()

    def stalling(listing, indices, context):
        assert len(indices) == 1 or released.wait(60)
        return read(listing, indices, context)

    monkeypatch.setattr(Listing, "read", stalling)
    batches = iter(DataLoader(ImageFolder(folder, SMALL), 7, num_workers=1, timeout=0.05))
    with pytest.raises(RuntimeError, match="timed out"):
        next(batches)
    released.set()


def test_a_pinned_batch_is_made_in_pytorchs_pinned_memory(folder, monkeypatch):
    pinned, empty = [], torch.empty

    def pretend(*arguments, pin_memory=False, **options):
        tensor = empty(*arguments, **options)
        pinned.extend([tensor] * pin_memory)
        return tensor

    monkeypatch.setattr(torch, "empty", pretend)
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda: torch.device("cuda"))
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    dataset = ImageFolder(folder, SMALL)
    batches = list(DataLoader(dataset, 5, num_workers=1, pin_memory=True))
    assert_equal(batches, list(data.DataLoader(dataset, 5)))
    for (images, _), memory in zip(batches, pinned, strict=True):
        assert images.untyped_storage() is memory.untyped_storage()


def test_explain_takes_nothing_from_a_sampler(folder):
    loader = DataLoader(ImageFolder(folder, SMALL), 5, sampler=iter(range(COUNT)))
    assert is_all_fused(loader) and sum(len(labels) for _, labels in loader) == COUNT
