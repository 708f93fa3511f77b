"""`feedline.torch.DataLoader(device="cuda")`, beside PyTorch's loader on the CPU."""

import pytest
import torch
from loader_kit import assert_equal, transformed, write_folder
from pretend_torch import torch_on_stand_in
from torch.utils import data
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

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
def test_a_known_dataset_is_decoded_and_resized_on_the_gpu(tmp_path, workers, counts, moved):
    write_folder(tmp_path)
    dataset = ImageFolder(tmp_path, EVALUATION)
    batches = loaded(dataset, num_workers=workers)
    assert counts["decode_chunks"] >= 3 and counts["resize_whole_bytes"] == 3
    assert_equal(batches, list(data.DataLoader(dataset, 5)))
    assert all(any(labels is each for each in moved) for _, labels in batches)


@pytest.mark.parametrize(
    "steps",
    [
        [v1.Resize((31, 300), v1.InterpolationMode.BICUBIC), v1.RandomHorizontalFlip(1)],
        [v1.Resize((300, 17), v1.InterpolationMode.LANCZOS), v1.CenterCrop((40, 30))],
        [v1.Grayscale(), v1.Resize((50, 60), v1.InterpolationMode.NEAREST)],
        [v1.CenterCrop(90), v1.Resize((90, 45), v1.InterpolationMode.BOX)],
        [v2.ToImage(), v2.Resize((33, 47), antialias=False), v2.ToPILImage()],
        [v1.Resize((30, 30)), v1.ColorJitter(hue=(0.2, 0.2)), v1.Resize(41)],
    ],
)
def test_a_dataset_of_the_users_gets_torchvisions_bytes(tmp_path, steps, counts, moved):
    dataset = transformed(write_folder(tmp_path), v1.Compose([*steps, v1.PILToTensor()]))
    assert_equal(loaded(dataset), list(data.DataLoader(dataset, 5)))
    resizes = sum(isinstance(step, v1.Resize | v2.Resize) for step in steps)
    assert counts["resize_whole_bytes"] == 3 * resizes


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_the_batches_of_worker_processes_are_sent_to_the_gpu(tmp_path, counts, moved):
    dataset = transformed(write_folder(tmp_path), EVALUATION)
    batches = loaded(dataset, num_workers=1)
    assert_equal(batches, list(data.DataLoader(dataset, 5)))
    assert len(moved) == 6 and not counts


@pytest.mark.parametrize("is_known", [False, True])
def test_a_damaged_file_is_an_error_that_names_it(tmp_path, is_known, moved):
    paths = write_folder(tmp_path)
    paths[7].write_bytes(paths[7].read_bytes()[:3000])
    dataset = ImageFolder(tmp_path, EVALUATION) if is_known else transformed(paths, EVALUATION)
    with pytest.raises(OSError, match=paths[7].name):
        loaded(dataset)
