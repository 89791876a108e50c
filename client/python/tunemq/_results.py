"""What an experiment has found. Records are read at once, and files when they are asked for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tunemq._errors import (
    ErrorGroup,
    InvalidError,
    NotFoundError,
    SetupError,
    flags_to_keywords,
    read_error,
)
from tunemq._link import AnyPath, Link
from tunemq._outcome import ERROR_FILE, VALUE_FILE, load_object, open_checkpoint
from tunemq._space import Space
from tunemq._stored import StoredExperiment, split_name_and_folder
from tunemq._wire import Fields

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Report:
    """The metrics that a trial gave at one step."""

    step: float
    metrics: dict[str, float]


def read_step(step: float) -> float:
    """A whole step becomes an int, so that it can be an index."""
    return int(step) if float(step).is_integer() else step


class Trial:
    """One trial, as it stood when it was read."""

    def __init__(
        self, experiment: StoredExperiment, record: Fields, detail: Fields | None = None
    ) -> None:
        self._experiment = experiment
        self._known_detail = detail
        self.record = record
        """The broker's whole record, as `tunemq results --format jsonl` prints it."""
        self.number: int = record["trial"]
        self.state: str = record["state"]
        self.params: dict[str, Any] = experiment.rebuild(record["params"])
        """As the function gets them: nested, and with objects in place of their labels."""
        self.labels: dict[str, Any] = record["params"]
        """As they are stored: flat, with dotted names and labels."""
        self.score: float | None = record["score"]
        self.metrics: dict[str, float] = record["metrics"]
        self.step = None if record["step"] is None else read_step(record["step"])
        self.seed: int = record["seed"]
        self.attempts: int = record["attempts"]
        self.agent: str | None = record["agent"]
        self.seconds: float = record["seconds"]
        self.error = record["error"] and read_error(record["error"])

    def __repr__(self) -> str:
        outcome = f"error={str(self.error)!r}" if self.error else f"score={self.score!r}"
        return f"Trial({self.number}, {self.state}, {outcome}, params={self.labels!r})"

    @cached_property
    def history(self) -> list[Report]:
        """Its reports, in order."""
        return [Report(read_step(r["step"]), r["metrics"]) for r in self._detail["reports"]]

    @cached_property
    def log(self) -> str:
        """What its attempts have printed."""
        with self._experiment.link.blobs() as blobs:
            return "".join(blobs.read_log(worker["log"]) for worker in self._rank_zero_workers())

    @cached_property
    def artifacts(self) -> Path | None:
        """A copy of what it left in its folder. The copy lasts as long as this program."""
        folder = self._files
        own = {VALUE_FILE, ERROR_FILE}
        return folder if folder and any(file.name not in own for file in folder.iterdir()) else None

    @cached_property
    def checkpoint(self) -> Path | None:
        """A copy of the checkpoint that earned its score. It lasts as long as this program.

        That is the latest one, unless the spec has `score="best"`. Raises `NotFoundError` if there
        are checkpoints, but none of the step that scored.
        """
        return self._pull_checkpoint("--checkpoint") if self.checkpoint_steps else None

    @property
    def checkpoint_steps(self) -> list[float]:
        """The steps of the checkpoints that are kept, in order."""
        return sorted({read_step(kept["step"]) for kept in self._detail["checkpoints"]})

    def checkpoint_at(self, step: float) -> Path:
        """A copy of the checkpoint of that step. Raises `NotFoundError` if none is kept."""
        return self._pull_checkpoint(f"--step={float(step)!r}")

    @property
    def rerun_command(self) -> str | None:
        """A shell command that runs this trial again in the foreground, and stores nothing.

        None for a `Study`'s trial, and for one whose parameters PBT has changed on the way.
        """
        return self._experiment.rerun_command(self.record)

    @cached_property
    def value(self) -> Any:
        """What the function returned. None if that was only scores, which are in `metrics`."""
        folder = self._files
        if folder is None or not (folder / VALUE_FILE).exists():
            return None
        return load_object(folder / VALUE_FILE)

    def load_checkpoint(self, step: float | None = None) -> Any:
        """What `report` was given as `checkpoint`: the object, or a `Path` for a folder.

        Without `step`, it is the one that earned the score.
        """
        folder = self.checkpoint if step is None else self.checkpoint_at(step)
        if folder is None:
            raise NotFoundError(
                f"no checkpoint of trial {self.number} is kept; "
                "`artifacts` has what it saved in its own folder"
            )
        return open_checkpoint(folder)

    def _pull_checkpoint(self, flag: str) -> Path:
        try:
            return self._experiment.pull(self.number, flag)
        except InvalidError as error:
            # The program has one exit status for bad usage and for what it cannot find.
            raise NotFoundError(str(error)) from None

    @cached_property
    def _files(self) -> Path | None:
        if not any("artifacts" in worker for worker in self._rank_zero_workers()):
            return None
        return self._experiment.pull(self.number)

    @property
    def _detail(self) -> Fields:
        if self._known_detail is None:
            self._known_detail = self._experiment.detail(self.number)
        return self._known_detail

    def _rank_zero_workers(self) -> list[Fields]:
        return [attempt["workers"][0] for attempt in self._detail["attempts"] if attempt["workers"]]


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

    def to_pandas(self, history: bool = False) -> pandas.DataFrame:
        """A row for each trial, or with `history` for each report.

        Parameters and metrics have their own names, unless those are taken: then they are
        `params.NAME` and `metrics.NAME`.
        """
        try:
            import pandas
        except ImportError:
            raise SetupError("to_pandas needs pandas: pip install pandas") from None
        if history:
            own = ["trial", "step"]
            rows = [(t, [t.number, r.step], r.metrics) for t in self.trials for r in t.history]
        else:
            own = ["trial", "state", "score", "step", "attempts", "agent", "seconds", "error"]
            rows = [(t, _summary_cells(t), t.metrics) for t in self.trials]
        params = _column_names("params", [trial.labels for trial, _, _ in rows], own)
        metrics = _column_names(
            "metrics", [found for _, _, found in rows], [*own, *params.values()]
        )
        return pandas.DataFrame(
            [
                [*first, *map(trial.labels.get, params), *map(found.get, metrics)]
                for trial, first, found in rows
            ],
            columns=[*own, *params.values(), *metrics.values()],
        )


def read_trials(experiment: StoredExperiment) -> list[Trial]:
    return [Trial(experiment, detail["record"], detail) for detail in experiment.all_details()]


def read_results(experiment: StoredExperiment) -> Results:
    with experiment.link.session(linger=True):
        # The trials are read last, so that they include every trial that the other replies name.
        status, front = experiment.status(), experiment.call("front")["trials"]
        errors, trials = experiment.errors(), read_trials(experiment)
    return Results(
        name=status["name"],
        state=status["state"],
        reason=status["reason"],
        trials=trials,
        front=[trials[record["trial"]] for record in front],
        errors=errors,
        _best=trials[status["best"]["trial"]] if status["best"] else None,
        hints=[flags_to_keywords(hint) for hint in status["hints"]],
    )


def _summary_cells(trial: Trial) -> list[Any]:
    error = str(trial.error) if trial.error else None
    facts = [trial.score, trial.step, trial.attempts, trial.agent, trial.seconds]
    return [trial.number, trial.state, *facts, error]


def _column_names(kind: str, rows: list[Mapping[str, object]], taken: list[str]) -> dict[str, str]:
    return {name: f"{kind}.{name}" if name in taken else name for row in rows for name in row}
