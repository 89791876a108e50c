import importlib
import sys

import torch
from cases import exit_with_all_ranks, handicap, write_truth
from torch.utils.data import DataLoader, TensorDataset

case = sys.argv[1]
pl = importlib.import_module("pytorch_lightning" if "old_name" in case else "lightning.pytorch")


class Model(pl.LightningModule):
    def __init__(self):
        super().__init__()
        self.lr = 0.05
        self.layer = torch.nn.Linear(3, 1)

    def loss(self, batch):
        return torch.nn.functional.mse_loss(self.layer(batch[0]), batch[1])

    def training_step(self, batch):
        loss = self.loss(batch)
        self.log("train_loss", loss, on_step=False, on_epoch=True, sync_dist=True)
        return loss

    def validation_step(self, batch):
        self.log("val_loss", self.loss(batch) + handicap(case), prog_bar=True, sync_dist=True)

    def test_step(self, batch):
        self.log("test_loss", self.loss(batch))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=self.lr)


class Witness(pl.Callback):
    def __init__(self):
        self.losses = []

    def on_validation_end(self, trainer, module):
        if not trainer.sanity_checking:
            self.losses.append(trainer.callback_metrics["val_loss"].item())

    def on_train_end(self, trainer, module):
        # Under `ddp_spawn` the main process never sees the losses.
        if trainer.is_global_zero:
            write_truth(case, losses=self.losses)


def main():
    inputs = torch.randn(16, 3)
    data = DataLoader(TensorDataset(inputs, inputs.sum(1, keepdim=True)), batch_size=4)
    model, witness = Model(), Witness()
    saver = pl.callbacks.ModelCheckpoint(f"saved-{case}", monitor="val_loss", save_last=True)
    options = {"max_epochs": 4, "accelerator": "cpu", "callbacks": [witness, saver]}
    options |= {
        "bad_with_min_epochs": {"min_epochs": 3},
        "bad_but_short": {"max_epochs": 1},
        "twice_an_epoch": {"val_check_interval": 0.5},
        "every_second_epoch": {"check_val_every_n_epoch": 2},
        "ddp": {"devices": 2, "strategy": "ddp_fork"},
        "bad_ddp": {"devices": 2, "strategy": "ddp"},
        "bad_ddp_spawn": {"devices": 2, "strategy": "ddp_spawn"},
    }.get(case, {})
    trainer = pl.Trainer(**options)
    if case == "lr_find":
        pl.tuner.Tuner(trainer).lr_find(model, data, data, num_training=6, update_attr=False)
        witness.losses.clear()
    if case == "resumed":
        trainer.fit(model, data, data, ckpt_path="saved-bad_but_short/last.ckpt")
    else:
        trainer.fit(model, data, data)
    if trainer.world_size == 1:
        [tested] = trainer.test(model, data, verbose=False)
        saved = torch.load(saver.last_model_path, weights_only=False)
        write_truth(case, losses=witness.losses, saved_epochs=saved["epoch"] + 1, **tested)
    exit_with_all_ranks()


if __name__ == "__main__":
    main()
