"""One trial's record, reports and files. The files are fetched when they are asked for."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tunemq._display.notebook import trial_html
from tunemq._errors import (
    InvalidError,
    NotFoundError,
    read_error,
)
from tunemq._runtime.outcome import ERROR_FILE, VALUE_FILE, load_object, open_checkpoint
from tunemq._stored import StoredExperiment, log_keys, rank_zero_workers
from tunemq._transport.wire import Fields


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

    def _repr_html_(self) -> str:
        return trial_html(self.record)

    @property
    def attrs(self) -> dict[str, Any]:
        """What it has attached to itself with `set_attrs`."""
        return self.record.get("attrs") or {}

    @property
    def reason(self) -> str | None:
        """Why it waits, was cancelled, or pruned itself."""
        return self.record.get("reason")

    @property
    def revision(self) -> int:
        """From 1, and one more after each change of the space, command, code or data."""
        return int(self.record.get("revision", 1))

    @property
    def mean_score(self) -> float | None:
        """With `repeats`, the mean of its parameter set, by which it is ranked."""
        return self.record.get("mean_score")

    @property
    def started(self) -> float | None:
        """The Unix time at which its last attempt started."""
        return self.record.get("started")

    @property
    def ended(self) -> float | None:
        """The Unix time at which its last attempt ended."""
        return self.record.get("ended")

    @property
    def exit_status(self) -> int | None:
        """As in a shell, it is 128 plus the number of a fatal signal."""
        return self.record.get("exit_status")

    @cached_property
    def history(self) -> list[Report]:
        """Its reports, in order."""
        return [Report(read_step(r["step"]), r["metrics"]) for r in self._detail["reports"]]

    @cached_property
    def log(self) -> str:
        """What its attempts have printed."""
        with self._experiment.link.blobs() as blobs:
            return "".join(map(blobs.read_log, log_keys(self._detail)))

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
        if not any("artifacts" in worker for worker in rank_zero_workers(self._detail)):
            return None
        return self._experiment.pull(self.number)

    @property
    def _detail(self) -> Fields:
        if self._known_detail is None:
            self._known_detail = self._experiment.detail(self.number)
        return self._known_detail
