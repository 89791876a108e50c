import os
import sys
from pathlib import Path

import keras
import numpy
from cases import handicap, write_truth


def train(case):
    def loss(wanted, got):
        return keras.losses.mean_squared_error(wanted, got) + handicap(case)

    def add_metric(epoch, logs):
        logs["third"] = epoch / 3

    inputs = numpy.random.default_rng(0).normal(size=(16, 3))
    data = (inputs, inputs.sum(axis=1))
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
    model.compile(optimizer="sgd", loss=loss)
    callbacks = [keras.callbacks.LambdaCallback(on_epoch_end=add_metric)]
    if case == "bad_but_stops_itself":
        stop = keras.callbacks.LambdaCallback(
            on_epoch_end=lambda epoch, logs: setattr(model, "stop_training", True)
        )
        callbacks.append(stop)
    if case == "restores_best":
        worsen = keras.callbacks.LambdaCallback(
            on_epoch_begin=lambda epoch, logs: model.layers[0].bias.assign([100.0 * epoch])
        )
        callbacks += [worsen, keras.callbacks.EarlyStopping(restore_best_weights=True)]
    losses = []
    for epochs in {"two_fits": [2, 2], "bad_but_short": [1]}.get(case, [4]):
        fit = model.fit(*data, validation_data=data, epochs=epochs, callbacks=callbacks)
        losses += fit.history["val_loss"]
    if case == "evaluates_twice":
        model.evaluate(inputs, data[1])
        model.evaluate(inputs, data[1] + 1)
    model.save(f"{case}.keras")
    keras.saving.load_model(f"{case}.keras", compile=False)
    write_truth(case, losses=losses)
    return losses


if __name__ == "__main__":
    losses = train(sys.argv[1])
    if sys.argv[1] == "fails_once" and os.environ["TUNEMQ_ATTEMPT"] == "1":
        Path(os.environ["TUNEMQ_TRIAL_DIR"], "weights").touch()
        sys.exit(1)
    if sys.argv[1] == "prints_a_mean":
        print(f"val_loss={sum(losses) / len(losses)}")
