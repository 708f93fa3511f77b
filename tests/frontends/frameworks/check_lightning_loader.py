"""A run that Lightning resumes goes on as the unbroken one did, from wherever it was saved."""

import json
import sys

import lightning
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from numbered import numbers
from support import pipeline
from two_ranks import run_ranks

from feedline import fn
from feedline.plugin.pytorch import Loader


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))
        self.trained, self.validated = [], []

    def training_step(self, batch, index):
        self.trained.append([self.current_epoch, *(values.tolist() for values in batch)])
        return (self.weight - 1) ** 2

    def validation_step(self, batch, index):
        if not self.trainer.sanity_checking:
            self.validated += batch[0].tolist()

    def predict_step(self, batch):
        return batch[0]

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def loader(count, batch_size, train):
    pipe = pipeline(lambda: (numbers(count), fn.random.uniform()), batch_size, seed=None)
    return Loader(pipe, train=train)


def trainer(folder, **options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    return lightning.Trainer(accelerator="cpu", default_root_dir=folder, **quiet, **options)


def fit(folder, validates=True, checkpoint=None, batch_size=4, **options):
    model, loaders = Recorder(), [loader(16, batch_size, True)] + validates * [loader(13, 2, False)]
    if options.pop("looks", False):
        next(iter(loaders[0]))
    trainer(folder, max_epochs=3, **options).fit(model, *loaders, ckpt_path=checkpoint)
    return model


@pytest.mark.parametrize("validates", [False, True])
@pytest.mark.parametrize(
    ("saving", "options"),
    [
        ({}, {}),
        ({"save_on_train_epoch_end": False}, {}),
        ({"every_n_train_steps": 1}, {}),
        ({}, {"val_check_interval": 2}),
        ({}, {"limit_train_batches": 3}),
        ({"every_n_train_steps": 1}, {"limit_train_batches": 3}),
        ({"every_n_train_steps": 1}, {"reload_dataloaders_every_n_epochs": 1}),
    ],
    ids=str,
)
def test_resuming_from_every_checkpoint(tmp_path, saving, options, validates):
    saver = ModelCheckpoint(tmp_path / "saved", "{step}", save_top_k=-1, **saving)
    whole = fit(tmp_path, validates, callbacks=[saver], **options)
    assert len({str(step[1:]) for step in whole.trained}) == len(whole.trained)
    for path in sorted(tmp_path.glob("saved/*")):
        done = int(path.stem.removeprefix("step="))
        resumed = fit(tmp_path, validates, path, enable_checkpointing=False, **options)
        assert resumed.trained == whole.trained[done:], path.name


def test_a_checkpoint_of_the_step_that_a_run_stopped_at(tmp_path):
    saver = ModelCheckpoint(tmp_path, "stop", every_n_train_steps=6)
    resumed = fit(tmp_path, max_steps=6, callbacks=[saver]).trained
    resumed += fit(tmp_path, checkpoint=tmp_path / "stop.ckpt").trained
    assert resumed == fit(tmp_path).trained


def test_neither_the_sanity_check_nor_a_look_costs_a_sample(tmp_path):
    model = fit(tmp_path, looks=True)
    assert model.validated == list(range(13)) * 3
    assert model.trained == fit(tmp_path).trained
    predicted = trainer(tmp_path).predict(model, loader(13, 2, False))
    assert torch.cat(predicted).tolist() == list(range(13))


def test_two_ranks_under_slurm_resume_what_one_began(tmp_path):
    saver = ModelCheckpoint(tmp_path, "{step}", save_top_k=-1, every_n_train_steps=6)
    whole = fit(tmp_path, callbacks=[saver])
    job = {"SLURM_NTASKS": "2", "SLURM_NTASKS_PER_NODE": "2", "SLURM_JOB_NAME": "test"}
    job |= {"SLURM_JOB_ID": "1", "SLURM_NODEID": "0", "SLURM_NODELIST": "127.0.0.1"}
    ranks = run_ranks(__file__, tmp_path, job, ["SLURM_PROCID", "SLURM_LOCALID"])
    steps = zip(*(trained for trained, _ in ranks), strict=True)
    assert [[a[0], a[1] + b[1], a[2] + b[2]] for a, b in steps] == whole.trained[6:]
    assert sorted(ranks[0][1] + ranks[1][1]) == sorted(list(range(13)) * 2)


if __name__ == "__main__":
    from two_ranks import meet_in_a_file

    strategy = lightning.pytorch.strategies.DDPStrategy()
    options = {"devices": 2, "strategy": strategy, "enable_checkpointing": False}
    model, loaders = Recorder(), (loader(16, 2, True), loader(13, 2, False))
    meet_in_a_file("SLURM_PROCID")  # after the loaders are made, as Lightning itself would
    trainer(".", max_epochs=3, **options).fit(model, *loaders, ckpt_path="step=6.ckpt")
    json.dump([model.trained, model.validated], sys.stdout)
