"""`Sampler`: tunemq's search as a sampler of Optuna."""

from __future__ import annotations

import operator
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial, TrialState

from tunemq.optuna._mirror import Mirror


class Sampler(BaseSampler):
    """Searches as `search: auto` does. It learns from every trial in the study, whoever ran it.

    Args:
        seed: Makes a search with one trial at a time repeatable.
        constraints_func: Gives a trial's constraint values, which are met at 0 and below. With
            Optuna 5, `trial.set_constraint` does the same.
    """

    def __init__(
        self,
        seed: int | None = None,
        *,
        constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
    ) -> None:
        self._seed = None if seed is None else operator.index(seed)
        self._constraints_func = constraints_func
        self._lock = threading.Lock()
        self._mirrors: weakref.WeakKeyDictionary[BaseStorage, dict[str, Mirror]] = (
            weakref.WeakKeyDictionary()
        )

    def __getstate__(self) -> dict[str, Any]:
        return {"seed": self._seed, "constraints_func": self._constraints_func}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Sampler.__init__(self, **state)

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        """All parameters are proposed jointly. These are only fetched in one request."""
        with self._lock:
            return dict(self._mirror_of(study, learn=True).usual_space or {})

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        with self._lock:
            return self._mirror_of(study).suggest(trial.number, search_space)

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        with self._lock:
            values = self._mirror_of(study).suggest(trial.number, {param_name: param_distribution})
        return values[param_name]

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        if self._constraints_func and state in (TrialState.COMPLETE, TrialState.PRUNED):
            constraints = tuple(map(float, self._constraints_func(trial)))
            if any(value != value for value in constraints):
                raise ValueError("Constraint values cannot be NaN.")
            study._storage.set_trial_system_attr(trial._trial_id, "constraints", constraints)

    def _mirror_of(self, study: Study, learn: bool = False) -> Mirror:
        mirrors = self._mirrors.setdefault(study._storage, {})
        mirror = mirrors.get(study.study_name)
        if mirror is None or mirror.pid != os.getpid():
            mirror = mirrors[study.study_name] = Mirror(study.directions, self._seed)
            learn = True
        if learn:
            # Under Hyperband's pruner, `study.get_trials` would give only one bracket's.
            mirror.learn(study._storage.get_all_trials(study._study_id, deepcopy=False))
        return mirror
