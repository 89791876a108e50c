"""Tasks made of real measurements: a folder of CSV files that its index.json describes."""

import csv
import dataclasses
import json
import math
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .tasks import Losses, Parameter, Params, Task, Tasks

Entry = dict[str, Any]
Rows = list[dict[str, str]]


@dataclasses.dataclass(frozen=True)
class Table:
    """Measurements to be stored. A row has the parameters, the value, the seconds and any curve."""

    parameters: list[Entry]
    rows: list[list[Any]]

    def write(self, path: Path) -> Entry:
        """Writes the CSV file, and returns its entry in index.json."""
        names = [parameter["name"] for parameter in self.parameters]
        steps = len(self.rows[0]) - len(names) - 2
        heading = [*names, "value", "seconds", *(f"step_{step + 1}" for step in range(steps))]
        with path.open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([heading, *self.rows])
        values = [row[len(names)] for row in self.rows]
        losses = [value if math.isfinite(value) else math.inf for value in values]
        return {
            "file": path.name,
            "parameters": self.parameters,
            "best_value": min(losses),
            "median_value": statistics.median(losses),
            "extra_columns": {"seconds": "processor time to train"},
            "steps": steps,
        }


def write_tables(folder: Path, tables: dict[str, Table]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    index = {name: table.write(folder / f"{name}.csv") for name, table in tables.items()}
    (folder / "index.json").write_text(json.dumps(index) + "\n")


def with_cost(task: Task, rows: dict[tuple[Any, ...], dict[str, str]]) -> Task:
    """A trial costs its seconds or its epochs. The last parameter is the amount of training."""
    column = next((name for name in ("seconds", "epochs") if name in next(iter(rows.values()))), "")
    if not column:
        return task
    dearest = max(float(row[column]) for row in rows.values())

    def cost(params: Params) -> float:
        return float(rows[tuple(params[p.name] for p in task.space)][column]) / dearest

    return dataclasses.replace(task, cost=cost, cheapest={task.space[-1].name: 0})


def grid_task(entry: Entry, rows: Rows, columns: list[str]) -> Task:
    """Ordered parameters become integer indices, and a set that is absent is a failed trial."""
    space = []
    labels = []
    for parameter in entry["parameters"]:
        name, levels = parameter["name"], parameter["levels"]
        if parameter["kind"] == "ordered":
            space.append(Parameter(name, "int", 0, len(levels) - 1))
            labels.append({text: levels.index(float(text)) for text in {row[name] for row in rows}})
        else:
            space.append(Parameter(name, "choice", values=[str(level) for level in levels]))
            labels.append({str(level): str(level) for level in levels})
    table = {
        tuple(label[row[p.name]] for p, label in zip(space, labels, strict=True)): [
            float(row[column]) for column in columns
        ]
        for row in rows
    }

    def look_up(params: Params) -> Losses:
        return table.get(tuple(params[p.name] for p in space), [math.nan] * len(columns))

    if len(columns) == 1:
        task = Task(space, look_up, [entry["best_value"]], [entry["median_value"]])
        return with_cost(task, dict(zip(table, rows, strict=True)))
    # The reference point is each objective's 90th percentile, so that a few wrecks do not set it.
    ranked = [sorted(values) for values in zip(*table.values(), strict=True)]
    return Task(space, look_up, [r[0] for r in ranked], [r[len(r) * 9 // 10] for r in ranked])


def curve_task(entry: Entry, rows: Rows) -> Task:
    """A parameter set gets the curve of the nearest row, on the scale of each range."""
    space = [
        Parameter(p["name"], "real", p["low"], p["high"], p["log"]) for p in entry["parameters"]
    ]

    def place(params: Params) -> list[float]:
        return [
            math.log(float(params[p.name])) / math.log(p.high / p.low)
            if p.log
            else float(params[p.name]) / (p.high - p.low)
            for p in space
        ]

    places = np.array([place(row) for row in rows])
    curves = [[float(row[f"step_{i + 1}"]) for i in range(entry["steps"])] for row in rows]

    def nearest(params: Params) -> Losses:
        return curves[int(np.square(places - place(params)).sum(axis=1).argmin())]

    best, median = entry["best_value"], entry["median_value"]
    return Task(space, nearest, [best], [median], steps=entry["steps"])


def for_every_seed(task: Task) -> Callable[[int], Task]:
    return lambda _seed: task


def load_tables(folder: Path) -> tuple[Tasks, Tasks, Tasks]:
    """The tasks with one objective, those with two, and the learning curves."""
    grids, fronts, curves = {}, {}, {}
    for name, entry in json.loads((folder / "index.json").read_text()).items():
        with (folder / entry["file"]).open(newline="") as file:
            rows = list(csv.DictReader(file))
        if entry["steps"]:
            curves[name] = for_every_seed(curve_task(entry, rows))
            continue
        grids[name] = for_every_seed(grid_task(entry, rows, ["value"]))
        if "value2" in entry["extra_columns"]:
            fronts[f"{name}_and_cost"] = for_every_seed(grid_task(entry, rows, ["value", "value2"]))
    return grids, fronts, curves
