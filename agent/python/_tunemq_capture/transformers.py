"""Captures what the Trainer of Hugging Face Transformers logs and evaluates."""

from __future__ import annotations

from typing import Any

from . import hooks
from .ranks import current_ranks
from .trial import current_trial

SOURCE = "transformers"


def install(trainer_callback: Any) -> None:
    # Two hooks, so that rank 0 still answers the other ranks if its report has failed.
    hooks.call_after(SOURCE, trainer_callback.CallbackHandler, "call_event", _report)
    hooks.call_after(SOURCE, trainer_callback.CallbackHandler, "call_event", _follow_verdict)


def _report(handler: Any, event: str, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
    trial = current_trial()
    if event == "on_init_end":
        trial.announce(SOURCE)
    elif event == "on_train_begin":
        trial.begin_fit(SOURCE, state.epoch or 0, lambda: control.should_training_stop)
    elif event == "on_step_end":
        trial.advance(state.epoch)
    elif event == "on_train_end":
        trial.end_fit()
    elif event in ("on_log", "on_evaluate", "on_predict") and state.is_world_process_zero:
        values = kwargs["logs" if event == "on_log" else "metrics"] or {}
        # An evaluation fires on_log and then on_evaluate. Only the second is reported, because the
        # script's callbacks may still add to the metrics, or print them.
        if event != "on_log" or not _is_evaluation(values):
            trial.report_values(SOURCE, {name: values[name] for name in values if name != "epoch"})


def _is_evaluation(logs: dict[str, Any]) -> bool:
    return any(name.endswith("_runtime") and name != "train_runtime" for name in logs)


def _follow_verdict(
    handler: Any, event: str, args: Any, state: Any, control: Any, **kwargs: Any
) -> None:
    if event == "on_train_begin":
        current_ranks().begin_fit(args.world_size, state.is_world_process_zero)
    elif event == "on_train_end":
        current_ranks().end_fit()
    elif _happens_on_all_ranks(event, kwargs) and current_ranks().must_stop():
        control.should_training_stop = True


def _happens_on_all_ranks(event: str, details: dict[str, Any]) -> bool:
    """A script may call `log` on one rank alone, but the Trainer logs its loss on all."""
    if event == "on_log":
        return {"loss", "learning_rate"}.issubset(details["logs"])
    return event == "on_evaluate" and current_trial().in_fit
