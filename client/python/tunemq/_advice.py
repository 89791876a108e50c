"""What the broker's analysis says of an experiment's results."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tunemq._errors import flags_to_keywords
from tunemq._stored import StoredExperiment
from tunemq._transport.wire import Fields


class Recommendation(dict[str, Any]):
    """The parameter set to use. It is a dict, as in `tunemq best --json`, with attributes too."""

    @property
    def params(self) -> dict[str, Any]:
        """As the function gets them."""
        return dict(self["params"])

    @property
    def score(self) -> float:
        """An estimate of their true score, which luck does not flatter."""
        return float(self["score"])

    @property
    def error(self) -> float:
        """The standard error of `score`. It is 0 where there is no sign of noise."""
        return float(self["error"])

    @property
    def trial(self) -> int:
        """The number of the best trial that ran them."""
        return int(self["trial"])


@dataclass(frozen=True)
class Outlook:
    """Whether more trials are likely to find a better set. `text` says why."""

    more_trials_pay: bool
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class ParameterSet:
    """The trials that ran one parameter set, with `repeats` or `confirm`."""

    number: int
    params: dict[str, Any]
    labels: dict[str, Any]
    trials: list[int]
    runs: int
    """How many of them completed."""
    mean: float | None
    deviation: float | None
    """The sample standard deviation of their scores, from two runs on."""


def read_recommendation(experiment: StoredExperiment, status: Fields) -> Recommendation | None:
    if (found := status.get("recommended")) is None:
        return None
    return Recommendation(found, params=experiment.rebuild(found["params"]))


def read_outlook(status: Fields) -> Outlook | None:
    if (found := status.get("outlook")) is None:
        return None
    return Outlook(found["more_trials_pay"], flags_to_keywords(found["text"]))


def read_hints(status: Fields) -> list[str]:
    return [flags_to_keywords(hint) for hint in status["hints"]]


def read_sets(experiment: StoredExperiment) -> list[ParameterSet]:
    return [
        ParameterSet(
            number=one["set"],
            params=experiment.rebuild(one["params"]),
            labels=one["params"],
            trials=one["trials"],
            runs=one["runs"],
            mean=one.get("mean"),
            deviation=one.get("deviation"),
        )
        for one in experiment.pages("sets")
    ]
