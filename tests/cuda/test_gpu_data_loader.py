"""`feedline.torch.DataLoader(device="cuda")`, beside PyTorch's loader on the CPU."""

import pytest
import torch
from loader_kit import assert_equal, transformed, write_folder
from pretend_torch import torch_on_stand_in
from torch.utils import data
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder

from feedline.torch import DataLoader

EVALUATION = v1.Compose([v1.Resize(40), v1.CenterCrop(32), v1.ToTensor(), v1.Normalize(0.5, 0.2)])


@pytest.fixture
def moved(monkeypatch):
    """The tensors that are sent to the GPU. Here they stay where they are."""
    tensors, to = [], torch.Tensor.to

    def pretend(tensor, *arguments, **options):
        if arguments and arguments[0] == torch.device("cuda"):
            return tensors.append(tensor) or tensor
        return to(tensor, *arguments, **options)

    monkeypatch.setattr(torch.Tensor, "to", pretend)
    return tensors


def loaded(dataset, **options):
    with torch_on_stand_in():
        return list(DataLoader(dataset, 5, device="cuda", **options))


@pytest.mark.parametrize("workers", [0, 1])
def test_a_known_dataset_is_made_on_the_gpu(tmp_path, workers, counts, moved):
    write_folder(tmp_path)
    dataset = ImageFolder(tmp_path, EVALUATION)
    batches = loaded(dataset, num_workers=workers)
    assert_equal(batches, list(data.DataLoader(dataset, 5)))
    assert all(any(labels is each for each in moved) for _, labels in batches)


def test_a_dataset_of_the_users_is_made_on_the_gpu(tmp_path, counts, moved):
    dataset = transformed(write_folder(tmp_path), lambda image: [EVALUATION(image)] * 1)
    assert_equal(loaded(dataset), list(data.DataLoader(dataset, 5)))


@pytest.mark.parametrize("is_known", [False, True])
def test_a_damaged_file_is_an_error_that_names_it(tmp_path, is_known, moved):
    paths = write_folder(tmp_path)
    paths[7].write_bytes(paths[7].read_bytes()[:3000])
    dataset = ImageFolder(tmp_path, EVALUATION) if is_known else transformed(paths, EVALUATION)
    with pytest.raises(OSError, match=paths[7].name):
        loaded(dataset)
