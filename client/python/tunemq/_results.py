"""What an experiment has found. Records are read at once, and files when they are asked for."""

from __future__ import annotations

import contextlib
import heapq
import importlib.util
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tunemq._advice import (
    Outlook,
    ParameterSet,
    Recommendation,
    read_hints,
    read_outlook,
    read_recommendation,
    read_sets,
)
from tunemq._display.frames import reports_frame, sets_frame, trials_frame
from tunemq._display.notebook import results_html
from tunemq._errors import (
    ErrorGroup,
    InvalidError,
    NotFoundError,
    SetupError,
    TunemqError,
    read_error_group,
)
from tunemq._link import AnyPath, Link
from tunemq._records import Report as Report
from tunemq._records import Trial as Trial
from tunemq._space import Space
from tunemq._stored import States, StoredExperiment, as_list, objectives_of, split_name_and_folder
from tunemq._transport.wire import Fields

if TYPE_CHECKING:
    import pandas

_TRIALS_SHOWN = 10
# Beyond this many trials, the reports and attempts of each are read only when they are used.
_MOST_TRIALS_WITH_DETAILS = 50_000


@dataclass(frozen=True, repr=False)
class Results:
    """An experiment's trials. It is a sequence of them, by number."""

    name: str
    state: str
    reason: str | None
    """Why the experiment ended."""
    trials: list[Trial]
    front: list[Trial]
    """The completed trials that no other beats in every objective."""
    errors: list[ErrorGroup]
    """The most frequent first."""
    _best: Trial | None
    hints: list[str] = field(default_factory=list)
    """Signs that the experiment may not have done what you wanted. A sound one has none."""
    set_aside: dict[str, str] = field(default_factory=dict)
    """By name, the agents that get none of its trials for now, each with the reason."""
    status: Fields = field(default_factory=dict)
    """As `tunemq status --json` prints it, with `owner`, `size` and `revisions`."""
    spec: Fields = field(default_factory=dict)
    """The present spec with every default, but without `env`, which may hold tokens."""
    asked: Fields = field(default_factory=dict)
    """For each parameter that trials have asked for, a domain that spans their asks."""
    _experiment: StoredExperiment | None = None

    @classmethod
    def load(
        cls,
        name: AnyPath | None = None,
        *,
        dir: AnyPath | None = None,
        broker: str | None = None,
        key: AnyPath | None = None,
    ) -> Results:
        """Reads an experiment, by name or by state folder, and runs no trial."""
        name, dir = split_name_and_folder(name, dir)
        link = Link(broker, dir, key)
        with link.session() as session:
            experiment = StoredExperiment(
                link, session.call("status", experiment=name), Space(None)
            )
            experiment.load_space()
            return read_results(experiment)

    @property
    def best(self) -> Trial:
        """Raises `NotFoundError` if no trial has completed with a score."""
        if self._best is None:
            cause = f"; most failures were {self.errors[0]}" if self.errors else ""
            raise NotFoundError(
                f"'{self.name}' has no best trial: none has completed with a score "
                f"that meets the constraints{cause}"
            )
        return self._best

    def __iter__(self) -> Iterator[Trial]:
        return iter(self.trials)

    def __len__(self) -> int:
        return len(self.trials)

    def __getitem__(self, number: int) -> Trial:
        return self.trials[number]

    def __repr__(self) -> str:
        return f"Results({self.name!r}, {self.state}, {len(self)} trials, best={self._best!r})"

    def _repr_html_(self) -> str:
        return results_html(self.status, [trial.record for trial in self._shown_first()], len(self))

    @property
    def recommended(self) -> Recommendation | None:
        """The set to use, with an estimate of its score that luck does not flatter.

        Without noise, it is the best trial's. None until a trial has completed with a score.
        """
        return read_recommendation(self._stored, self.status)

    @property
    def outlook(self) -> Outlook | None:
        """Whether more trials are likely to pay. None where the results cannot tell."""
        return read_outlook(self.status)

    @cached_property
    def importances(self) -> dict[str, float]:
        """Each parameter's share in the score's variation, the largest first.

        It is empty for a batch, and with too few results.
        """
        return self._stored.importances() if objectives_of(self.spec) else {}

    def top(self, count: int | None = None) -> list[Trial]:
        """The completed trials that meet the constraints, the best first.

        With `repeats`, they are ranked by the mean of their set.
        """
        if not (objectives := objectives_of(self.spec)):
            raise InvalidError(f"'{self.name}' has no objective to rank its trials by")
        sign = -1 if objectives[0] in as_list(self.spec.get("maximize")) else 1
        losses = {
            trial.number: sign * (trial.score if trial.mean_score is None else trial.mean_score)
            for trial in self.trials
            if trial.state == "completed"
            and trial.score is not None
            and trial.record.get("feasible", True)
        }
        return [self[number] for number in sorted(losses, key=losses.__getitem__)[:count]]

    def by_set(self) -> list[ParameterSet]:
        """Each parameter set in order, with its runs and their mean and deviation."""
        return list(self._sets)

    def logs(self, state: States = None) -> Iterator[tuple[int, str]]:
        """Yields each trial's number and output, in order, and holds only a few logs at a time."""
        return self._stored.logs(state)

    def pull_all(self, folder: AnyPath, state: States = None) -> Path:
        """Copies each trial's artifacts into `folder/N/`, and returns the folder."""
        return self._stored.pull_all(folder, state)

    def to_pandas(self, history: bool = False, *, by_set: bool = False) -> pandas.DataFrame:
        """A row for each trial, or with `history` for each report, or `by_set` for each set.

        Parameters and metrics have their own names, unless one of the first columns has it: then
        they are `params.NAME` and `metrics.NAME`. The record's other fields follow, and attributes
        as `attrs.NAME`. Such a column gets `trial_` in front if its name is taken.
        """
        if history and by_set:
            raise InvalidError("to_pandas takes history or by_set, not both")
        if by_set:
            return sets_frame(self._sets)
        return reports_frame(self.trials) if history else trials_frame(self.trials)

    def to_optuna(self) -> Any:
        """An `optuna.Study` with these trials, for Optuna's plots and importances."""
        if importlib.util.find_spec("optuna") is None:
            raise SetupError("to_optuna needs Optuna: pip install 'tunemq[optuna]'")
        return importlib.import_module("tunemq.optuna._convert").to_optuna(self)

    def read_ahead(self) -> None:
        """Reads what is otherwise fetched on first use, before a store that is temporary goes."""
        for name in ("importances", "_sets"):
            with contextlib.suppress(TunemqError):  # Its user gets an error then, and no one else.
                getattr(self, name)

    @cached_property
    def _sets(self) -> list[ParameterSet]:
        return read_sets(self._stored)

    @property
    def _stored(self) -> StoredExperiment:
        return self._experiment or self.trials[0]._experiment

    def _shown_first(self) -> list[Trial]:
        """The best of a search. Of a batch, or of a search with no result, the failures."""
        if self._best is not None:
            return self.top(_TRIALS_SHOWN)
        return heapq.nsmallest(_TRIALS_SHOWN, self.trials, key=lambda one: one.state != "failed")


def read_trials(
    experiment: StoredExperiment, details: bool = True, **filters: object
) -> Iterator[Trial]:
    for detail in experiment.pages("trials", details=details, **filters):
        yield Trial(experiment, detail["record"], detail if details else None)


def read_results(experiment: StoredExperiment) -> Results:
    with experiment.link.session(linger=True):
        # The trials are read last, so that they include every trial that the other replies name.
        status, front = experiment.status(analyse=True), experiment.call("front")["trials"]
        failures, definition = experiment.call("errors"), experiment.definition()
        details = status["trials"] is None or status["trials"] <= _MOST_TRIALS_WITH_DETAILS
        trials = list(read_trials(experiment, details))
    return Results(
        name=status["name"],
        state=status["state"],
        reason=status["reason"],
        trials=trials,
        front=[trials[record["trial"]] for record in front],
        errors=[read_error_group(group) for group in failures["errors"]],
        _best=trials[status["best"]["trial"]] if status["best"] else None,
        hints=read_hints(status),
        set_aside={one["agent"]: one["reason"] for one in failures.get("set_aside", [])},
        status=status,
        spec={key: value for key, value in definition["spec"].items() if key != "env"},
        asked=definition.get("asked", {}),
        _experiment=experiment,
    )
