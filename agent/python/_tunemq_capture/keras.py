"""Captures the logs of Keras's `fit` and `evaluate`, also under the name `tf.keras`."""

from __future__ import annotations

from typing import Any

from . import hooks, settings
from .trial import current_trial, hint_at_best_score

SOURCE = "keras"


def install(keras: Any) -> None:
    callback_list = keras.callbacks.CallbackList
    hooks.call_after(SOURCE, callback_list, "on_train_begin", _on_train_begin)
    hooks.call_after(SOURCE, callback_list, "on_epoch_begin", _on_epoch_begin)
    hooks.call_after(SOURCE, callback_list, "on_epoch_end", _on_epoch_end)
    hooks.call_after(SOURCE, callback_list, "on_train_end", _on_train_end)
    hooks.call_after(SOURCE, callback_list, "on_test_begin", _on_test_begin)
    hooks.call_after(SOURCE, callback_list, "on_test_end", _on_test_end)


class _Progress:
    """`epoch` counts from 0, and is None until a fit begins its first."""

    epoch: int | None = None


def _on_train_begin(callbacks: Any, logs: Any = None) -> None:
    current_trial().state_of(_Progress).epoch = None


def _on_epoch_begin(callbacks: Any, epoch: int, logs: Any = None) -> None:
    trial = current_trial()
    progress = trial.state_of(_Progress)

    def is_ending() -> bool:
        is_last_epoch = (progress.epoch or 0) + 1 == callbacks.params.get("epochs")
        return bool(is_last_epoch or callbacks.model.stop_training)

    # on_train_begin does not tell the first epoch, so the fit is recorded here.
    if progress.epoch is None:
        trial.begin_fit(SOURCE, epoch, is_ending)
    progress.epoch = epoch
    # If the trial was stopped in an earlier fit, this one ends after one batch.
    _follow_verdict(callbacks)


def _on_epoch_end(callbacks: Any, epoch: int, logs: Any = None) -> None:
    trial = current_trial()
    trial.advance(epoch + 1)
    # The History callback runs after the user's, so it also has the metrics that they added.
    history = getattr(callbacks.model.history, "history", {})
    epochs = len(getattr(callbacks.model.history, "epoch", ()))
    added = {name: values[-1] for name, values in history.items() if len(values) == epochs}
    trial.report_values(SOURCE, {**added, **(logs or {})})
    _follow_verdict(callbacks)


def _on_train_end(callbacks: Any, logs: Any = None) -> None:
    trial = current_trial()
    trial.end_fit()
    for callback in callbacks.callbacks:
        restores = getattr(callback, "restore_best_weights", False) and not trial.must_stop
        is_earlier = getattr(callback, "best_epoch", None) != trial.state_of(_Progress).epoch
        if restores and is_earlier and getattr(callback, "monitor", None) == settings.objective():
            hint_at_best_score("The script restores the weights of its best epoch")


def _on_test_begin(callbacks: Any, logs: Any = None) -> None:
    if not current_trial().in_fit:
        current_trial().announce(SOURCE)


def _on_test_end(callbacks: Any, logs: Any = None) -> None:
    trial = current_trial()
    # An `evaluate` with no `fit` before it may be one of many in the script's own training loop.
    # Automatic capture skips it, so that the values that the script prints still count.
    if not trial.in_fit and (trial.fit is not None or not settings.AUTOMATIC):
        trial.report_values(SOURCE, logs or {})


def _follow_verdict(callbacks: Any) -> None:
    if current_trial().must_stop:
        callbacks.model.stop_training = True
