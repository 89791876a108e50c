"""`results.to_optuna()`: any experiment as an Optuna study, for its plots and importances."""

from __future__ import annotations

import datetime
import json
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from tunemq._errors import InvalidError
from tunemq._results import Results, Trial
from tunemq._stored import as_list, objectives_of
from tunemq._transport.wire import Fields

_RANGES = ("uniform", "loguniform", "int", "logint", "normal", "lognormal")
_STATES = {
    "completed": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
    "failed": TrialState.FAIL,
    "cancelled": TrialState.FAIL,
    "running": TrialState.RUNNING,
}


def to_optuna(results: Results) -> optuna.Study:
    if not (objectives := objectives_of(results.spec)):
        raise InvalidError(f"'{results.name}' is a batch, and an Optuna study needs an objective")
    maximized = as_list(results.spec.get("maximize"))
    directions = optuna.study.StudyDirection
    storage = optuna.storages.InMemoryStorage()
    study_id = storage.create_new_study(
        [directions.MAXIMIZE if name in maximized else directions.MINIMIZE for name in objectives],
        results.name,
    )
    storage.set_study_system_attr(study_id, "study:metric_names", objectives)
    distributions = _distributions_of(results)
    for trial in results:
        storage.create_new_trial(study_id, _freeze(trial, objectives, distributions))
    return optuna.Study(results.name, storage)


def _distributions_of(results: Results) -> dict[str, BaseDistribution]:
    """Each spans the values of every revision, since Optuna refuses a value outside its range."""
    seen: dict[str, list[Any]] = {}
    for trial in results:
        for name, value in trial.labels.items():
            seen.setdefault(name, []).append(value)
    domains = results.asked | results.spec.get("params", {})
    return {name: _spanning(domains.get(name), values) for name, values in seen.items()}


def _spanning(domain: object, values: list[Any]) -> BaseDistribution:
    listed = domain if isinstance(domain, list) else []
    form: Fields = domain if isinstance(domain, dict) else {"choice": listed}
    kind = next((kind for kind in _RANGES if kind in form), None)
    if kind is None or not all(type(value) in (int, float) for value in values):
        choices = {json.dumps(one): _as_choice(one) for one in [*form.get("choice", []), *values]}
        return CategoricalDistribution(list(choices.values()))
    numbers = values if "normal" in kind else [*form[kind], *values]
    low, high = min(numbers), max(numbers)
    is_whole = all(type(number) is int for number in numbers) and "int" in kind
    make = IntDistribution if is_whole else FloatDistribution
    return make(low, high, log=kind.startswith("log") and low > 0)


def _as_choice(value: object) -> Any:
    return json.dumps(value) if isinstance(value, (list, dict)) else value


def _freeze(
    trial: Trial, objectives: list[str], distributions: dict[str, BaseDistribution]
) -> FrozenTrial:
    state = _STATES.get(trial.state, TrialState.WAITING)
    values = [trial.metrics[name] for name in objectives] if trial.state == "completed" else None
    if state == TrialState.PRUNED and len(objectives) == 1 and trial.score is not None:
        values = [trial.score]
    curve = [(one.step, one.metrics.get(objectives[0])) for one in trial.history]
    steps_are_whole = all(isinstance(step, int) for step, _ in curve)
    feasible = trial.record.get("feasible")
    # A trial that was cancelled before it began has no times, and Optuna needs them.
    start = datetime.datetime.fromtimestamp(trial.started or trial.ended or 0)
    end = datetime.datetime.fromtimestamp(trial.ended) if trial.ended else start
    return FrozenTrial(
        number=trial.number,
        trial_id=trial.number,
        state=state,
        value=None,
        values=values,
        datetime_start=None if state == TrialState.WAITING else start,
        datetime_complete=end if state.is_finished() else None,
        params={name: _as_choice(value) for name, value in trial.labels.items()},
        distributions={name: distributions[name] for name in trial.labels},
        user_attrs={k: v for k, v in trial.metrics.items() if k not in objectives} | trial.attrs,
        system_attrs={} if feasible is None else {"constraints": [0.0 if feasible else 1.0]},
        intermediate_values={
            int(step) if steps_are_whole else index: score
            for index, (step, score) in enumerate(curve)
            if score is not None
        },
    )
