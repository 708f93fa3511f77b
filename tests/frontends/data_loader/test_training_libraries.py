"""Hugging Face's datasets, and the libraries that take a loader and make another of it."""

import pytest
import torch
from loader_kit import COUNT, assert_equal, assert_loads_alike, is_all_fused, transformed
from PIL import Image
from support import encode, photo
from torch.utils import data
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder

from feedline.torch import DataLoader

SMALL = v1.Compose([v1.Resize((8, 8)), v1.ToTensor()])


def table_of(cells, mode=None):
    datasets = pytest.importorskip("datasets")
    table = datasets.Dataset.from_dict({"image": cells, "label": list(range(len(cells)))})
    return table.cast_column("image", datasets.Image(mode=mode))


def with_pixels(rows):
    pixels = [SMALL(image.convert("RGB")) for image in rows["image"]]
    return {"pixel_values": pixels, "label": rows["label"]}


@pytest.mark.parametrize("workers", [0, 1])
def test_a_hugging_face_dataset_with_an_image_column(paths, workers, pillow_decodes):
    cells = [{"bytes": path.read_bytes(), "path": None} for path in paths[:7]]
    cells += [{"bytes": None, "path": str(path)} for path in paths[7:]]
    dataset = data.Subset(table_of(cells).with_transform(with_pixels), range(COUNT))
    assert is_all_fused(assert_loads_alike(dataset, shuffle=True, num_workers=workers))
    pillow_decodes.clear()
    list(DataLoader(dataset, 7))
    assert len(pillow_decodes) == 1


@pytest.mark.parametrize("mode", [None, "RGB", "L", "RGBA"])
def test_hugging_face_turns_pictures_upright_and_converts_them(mode):
    turned = Image.Exif()
    turned[0x0112] = 6
    options = {}, {"exif": turned}, {"kind": "PNG"}, {"kind": "PNG", "exif": turned}
    cells = [{"bytes": encode(photo(200, 240), **each), "path": None} for each in options * 3]
    table = table_of(cells, mode)
    assert_loads_alike(table.with_transform(with_pixels), batch_size=6)
    assert_loads_alike(table, collate_fn=lambda rows: [row["image"].copy() for row in rows])


@pytest.mark.filterwarnings("ignore")  # its advice, and its own use of what PyTorch has deprecated
def test_lightning_gives_it_a_sampler_and_it_stays_ours(paths):
    lightning = pytest.importorskip("lightning")
    seen = []

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(1))

        def train_dataloader(self):
            return DataLoader(transformed(paths, SMALL), 5, True, num_workers=1)

        def training_step(self, batch, _):
            assert type(self.trainer.train_dataloader) is DataLoader
            seen.extend(batch[1].tolist())
            return (batch[0] * self.weight).mean()

        def predict_step(self, batch, _):
            return batch[0]

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(accelerator="cpu", max_epochs=2, **quiet)
    trainer.fit(Model())
    assert sorted(seen) == sorted([*range(COUNT)] * 2)
    dataset = ImageFolder(paths[0].parents[1], SMALL)  # to predict, it makes the loader again
    predicted = trainer.predict(Model(), DataLoader(dataset, 5, num_workers=1, device="cpu"))
    assert type(trainer.predict_dataloaders) is DataLoader
    assert_equal(predicted, [images for images, _ in data.DataLoader(dataset, 5)])


@pytest.mark.parametrize("workers", [0, 1])
def test_accelerate_shards_it_and_it_stays_fused(folder, workers, pillow_decodes):
    preparing = pytest.importorskip("accelerate.data_loader")
    pytest.importorskip("accelerate").PartialState(cpu=True)

    def prepared(kind):
        loader = kind(ImageFolder(folder, SMALL), 3, num_workers=workers)
        loader = preparing.prepare_data_loader(loader, num_processes=2, process_index=1)
        return loader, preparing.skip_first_batches(loader, 1)

    ours, theirs = prepared(DataLoader), prepared(data.DataLoader)
    batches = list(map(list, ours))
    assert not pillow_decodes and is_all_fused(ours[1])
    assert_equal(batches, list(map(list, theirs)))
    assert type(theirs[0].base_dataloader) is data.DataLoader


def test_hugging_faces_trainer(paths, tmp_path, pillow_decodes):
    transformers = pytest.importorskip("transformers")
    seen = []

    class Model(torch.nn.Linear):
        def forward(self, pixel_values, label):
            seen.extend(label.tolist())
            return {"loss": super().forward(pixel_values).mean()}

    class Trainer(transformers.Trainer):
        def get_train_dataloader(self):
            return self.accelerator.prepare(DataLoader(self.train_dataset, 7, shuffle=True))

    settings = transformers.TrainingArguments(
        tmp_path, num_train_epochs=1, save_strategy="no", use_cpu=True, disable_tqdm=True
    )
    dataset = table_of(list(map(str, paths))).with_transform(with_pixels)
    Trainer(Model(8, 1), settings, train_dataset=dataset).train()
    assert sorted(seen) == [*range(COUNT)] and len(pillow_decodes) == 1
