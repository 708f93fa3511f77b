import lightning
import pytest
import torch
from numbered import numbers
from support import pipeline

from feedline.plugin.pytorch import DALIGenericIterator, LastBatchPolicy


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))
        self.trained, self.validated = [], []

    def training_step(self, batch, index):
        self.trained += batch[0]["n"].ravel().tolist()
        return ((self.weight - batch[0]["n"]) ** 2).mean()

    def validation_step(self, batch, index):
        self.validated += batch[0]["n"].ravel().tolist()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def loader(count, auto_reset):
    return DALIGenericIterator(
        pipeline(lambda: numbers(count)),
        ["n"],
        reader_name="Reader",
        auto_reset=auto_reset,
        last_batch_policy=LastBatchPolicy.PARTIAL,
    )


@pytest.mark.parametrize(("auto_reset", "sanity_steps"), [(False, 0), (True, 0), (True, 2)])
def test_every_epoch_sees_every_sample(tmp_path, auto_reset, sanity_steps):
    """The sanity check leaves an epoch half read, and the first validation starts it again."""
    model = Recorder()
    trainer = lightning.Trainer(
        max_epochs=3,
        accelerator="cpu",
        num_sanity_val_steps=sanity_steps,
        default_root_dir=tmp_path,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
    )
    trainer.fit(model, loader(5, auto_reset), loader(7, auto_reset))
    assert model.trained == list(range(5)) * 3
    assert model.validated == list(range(2 * sanity_steps)) + list(range(7)) * 3
    assert model.weight > 1
