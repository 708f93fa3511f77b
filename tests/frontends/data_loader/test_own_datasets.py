"""Datasets whose own `__getitem__` runs, and whatever they may do with an image or a result."""

import dataclasses
import io
import os
import pickle
import random

import numpy as np
import pytest
import torch
import torchvision
from loader_kit import (
    COUNT,
    Own,
    assert_equal,
    assert_loads_alike,
    is_all_fused,
    transformed,
    write_folder,
)
from PIL import Image, ImageDraw, ImageOps
from support import encode, photo
from torch.utils import data
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import v2

from feedline._frontends.torch.deferring import recorder
from feedline.torch import DataLoader, open_image

CROP = v1.Compose([v1.Resize(100), v1.CenterCrop(80)])  # 80 x 80 floats are shared, not sent
SMALL = v1.Compose([CROP, v1.ToTensor()])
RANDOM = v1.Compose([v1.RandomCrop(32), v1.RandomHorizontalFlip(), v1.PILToTensor()])


def count_pillows_decodes(dataset, pillow_decodes, **options):
    pillow_decodes.clear()
    list(DataLoader(dataset, 7, **options))
    return len(pillow_decodes)


@pytest.mark.parametrize("workers", [0, 2])
def test_a_dataset_that_opens_files(paths, workers, pillow_decodes):
    def get(self, index):
        return {"image": SMALL(self.open(index)).float(), "score": index / 7, "name": f"n{index}"}

    dataset = Own(paths, get)
    assert is_all_fused(assert_loads_alike(dataset, epochs=2, shuffle=True, num_workers=workers))
    assert count_pillows_decodes(dataset, pillow_decodes) == 1


def with_block(path):
    with open_image(path) as image:
        return image.convert("RGB")


def from_a_file_that_is_then_closed(path):
    with open(path, "rb") as file:
        return open_image(file).convert("RGB")


def from_a_file_that_is_then_written_over(path):
    (passing := path.parents[1] / "download").write_bytes(path.read_bytes())
    return open_image(passing).convert("RGB")


@pytest.mark.parametrize(
    "opener",
    [
        open_image,
        with_block,
        from_a_file_that_is_then_closed,
        from_a_file_that_is_then_written_over,
        lambda path: open_image(io.BytesIO(path.read_bytes())),
        lambda path: open_image(os.fsencode(path)).convert("L"),
    ],
)
def test_ways_to_open_a_file(paths, opener, pillow_decodes):
    dataset = Own(paths, lambda self, index: SMALL(opener(paths[index])))
    assert_loads_alike(dataset)
    assert count_pillows_decodes(dataset, pillow_decodes) == 1


def test_outside_a_loader_it_is_pillows_open(paths):
    with open_image(paths[0]) as ours, Image.open(paths[0]) as theirs:
        assert_equal(ours, theirs)


def test_files_of_every_kind_are_read_as_pillow_reads_them(tmp_path):
    picture, turned = Image.fromarray(photo(200, 240)), Image.Exif()
    turned[0x0112] = 6
    picture.save(tmp_path / "turned.jpg", exif=turned)
    kinds = "CMYK.jpg", "L.jpg", "P.png", "RGBA.png", "LA.png", "1.png", "RGB.webp", "P.gif"
    for name in kinds:
        picture.convert(name.partition(".")[0]).save(tmp_path / name)
    Image.fromarray(photo(200, 240)[..., 0] * np.uint16(3)).save(tmp_path / "deep.png")
    files = sorted(tmp_path.iterdir()) * 2
    for mode in ("RGB", "L", None):

        def get(self, index, mode=mode):
            with open_image(files[index]) as image:
                return SMALL(image.convert(mode) if mode else image)

        assert_loads_alike(Own(files, get), batch_size=10, collate_fn=list)


@pytest.mark.parametrize(
    "look",
    [
        lambda image: (image.size, image.width, image.mode, isinstance(image, Image.Image)),
        lambda image: (image.format, image.info, image.getpixel((3, 4))),
        lambda image: np.asarray(image).sum(),
        lambda image: ImageDraw.Draw(image).line([0, 0, 200, 200], width=9),
        lambda image: image.thumbnail((150, 150)),
        lambda image: ImageOps.exif_transpose(image),
        lambda image: pickle.loads(pickle.dumps(image)),
        lambda image: image.convert("L").convert("RGB"),
        lambda image: image == image.copy(),
        lambda image: image,
    ],
)
@pytest.mark.parametrize("source", ["file", "array", "result"])
def test_a_dataset_may_do_anything_with_its_image(paths, look, source):
    def get(self, index):
        image = Image.fromarray(photo(200, 200, index)) if source == "array" else self.open(index)
        image = CROP(image) if source == "result" else image
        return look(image) if index % 3 == 2 else None, SMALL(image)

    assert_loads_alike(Own(paths[:9], get), batch_size=9, collate_fn=list)


def written_to(tensor):
    tensor[0] = 1
    return tensor


@pytest.mark.parametrize(
    "use",
    [
        lambda x: x * 0.5 + x.mean(),
        lambda x: (x.shape, x.dtype, len(x), isinstance(x, torch.Tensor)),
        lambda x: torch.cat([x, x]),
        lambda x: torch.from_numpy(np.array(x.numpy())),
        lambda x: torch.as_tensor(x, dtype=torch.float64),
        lambda x: torch.Tensor(x),
        lambda x: x.as_subclass(tv_tensors.Image),
        lambda x: torchvision.transforms.v2.functional.hflip(x),
        lambda x: pickle.loads(pickle.dumps(x)),
        written_to,
    ],
)
@pytest.mark.parametrize("is_alone", [False, True])
def test_a_dataset_may_compute_on_its_result(paths, use, is_alone, monkeypatch):
    monkeypatch.setattr(recorder, "_PLANNING", 10_000 if is_alone else 150_000)

    def get(self, index):
        result = SMALL(self.open(index))
        return use(result), result.clone()

    loader = assert_loads_alike(Own(paths[:8], get), collate_fn=list)
    assert "computes on it" in loader.explain() and is_all_fused(loader) == is_alone


def test_a_large_file_is_fused_even_if_the_result_is_wanted_at_once(tmp_path, pillow_decodes):
    paths = [tmp_path / f"{number}.jpg" for number in range(6)]
    for number, path in enumerate(paths):
        path.write_bytes(encode(photo(500, 600, number))[: 9000 if number == 4 else None])

    def get(self, index):
        try:
            result = SMALL(image := self.open(index)) / 2
        except OSError:
            return self[0]
        return (result, image.getbbox()) if self.looks else result

    assert_loads_alike(Own(paths, get, looks=False), num_workers=1)
    assert count_pillows_decodes(Own(paths[:4], get, looks=False), pillow_decodes) == 1
    assert "another way" in assert_loads_alike(Own(paths, get, looks=True)).explain()


def test_an_array_or_a_tensor_may_be_written_to_after_the_call(paths):
    array, mask, both = (
        photo(100, 100),
        torch.zeros(100, 100),
        v2.Compose([v2.Pad(1), v2.ToImage()]),
    )

    def get(self, index):
        array[0], mask[0] = index, index
        return both(Image.fromarray(array), tv_tensors.Mask(mask))

    assert is_all_fused(assert_loads_alike(Own(paths, get), batch_size=7))


def test_a_transform_that_writes_to_its_input_does_so(paths):
    normalize = v1.Normalize(0.5, 2, inplace=True)

    def get(self, index):
        normalize(tensor := torch.full((3, 200, 200), float(index)))
        return tensor

    assert "inplace" in assert_loads_alike(Own(paths, get)).explain()


def test_transforms_that_are_called_in_turn_are_one_chain(paths, pillow_decodes):
    finish, normalize = v1.ToTensor(), v1.Normalize(0.4, 0.2)
    first = v1.Compose([lambda image: image.convert("RGB"), CROP, lambda i: i.convert("RGB")])
    dataset = Own(paths, lambda self, index: normalize(finish(first(self.open(index)))))
    assert_loads_alike(dataset)
    assert count_pillows_decodes(dataset, pillow_decodes) == 1


@pytest.mark.parametrize("looks", [False, True])
def test_views_of_one_random_crop_agree(paths, looks):
    crop, flip = v1.RandomResizedCrop(90), v1.RandomHorizontalFlip(1)
    plain, flipped = v1.PILToTensor(), v1.Compose([flip, v1.PILToTensor()])

    def get(self, index):
        image = crop(self.open(index))
        views = plain(image), flipped(image), flipped(image)
        if looks and index == 9:
            image.paste(0, (0, 0, 50, 50))
        return views

    for one, other, third in DataLoader(Own(paths, get), 7):
        assert one.flip(-1).equal(other) and other.equal(third)


@pytest.mark.parametrize("workers", [0, 1])
def test_views_in_a_callable_of_the_users(paths, workers, pillow_decodes):
    large = v1.Compose([v1.Resize((90, 90)), v1.ToTensor()])
    dataset = transformed(paths, lambda image: [each(image) for each in (large, large, SMALL)])
    assert is_all_fused(assert_loads_alike(dataset, num_workers=workers))
    assert count_pillows_decodes(dataset, pillow_decodes) == 2
    *_, ((one, other), _) = DataLoader(transformed(paths, lambda i: [RANDOM(i), RANDOM(i)]), 7)
    assert not any(map(torch.equal, one, other))


def test_a_batch_is_not_copied_to_be_collated(paths, monkeypatch):
    batches = iter(DataLoader(transformed(paths, lambda image: [SMALL(image), SMALL(image)]), 7))
    next(batches)
    monkeypatch.setattr(torch, "stack", None)
    assert next(batches)[0][1].shape == (7, 3, 80, 80)


@pytest.mark.parametrize("workers", [0, 1])
def test_a_result_that_a_sample_has_twice_gives_two_tensors(paths, workers):
    dataset = Own(paths, lambda self, index: [SMALL(self.open(index))] * 2)
    *_, (one, other) = DataLoader(dataset, 7, num_workers=workers)
    assert one.equal(other) and not one.add_(1).equal(other)


@dataclasses.dataclass
class Scene:
    image: object
    target: object


@pytest.mark.parametrize("workers", [0, 2])
def test_masks_and_boxes_come_back_with_their_types(paths, workers):
    steps = [v2.CenterCrop(150), v2.RandomHorizontalFlip(1), v2.SanitizeBoundingBoxes()]
    transform = v2.Compose([*steps, v2.ToImage()])

    def get(self, index):
        image = self.open(index)
        rows, size = [[0.0, 0, 9, 9], *[[60, 50, 90 + index, 120]] * (1 + index % 3)], image.size
        boxes = tv_tensors.BoundingBoxes(rows, format="XYXY", canvas_size=size[::-1])
        target = {"boxes": boxes, "labels": torch.arange(len(rows)), "id": index}
        target["mask"] = tv_tensors.Mask(photo(*size[::-1], index)[..., 0])
        image, target = transform(image, target)
        assert isinstance(target["boxes"], tv_tensors.BoundingBoxes) and target["id"] == index
        return Scene(image, target)

    def collate(scenes):
        return [vars(scene) for scene in scenes]

    assert is_all_fused(
        assert_loads_alike(Own(paths, get), collate_fn=collate, num_workers=workers)
    )


def by_seed(index):
    torch.manual_seed(index)
    return lambda: torch.manual_seed(index)


def by_state(_index):
    state = torch.get_rng_state()
    return lambda: torch.set_rng_state(state)


def by_generator(index):
    torch.default_generator.manual_seed(100 + index)
    return lambda: torch.default_generator.manual_seed(100 + index)


@pytest.mark.parametrize("save", [by_seed, by_state, by_generator])
def test_a_dataset_that_reseeds_gets_pytorchs_very_draws(paths, save):
    def get(self, index):
        restore, image = save(index), self.open(index)
        first = RANDOM(image)
        restore()
        return first, RANDOM(image.convert("P"))

    assert "seeds or saves" in assert_loads_alike(Own(paths, get)).explain()


def test_the_datasets_own_draws_are_as_they_would_be(paths):
    def get(self, index):
        return SMALL(self.open(index)), torch.rand(1), random.random(), np.random.rand()

    assert is_all_fused(assert_loads_alike(Own(paths, get), num_workers=2))


@pytest.mark.parametrize("transform", [SMALL, lambda image: image], ids=["fused", "untouched"])
def test_a_dataset_catches_its_own_errors(tmp_path, transform, pillow_decodes):
    paths = write_folder(tmp_path)
    paths[3].write_bytes(paths[3].read_bytes()[:3000])
    paths[4].write_bytes(paths[4].read_bytes()[:9])
    paths[9].unlink()

    def get(self, index):
        try:
            image = self.open(index)
        except OSError as error:
            return type(error).__name__, self[index + 1]
        return transform(image)

    assert_loads_alike(Own(paths, get), batch_size=7, collate_fn=list)
    if transform is SMALL:  # only the samples that failed are made again
        assert count_pillows_decodes(Own(paths, get), pillow_decodes, collate_fn=list) < 7


@pytest.mark.parametrize("workers", [0, 1])
def test_an_error_names_the_file(tmp_path, workers):
    paths = write_folder(tmp_path)
    paths[3].write_bytes(paths[3].read_bytes()[:3000])
    dataset = Own(paths, lambda self, index: SMALL(with_block(paths[index])))
    with pytest.raises(OSError, match=f"truncated.*{paths[3].name}"):
        list(DataLoader(dataset, 7, num_workers=workers))


@pytest.mark.parametrize("restores", [False, True])
def test_a_transform_that_is_changed_for_each_sample(paths, restores):
    transform = v1.Compose([v1.CenterCrop(50), v1.ToTensor()])

    def get(self, index):
        transform.transforms[0].size = [20 + index // 4] * 2
        result = transform(self.open(index))
        if restores:
            transform.transforms[0].size = 50, 50
        return result

    assert_loads_alike(Own(paths, get), batch_size=7, collate_fn=list)


def test_a_transform_that_is_changed_between_batches_is_still_fused(paths, pillow_decodes):
    transform = v1.Compose([v1.CenterCrop(50), v1.ToTensor()])
    batches = iter(DataLoader(transformed(paths, transform), 7))
    next(batches)
    transform.transforms[0].size = 20, 20
    assert next(batches)[0].shape == (7, 3, 20, 20) and len(pillow_decodes) == 2


def test_a_transform_that_is_made_for_each_sample(paths):
    dataset = Own(paths, lambda self, index: v1.Resize(20 + index)(self.open(index)))
    assert "made anew" in assert_loads_alike(dataset, collate_fn=list).explain()


def test_an_unknown_step_runs_when_the_dataset_calls_it(paths):
    def get(self, index):
        self.now = index
        return self.transform(self.open(index))

    dataset = Own(paths, get)
    dataset.transform = v1.Compose([SMALL, lambda tensor: tensor + dataset.now])
    assert_loads_alike(dataset)


@pytest.mark.parametrize(("workers", "collate"), [(0, None), (1, None), (1, list)])
def test_results_that_a_dataset_keeps_stay_as_they_are(paths, workers, collate):
    def get(self, index):
        if index not in self.kept:
            self.kept[index] = SMALL(self.open(index))
        assert type(self.kept[index]) is torch.Tensor or index == max(self.kept)
        return self.kept[index]

    options = {"num_workers": workers, "persistent_workers": workers > 0, "collate_fn": collate}
    loader = DataLoader(Own(paths, get, kept={}), 7, **options)
    for batch in loader:
        for tensor in batch:
            tensor.zero_()
    assert_equal(list(loader), list(data.DataLoader(Own(paths, get, kept={}), 7, **options)))


def test_nothing_of_the_users_or_of_a_library_is_left_changed(paths):
    def get(self, index):
        self.count += 1
        return self.transform(self.open(index))

    def state():
        owners = v1.Compose, v1.Resize, v2.Transform, Image, random, torch.random, SMALL, CROP
        return [dict(vars(owner)) for owner in owners]

    dataset, before = Own(paths, get, transform=SMALL, count=0), state()
    list(DataLoader(dataset, 7))
    assert state() == before and dataset.transform is SMALL and dataset.count == COUNT


def test_explain_leaves_the_generators_as_they_were(paths):
    generator = torch.Generator().manual_seed(0)
    loader = DataLoader(transformed(paths, RANDOM), 7, True, generator=generator)
    before = torch.get_rng_state(), generator.get_state()
    assert is_all_fused(loader)
    assert_equal((torch.get_rng_state(), generator.get_state()), before)


def test_indices_that_are_not_numbers(paths):
    by_name = {path.name: path for path in paths}
    assert is_all_fused(assert_loads_alike(transformed(by_name, SMALL), sampler=list(by_name)))


def test_an_unknown_torchvision_is_left_to_itself(paths, monkeypatch, pillow_decodes):
    monkeypatch.setattr(torchvision, "__version__", "9.0.0")
    for dataset in (
        transformed(paths, SMALL),
        torchvision.datasets.ImageFolder(paths[0].parents[1], SMALL),
    ):
        assert "  fused" not in assert_loads_alike(dataset).explain()
        assert count_pillows_decodes(dataset, pillow_decodes) == COUNT


def test_in_inference_mode(paths):
    dataset = Own(
        paths,
        lambda self, index: SMALL(self.open(index)) * 2 if index > 9 else SMALL(self.open(index)),
    )
    with torch.inference_mode():
        assert_loads_alike(dataset)
        assert_loads_alike(dataset, collate_fn=list)


class Stream(data.IterableDataset):
    def __init__(self, paths):
        self.paths = paths

    def __iter__(self):
        worker = data.get_worker_info()
        for path in self.paths[worker.id :: worker.num_workers]:
            yield {"image": RANDOM(with_block(path)), "name": path.name}


def test_iterable_datasets_and_those_with_no_images(paths):
    assert "iterable" in assert_loads_alike(Stream(paths), num_workers=2).explain()
    numbers = data.TensorDataset(torch.arange(80).view(40, 2), torch.arange(40))
    for dataset in (
        numbers,
        data.Subset(numbers, [3, 1]),
        Own(paths, lambda _, i: {"text": "a" * i}),
    ):
        assert "Nothing is fused" in assert_loads_alike(dataset, batch_size=2).explain()
    assert list(DataLoader([])) == []
