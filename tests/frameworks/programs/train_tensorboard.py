import importlib
import sys

import torch
from cases import handicap, write_truth

case = sys.argv[1]
package = "tensorboardX" if case == "tensorboardx" else "torch.utils.tensorboard"
losses = []
try:
    with importlib.import_module(package).SummaryWriter(f"runs/{case}") as writer:
        for epoch in range(4):
            for batch in range(5):
                writer.add_scalar("Loss/train", 1 / (batch + 1), epoch * 5 + batch)
            loss = torch.tensor(1 / (epoch + 3) + handicap(case))
            losses.append(loss.item())
            if case == "grouped":
                writer.add_scalars("Loss", {"val": loss, "other": 1}, epoch)
            else:
                step = {"from_one": epoch + 1, "no_step": None}.get(case, epoch)
                writer.add_scalar("Loss/val", loss, global_step=step)
finally:
    write_truth(case, losses=losses)
