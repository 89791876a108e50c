"""Fails once after two epochs, and then goes on from its own folder."""

import os
import sys
from pathlib import Path

from tensorboardX import SummaryWriter

trained = Path(os.environ["TUNEMQ_TRIAL_DIR"], "trained")
start = int(trained.read_text()) if trained.exists() else 0
with SummaryWriter("runs") as writer:
    for epoch in range(start, start + 2):
        step = {"from_zero": epoch, "from_one": epoch + 1, "no_step": None}[sys.argv[1]]
        writer.add_scalar("val_loss", epoch, step)
        trained.write_text(str(epoch + 1))
sys.exit(1 if start == 0 else 0)
