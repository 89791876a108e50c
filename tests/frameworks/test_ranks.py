"""Lightning's DDP across the workers of a trial, with Gloo on CPUs."""

import shutil
from pathlib import Path

import pytest

# Seconds for one experiment. The first to import a package also compiles it.
TIMEOUT = 900

# Each rank learns from its own data, so the weights agree only if the gradients were shared.
TRAIN = """
    import sys

    import lightning as L
    import torch
    from cases import exit_with_all_ranks

    class Model(L.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.zeros(()))

        def training_step(self, batch, index):
            return -self.weight * (self.global_rank + 1)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=1)

        def on_train_end(self):
            assert self.trainer.world_size == 2
            print(f"gain={self.weight.item()}")

    trainer = L.Trainer(
        accelerator="cpu", strategy="ddp", devices=int(sys.argv[1]), num_nodes=int(sys.argv[2]),
        max_steps=1, barebones=True,
    )
    trainer.fit(Model(), torch.utils.data.DataLoader(range(2)))
    exit_with_all_ranks()
"""
MEAN_GRADIENT = (1 + 2) / 2

SLURM_JOB = {
    "SLURM_JOB_ID": "7",
    "SLURM_JOB_NAME": "search",
    "SLURM_NODELIST": "localhost",
    "SLURM_NTASKS": "4",
    "SLURM_PROCID": "3",
    "SLURM_LOCALID": "3",
    "SLURM_NODEID": "0",
}


def spec(tunemq, devices, nodes, **keys):
    tunemq.write("train.py", TRAIN)
    shutil.copy(Path(__file__).parent / "programs/cases.py", tunemq.path)
    return {
        "command": f"python3 train.py {devices} {nodes}",
        "maximize": "gain",
        "trials": 1,
    } | keys


@pytest.mark.parametrize(
    ("devices", "keys"),
    [(1, {"workers": 2, "resources": {"gpus": 0.5}}), (2, {"workers": 2}), (2, {"workers": 1})],
    ids=["two workers with GPUs", "two workers without", "one worker that starts its own ranks"],
)
def test_two_ranks_train_together_inside_a_slurm_job(tunemq, devices, keys):
    tunemq.write("spec.yaml", spec(tunemq, devices, 2 // devices, **keys))
    run = tunemq.start("run", "spec.yaml", "--cpus", 2, "--gpus", "0,1", env=SLURM_JOB)
    run.wait(timeout=TIMEOUT)

    assert [trial["score"] for trial in tunemq.results()] == [MEAN_GRADIENT]


def test_workers_without_devices_train_together_on_two_agents(tunemq):
    tunemq.run_on_agent(spec(tunemq, 2, 1, workers=2), "--cpus", 1)
    tunemq.agent("b", "--cpus", 1)
    tunemq.start("watch").wait(timeout=TIMEOUT)

    assert [trial["score"] for trial in tunemq.results()] == [MEAN_GRADIENT]
