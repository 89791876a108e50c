"""Tunes a function that calls no tunemq.report, in the kind of process that the argument names."""

import sys

import tunemq


def train(params):
    import train_keras

    losses = train_keras.train(params["case"])
    return losses[-1] if "returns" in params["case"] else None


tunemq.Tuner(
    train,
    {"case": ["plain", "bad_plain", "returns", "bad_returns", "bad_but_short"]},
    search="grid",
    minimize="val_loss",
    early_stopping={"method": "asha", "max_step": 4, "reduction": 2},
    watchdog={"grace": "2m"},
    process=sys.argv[1],
    preload=["keras"],
    machine={"cpus": 1},
).fit()
