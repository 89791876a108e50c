"""A PyTorch loop that saves a checkpoint each epoch, and so survives the loss of its agent.

Needs PyTorch. With TUNEMQ_BROKER set it runs on that fleet: kill an agent, and its trials go on
elsewhere from their last stored epoch.
"""

from typing import Any

import torch
import tunemq

EPOCHS = 27


def spirals(count: int, seed: int) -> tuple[Any, Any]:
    generator = torch.Generator().manual_seed(seed)
    labels = torch.randint(2, (count,), generator=generator)
    radius = torch.rand(count, generator=generator)
    angle = 3 * torch.pi * radius + torch.pi * labels
    points = torch.stack([angle.cos(), angle.sin()], dim=1) * radius[:, None]
    return points + 0.02 * torch.randn(count, 2, generator=generator), labels


def build(width: int) -> Any:
    nn = torch.nn
    return nn.Sequential(
        nn.Linear(2, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 2)
    )


def train(params: dict[str, Any]) -> None:
    points, labels = spirals(4000, seed=0)
    test_points, test_labels = spirals(1000, seed=1)
    torch.manual_seed(tunemq.context().seed)
    model = build(params["width"])
    optimizer = torch.optim.AdamW(model.parameters(), **params["optimizer"])

    done = 0
    if state := tunemq.load_checkpoint():
        done = state["epoch"]
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        torch.set_rng_state(state["random"])
        print(f"resuming after {done} epochs")

    for epoch in range(done + 1, EPOCHS + 1):
        for batch in torch.randperm(len(labels)).split(64):
            optimizer.zero_grad()
            loss: Any = torch.nn.functional.cross_entropy(model(points[batch]), labels[batch])
            loss.backward()
            optimizer.step()
        with torch.no_grad():
            loss = torch.nn.functional.cross_entropy(model(test_points), test_labels)
        state = {
            "epoch": epoch,
            "model": model.state_dict(),
            "optimizer": optimizer.state_dict(),
            "random": torch.get_rng_state(),
        }
        tunemq.report(step=epoch, val_loss=loss, checkpoint=state)


if __name__ == "__main__":
    results = tunemq.Tuner(
        train,
        params={
            "width": [16, 32, 64],
            "optimizer": {
                "lr": tunemq.loguniform(1e-4, 0.1),
                "weight_decay": tunemq.loguniform(1e-5, 0.1),
            },
        },
        minimize="val_loss",
        trials=12,
        early_stopping={"method": "asha", "min_step": 3, "max_step": EPOCHS},
        checkpoints={"keep_best": 2},
        preload=["torch._dynamo"],  # An optimizer imports it on first use, which takes seconds.
        name="spirals",
    ).fit()
    best = build(results.best.params["width"])
    best.load_state_dict(results.best.load_checkpoint()["model"])
    points, labels = spirals(1000, seed=2)
    print("accuracy:", (best(points).argmax(dim=1) == labels).float().mean().item())
