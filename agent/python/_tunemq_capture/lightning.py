"""Captures what a LightningModule logs, in `lightning.pytorch` and in `pytorch_lightning`."""

from __future__ import annotations

import math
import sys
from typing import Any

from . import hooks, launchers
from .ranks import current_ranks
from .trial import current_trial

SOURCE = "lightning"


def install(lightning: Any) -> None:
    dispatcher = sys.modules[f"{lightning.__name__}.trainer.call"]
    # Two hooks, so that rank 0 still answers the other ranks if its report has failed.
    hooks.call_after(SOURCE, dispatcher, "_call_callback_hooks", _report)
    hooks.call_after(SOURCE, dispatcher, "_call_callback_hooks", _follow_verdict)
    # These train for a while, and then put the model back as it was.
    hooks.mute_during(lightning.callbacks.LearningRateFinder, "lr_find")
    hooks.mute_during(lightning.callbacks.BatchSizeFinder, "scale_batch_size")
    spawning = sys.modules[f"{lightning.__name__}.strategies.launchers.multiprocessing"]
    launchers.share_socket_during(spawning._MultiProcessingLauncher, "launch")


class _Logged:
    """Tells newly logged values from those that Lightning still holds from earlier epochs.

    Each new value is a new tensor, even if its number is the same.
    """

    def __init__(self) -> None:
        self._known: dict[str, Any] = {}

    def take_new(self, values: dict[str, Any]) -> dict[str, Any]:
        known, self._known = self._known, dict(values)
        return {name: value for name, value in values.items() if value is not known.get(name)}


def _report(trainer: Any, event: str, *args: Any, **kwargs: Any) -> None:
    trial = current_trial()
    if event == "on_train_start":
        trial.begin_fit(SOURCE, trainer.current_epoch, lambda: _is_ending(trainer))
    elif event == "on_train_end":
        trial.end_fit()
    elif event in ("on_sanity_check_start", "on_test_start"):
        trial.announce(SOURCE)
    elif event == "on_validation_start" and _validates_inside_epoch(trainer):
        # Mark the last training batch's values as seen, so they are not reported as this
        # validation's. The public `callback_metrics` would compute the validation's metrics before
        # they have any data.
        trial.state_of(_Logged).take_new(trainer._logger_connector._callback_metrics)
    elif _ends_step(trainer, event, kwargs):
        trial.advance(_epochs_trained(trainer))
        _report_new_values(trainer)
    elif event in ("on_validation_end", "on_test_end") and trainer.state.fn != "fit":
        _report_new_values(trainer)


def _report_new_values(trainer: Any) -> None:
    trial = current_trial()
    # Every rank reads them, because that may average them over the ranks.
    values = trial.state_of(_Logged).take_new(trainer.callback_metrics)
    if trainer.is_global_zero:
        trial.report_values(SOURCE, values)


def _follow_verdict(trainer: Any, event: str, *args: Any, **kwargs: Any) -> None:
    if event == "on_train_start":
        current_ranks().begin_fit(trainer.world_size, trainer.is_global_zero)
    elif event == "on_train_end":
        current_ranks().end_fit()
    elif _ends_step(trainer, event, kwargs) and current_ranks().must_stop():
        trainer.should_stop = True
        # Lightning would train on until it has reached these.
        trainer.fit_loop.min_epochs = 0
        trainer.fit_loop.epoch_loop.min_steps = None


def _ends_step(trainer: Any, event: str, options: dict[str, Any]) -> bool:
    """Whether to report at this event.

    A validation at the end of an epoch does not count, because the epoch's own metrics follow it.
    """
    if event == "on_train_epoch_end":
        # It is dispatched twice, and the second time follows the module's own hook.
        return options.get("monitoring_callbacks") is not False
    return event == "on_validation_end" and _validates_inside_epoch(trainer)


def _validates_inside_epoch(trainer: Any) -> bool:
    in_fit = trainer.state.fn == "fit" and not trainer.sanity_checking
    return in_fit and not _has_finished_epoch(trainer)


def _batches_of_epoch(trainer: Any) -> int:
    return int(trainer.fit_loop.epoch_loop.batch_progress.current.ready)


def _has_finished_epoch(trainer: Any) -> bool:
    return bool(trainer.is_last_batch or _batches_of_epoch(trainer) >= trainer.num_training_batches)


def _epochs_trained(trainer: Any) -> float:
    if math.isfinite(trainer.num_training_batches):
        part = _batches_of_epoch(trainer) / trainer.num_training_batches
        return float(trainer.current_epoch + (1 if _has_finished_epoch(trainer) else part))
    # With epochs of unknown length, each interval between validations counts as one step.
    interval = trainer.val_check_batch
    if interval is not None and math.isfinite(interval):
        return float((trainer.fit_loop.total_batch_idx + 1) / interval)
    return float(trainer.current_epoch + 1)


def _is_ending(trainer: Any) -> bool:
    in_last_epoch = trainer.current_epoch + 1 == trainer.max_epochs
    return bool(
        (in_last_epoch and _has_finished_epoch(trainer))
        or 0 <= trainer.max_steps <= trainer.global_step
        or (trainer.should_stop and trainer.fit_loop._can_stop_early)
    )
