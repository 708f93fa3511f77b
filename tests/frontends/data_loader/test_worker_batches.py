"""PyTorch's workers under our loader, and the shared memory in which their batches travel."""

import os

import pytest
import torch
from loader_kit import Own, assert_equal, assert_loads_alike, transformed
from torch.utils import data
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder

from feedline._frontends.torch.loading import parcels
from feedline.torch import DataLoader

SMALL = v1.Compose([v1.CenterCrop(80), v1.ToTensor()])


def test_a_worker_finds_the_users_dataset_in_its_info(paths):
    def start(number):
        data.get_worker_info().dataset.worker = number

    def get(self, index):
        info = data.get_worker_info()
        return SMALL(self.open(index)), self.worker, info.dataset is self, info.seed

    assert_loads_alike(Own(paths, get), num_workers=2, worker_init_fn=start)


def test_workers_that_are_spawned(folder):
    dataset = ImageFolder(folder, SMALL, target_transform=str)
    ours = DataLoader(dataset, 5, num_workers=1, multiprocessing_context="spawn")
    assert_equal(list(ours), list(data.DataLoader(dataset, 5)))


def test_memory_is_used_again_but_not_while_a_view_of_it_is_held(paths):
    dataset = transformed(paths * 12, SMALL)
    wanted = [images for images, _ in data.DataLoader(dataset, 4)]
    held, addresses = {}, set()
    for number, (images, _) in enumerate(DataLoader(dataset, 4, num_workers=1)):
        assert images.equal(wanted[number])
        addresses.add(images.data_ptr())
        if number % 10 == 1:
            held[number] = images[2].numpy()
    assert len(addresses) <= len(held) + 6
    assert all((image == wanted[number][2].numpy()).all() for number, image in held.items())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_that_drops_a_batch_does_not_free_it(paths):
    batches = iter(DataLoader(transformed(paths * 4, SMALL), 4, num_workers=1))
    next(batches)
    images, _ = next(batches)
    wanted = images.clone()
    if not (child := os.fork()):
        del images
        os._exit(0)
    os.waitpid(child, 0)
    for _ in batches:
        pass
    assert images.equal(wanted)


def test_segments_are_let_go_with_their_iterator(paths):
    before = set(parcels._mapped)
    batches = iter(DataLoader(transformed(paths, SMALL), 4, num_workers=1))
    next(batches)
    (channel,) = set(parcels._mapped) - before
    assert parcels._mapped[channel]
    del batches
    assert channel not in parcels._mapped


@pytest.mark.filterwarnings("ignore:Sparse invariant checks")
def test_whatever_a_collate_function_returns_arrives(paths):
    def collate(samples):
        images = torch.stack([image for image, _ in samples])
        first, lean = samples[0][0], images.contiguous(memory_format=torch.channels_last)
        odd = images.bfloat16(), first.to_sparse(), first.clone().requires_grad_()
        return (
            images,
            lean,
            first.permute(1, 2, 0),
            images[:, 0],
            first[:0],
            first.sum(),
            odd,
            "text",
        )

    loader = assert_loads_alike(transformed(paths, SMALL), collate_fn=collate, num_workers=1)
    _, lean, *_, (_, _, learned), _ = next(iter(loader))
    assert lean.is_contiguous(memory_format=torch.channels_last) and learned.requires_grad


def test_batches_out_of_order_are_all_there(paths):
    loader = DataLoader(transformed(paths, SMALL), 4, num_workers=2, in_order=False)
    assert sorted(torch.cat([numbers for _, numbers in loader]).tolist()) == list(range(len(paths)))


def test_a_device_gets_every_tensor(paths, folder):
    for dataset in transformed(paths, SMALL), ImageFolder(folder, SMALL):
        for workers in (0, 1):
            batches = list(DataLoader(dataset, 7, num_workers=workers, device="meta"))
            assert [[each.is_meta for each in batch] for batch in batches] == [[True, True]] * 2
