"""Takes a trial's metrics from the framework that computes them, and reports them to the agent.

`sitecustomize` imports this package when TUNEMQ_CAPTURE is set. Only this file is loaded until the
program imports a framework. The module for that framework then wraps a few of its functions.

    settings.py   what the spec asks for
    channel.py    the report socket
    trial.py      the steps and the verdict of the running trial
    hooks.py      wrappers that keep a failure of this package from the program
    scalars.py    what W&B and TensorBoard share
    ranks.py      stops all ranks of a distributed training together
    launchers.py  passes the report socket to the processes that a launcher starts

It runs in the user's Python, from 3.8 on, and needs nothing but the standard library.
"""

import os

from _tunemq_import_hooks import call_after_import

# Read before the script runs, so that this is the user's choice and not the script's.
WANDB_MODE_AT_START = os.environ.get("WANDB_MODE")

# Each module of a framework, and the module of this package that hooks it.
ADAPTERS = {
    "lightning.pytorch": "lightning",
    "pytorch_lightning": "lightning",
    "keras": "keras",
    "tf_keras": "keras",
    "transformers.trainer_callback": "transformers",
    "wandb": "wandb",
    "torch.utils.tensorboard": "tensorboard",
    "tensorboardX": "tensorboard",
    "torch.distributed.elastic.multiprocessing.api": "launchers",
    "accelerate.commands.launch": "launchers",
}


def watch_imports() -> None:
    for name in ADAPTERS:
        call_after_import(name, _hook)


def _hook(module: object) -> None:
    from . import hooks

    name = getattr(module, "__name__", "")
    if name in ADAPTERS:
        hooks.install_adapter(ADAPTERS[name], module)
