"""Makes pandas data frames of trials, of their reports and of parameter sets."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tunemq._errors import SetupError

if TYPE_CHECKING:
    import pandas

    from tunemq._advice import ParameterSet
    from tunemq._records import Trial

Columns = dict[str, list[Any]]

_FIRST_FIELDS = ("trial", "state", "score", "step", "attempts", "agent", "seconds", "error")
_LATER_FIELDS = ("revision", "started", "ended", "exit_status")
_NESTED_FIELDS = ("params", "metrics", "attrs")


def trials_frame(trials: Sequence[Trial]) -> pandas.DataFrame:
    records = [trial.record for trial in trials]
    columns = {name: [record[name] for record in records] for name in _FIRST_FIELDS}
    columns["step"] = [trial.step for trial in trials]
    columns["error"] = [str(trial.error) if trial.error else None for trial in trials]
    _add_named(columns, "params", [trial.labels for trial in trials])
    _add_named(columns, "metrics", [trial.metrics for trial in trials])
    for name in dict.fromkeys([*_LATER_FIELDS, *_names_in(records)]):
        if name not in _FIRST_FIELDS + _NESTED_FIELDS:
            _add_field(columns, name, [record.get(name) for record in records])
    for name in sorted(_names_in(trial.attrs for trial in trials)):
        _add_field(columns, f"attrs.{name}", [trial.attrs.get(name) for trial in trials])
    return _frame(columns)


def reports_frame(trials: Sequence[Trial]) -> pandas.DataFrame:
    rows = [(trial, report) for trial in trials for report in trial.history]
    columns: Columns = {
        "trial": [trial.number for trial, _ in rows],
        "step": [report.step for _, report in rows],
    }
    _add_named(columns, "params", [trial.labels for trial, _ in rows])
    _add_named(columns, "metrics", [report.metrics for _, report in rows])
    return _frame(columns)


def sets_frame(sets: Sequence[ParameterSet]) -> pandas.DataFrame:
    params: Columns = {}
    _add_named(params, "params", [one.labels for one in sets])
    columns = dict(params)
    for name in ("number", "runs", "mean", "deviation", "trials"):
        _add_field(columns, "set" if name == "number" else name, [getattr(s, name) for s in sets])
    return _frame({name: columns[name] for name in columns if name not in params} | params)


def _names_in(rows: Iterable[Mapping[str, object]]) -> list[str]:
    return list({name: None for row in rows for name in row})


def _add_named(columns: Columns, kind: str, rows: Sequence[Mapping[str, object]]) -> None:
    """Adds a column for each parameter or metric. One whose name is taken becomes `KIND.NAME`."""
    for name in _names_in(rows):
        columns[_free_name(columns, name, f"{kind}.")] = [row.get(name) for row in rows]


def _add_field(columns: Columns, name: str, cells: list[Any]) -> None:
    columns[_free_name(columns, name, "trial_")] = cells


def _free_name(columns: Columns, name: str, prefix: str) -> str:
    while name in columns:
        name = prefix + name
    return name


def _frame(columns: Columns) -> pandas.DataFrame:
    try:
        import pandas
    except ImportError:
        raise SetupError("to_pandas needs pandas: pip install pandas") from None
    return pandas.DataFrame(list(zip(*columns.values(), strict=True)), columns=list(columns))
