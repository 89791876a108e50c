"""The HTML in which a notebook shows `Results` and a `Trial`. All text in it is escaped."""

from __future__ import annotations

import html
from collections.abc import Iterable, Mapping, Sequence

from tunemq._display.progress import describe_advice, describe_counts, duration, printable
from tunemq._errors import flags_to_keywords, read_error
from tunemq._transport.wire import Fields

_LONGEST_CELL = 200
_MOST_PARAMETER_COLUMNS = 20
_MOST_ROWS = 50
# Jupyter would otherwise typeset whatever stands between two dollar signs.
_START = '<div class="tex2jax_ignore mathjax_ignore">'


def results_html(status: Fields, records: Sequence[Fields], total: int) -> str:
    """`records` are those of the few trials to list."""
    title = f"<b>{_escape(status['name'])}</b> {_escape(status['state'])}"
    facts = f"after {duration(status['seconds'])} ({describe_counts(status)})"
    lines = [*describe_advice(status), *(f"Hint: {flags_to_keywords(h)}" for h in status["hints"])]
    parts = [f"<p>{title} {_escape(facts)}</p>", *(f"<p>{_escape(line)}</p>" for line in lines)]
    if records:
        parts.append(_trials_table(records))
    if len(records) < total:
        which = "best " if status["best"] else ""
        parts.append(f"<p>The {which}{len(records)} of {total} trials; to_pandas() has all.</p>")
    return f"{_START}{''.join(parts)}</div>"


def trial_html(record: Fields) -> str:
    facts = {"score": record["score"], "mean of its set": record.get("mean_score")}
    facts |= {"step": record["step"], "time": duration(record["seconds"])}
    facts |= {"reason": record.get("reason"), "error": _error_of(record)}
    sections = {
        "Outcome": {name: value for name, value in facts.items() if value is not None},
        "Parameters": record["params"],
        "Metrics": record["metrics"],
        "Attributes": record.get("attrs"),
    }
    parts = [f"<p><b>Trial {record['trial']}</b> {_escape(record['state'])}</p>"]
    parts += [_entries_table(title, entries) for title, entries in sections.items() if entries]
    if record["error"] and (traceback := record["error"]["traceback"]):
        parts.append(f"<pre>{_escape(traceback)}</pre>")
    return f"{_START}{''.join(parts)}</div>"


def _trials_table(records: Sequence[Fields]) -> str:
    names = list({name: None for record in records for name in record["params"]})
    columns = [
        (title, [record.get(key) for record in records])
        for title, key in (("trial",) * 2, ("state",) * 2, ("mean", "mean_score"), ("score",) * 2)
    ]
    for name in names[:_MOST_PARAMETER_COLUMNS]:
        columns.append((name, [record["params"].get(name) for record in records]))
    columns.append(("time", [duration(record["seconds"]) for record in records]))
    columns.append(("error", [_error_of(record) for record in records]))
    filled = [(title, cells) for title, cells in columns if any(c is not None for c in cells)]
    titles, cells = zip(*filled, strict=True)
    return _table(titles, zip(*cells, strict=True))


def _entries_table(title: str, entries: Mapping[str, object]) -> str:
    rows = [(name, "None" if value is None else value) for name, value in entries.items()]
    if len(rows) > _MOST_ROWS:
        rows[_MOST_ROWS:] = [(f"and {len(rows) - _MOST_ROWS} more", "")]
    return _table((title, ""), rows)


def _table(titles: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    head = "".join(f"<th>{_cell(title)}</th>" for title in titles)
    body = "".join(f"<tr>{''.join(f'<td>{_cell(c)}</td>' for c in row)}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _error_of(record: Fields) -> str | None:
    return str(read_error(record["error"])) if record["error"] else None


def _cell(value: object) -> str:
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    return _escape(text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}...")


def _escape(text: str) -> str:
    return html.escape(printable(text))
