"""Plays the part of a W&B sweep: fills `wandb.config`, and captures `log` and `summary`.

W&B reaches no host, unless the trial was started with WANDB_MODE=online.
"""

from __future__ import annotations

import functools
import json
import os
import weakref
from collections.abc import Callable, Mapping
from typing import Any

from . import WANDB_MODE_AT_START, hooks, settings
from .scalars import ScalarLog, TrialStopped
from .trial import current_trial, give_hint, hint_at_best_score

SOURCE = "wandb"

_hooked: weakref.WeakSet[Any] = weakref.WeakSet()


def install(wandb: Any) -> None:
    is_offline = WANDB_MODE_AT_START not in ("online", "shared")
    if is_offline:
        os.environ["WANDB_MODE"] = _offline_mode(None)
        os.environ["WANDB_ERROR_REPORTING"] = "false"
    # A script that starts a sweep of its own runs once, with this trial's parameters.
    wandb.sweep = lambda *args, **kwargs: "tunemq"
    wandb.agent = _run_once
    original_init = wandb.init

    @functools.wraps(original_init)
    def init(*args: Any, **kwargs: Any) -> Any:
        if is_offline:
            kwargs["mode"] = _offline_mode(kwargs.get("mode"))
        run = original_init(*args, **kwargs)
        with hooks.guarded(SOURCE):
            _fill_config(run.config)
            _hook_run(wandb, run)
            current_trial().announce(SOURCE)
        return run

    wandb.init = init


def _offline_mode(asked: str | None) -> str:
    return "disabled" if (asked or os.environ.get("WANDB_MODE")) == "disabled" else "offline"


def _run_once(
    sweep_id: str, function: Callable[[], object] | None = None, *args: Any, **kwargs: Any
) -> None:
    if function is None:
        raise RuntimeError("wandb.agent has no function to run; give tunemq the sweep's program")
    function()


def _fill_config(config: Any) -> None:
    """Sets the parameters as a sweep does: over the script's defaults, and locked against it."""
    values: dict[str, Any] = {}
    for name, value in json.loads(os.environ.get("TUNEMQ_PARAMS", "{}")).items():
        *groups, last = _split_at_groups(name, config)
        level = values
        for group in groups:
            level = level.setdefault(group, {})
        level[last] = value
        # Unless the spec declares the group, the script may look up the dotted name instead.
        if groups and groups[0] not in settings.NESTED:
            values[name] = value
    config.merge_locked(values, user="sweep", _allow_val_change=True)


def _split_at_groups(name: str, config: Any) -> list[str]:
    """`opt.lr` is the `lr` inside `opt` if the spec or the script's config has such a group."""
    parts = name.split(".")
    keys = parts[:1]
    for count, part in enumerate(parts[1:], start=1):
        defaults = config.get(keys[-1]) if hasattr(config, "get") else None
        if ".".join(parts[:count]) in settings.NESTED or isinstance(defaults, Mapping):
            keys.append(part)
            config = defaults
        else:
            keys[-1] += "." + part
    return keys


def _hook_run(wandb: Any, run: Any) -> None:
    """Hooks the objects, since a run and its summary have other classes in W&B's disabled mode."""
    if run not in _hooked:
        _hooked.add(run)
        # A disabled run logs by updating its summary.
        hooks.mute_during(run, "log")
        hooks.call_after(SOURCE, run, "log", _on_log)
        hooks.call_after(SOURCE, run, "define_metric", _on_define_metric)
        if wandb.run is run:
            wandb.log, wandb.define_metric = run.log, run.define_metric
        current_trial().state_of(_Log).runs += 1
    if type(run) not in _hooked:
        _hooked.add(type(run))
        _treat_stop_as_success(type(run))
    summary_class = type(run.summary)
    if summary_class not in _hooked:
        _hooked.add(summary_class)
        hooks.call_after(SOURCE, summary_class, "update", _on_summary_update)
        # The real summary sets an item by calling `update`. The disabled one is a plain dict.
        for setter in ("__setitem__", "__setattr__") if isinstance(run.summary, dict) else ():
            hooks.call_after(SOURCE, summary_class, setter, _on_summary_item)


def _treat_stop_as_success(run_class: Any) -> None:
    """`with wandb.init()` would print a traceback for a stop, and mark the run as failed."""
    original_exit = run_class.__exit__

    def exit_run(run: Any, kind: Any, error: Any, frames: Any) -> Any:
        if kind is TrialStopped:
            kind = error = frames = None
        return original_exit(run, kind, error, frames)

    run_class.__exit__ = exit_run


class _Log(ScalarLog):
    source = SOURCE
    # W&B's own step: the number of the row of history that the next values go into.
    row = 0
    # How many runs the script has started, and the latest of them that logged the objective.
    runs = 0
    scoring_run: int | None = None


def _on_define_metric(name: str, *args: Any, summary: str | None = None, **kwargs: Any) -> None:
    if name == settings.objective() and summary in ("min", "max", "best"):
        hint_at_best_score(f"The script tells W&B to keep the {summary} of that metric")


def _hint_at_second_run(log: _Log, data: Mapping[str, Any]) -> None:
    if log.scoring_run == log.runs or settings.objective() not in settings.select_metrics(
        data, everything=False
    ):
        return
    if log.scoring_run is not None:
        give_hint(
            "several_wandb_runs",
            f"'{settings.objective()}' was logged in more than one W&B run, and the last value "
            "counts. If the runs are folds, log their mean last.",
        )
    log.scoring_run = log.runs


def _on_log(data: Mapping[str, Any], step: Any = None, commit: Any = None, **kwargs: Any) -> None:
    log = current_trial().state_of(_Log)
    row = log.row if step is None else int(step)
    commits = step is None if commit is None else commit
    log.row = row + bool(commits)
    # With automatic capture, steps count how often the metric was logged, as the `early_terminate`
    # of a sweep file does.
    if settings.AUTOMATIC:
        step = None
    elif step is None:
        step = data.get("step", data.get("epoch"))
    _hint_at_second_run(log, data)
    log.log(data, step, row)


def _on_summary_update(summary: Any, d: Any = (), **values: Any) -> None:
    current_trial().state_of(_Log).log_summary(dict(d, **values))


def _on_summary_item(summary: Any, key: str, value: Any) -> None:
    _on_summary_update(summary, {key: value})
