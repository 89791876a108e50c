import json
import os

from cases import handicap, write_truth

# Only to choose how W&B is started. The parameters are read from `wandb.config`.
case = json.loads(os.environ["TUNEMQ_PARAMS"])["case"]
if case == "asks_for_online":
    os.environ["WANDB_MODE"] = "online"

import wandb  # noqa: E402

DEFAULTS = {"learning_rate": 1, "epochs": 4, "optimizer": {"name": "sgd", "momentum": 0}}


def main():
    wandb.login()
    mode = {"asks_for_online": "online", "disabled": "disabled"}.get(case)
    losses = []
    with wandb.init(project="test", config=DEFAULTS, mode=mode) as run:
        wandb.config.update({"learning_rate": 2}, allow_val_change=True)
        if case == "keeps_best":
            wandb.define_metric("val/loss", summary="min")
        try:
            for epoch in range(wandb.config.epochs):
                for batch in range(3):
                    wandb.log({"batch_loss": batch, "note": "text"})
                losses.append(wandb.config.learning_rate / (epoch + 3) + handicap(case))
                (run if epoch % 2 else wandb).log({"val": {"loss": losses[-1]}, "epoch": epoch})
            if case == "summary":
                run.summary["val/loss"] = losses[0]
        finally:
            write_truth(case, losses=losses, config=dict(wandb.config))


if case == "own_agent":
    wandb.agent(wandb.sweep({"method": "random"}, project="test"), function=main, count=10)
else:
    main()
    if case == "two_runs":
        main()
